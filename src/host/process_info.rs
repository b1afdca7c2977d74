//! What each operating system reports about a process.

use crate::model::WaitStatus;

/// A process's line in the process table. [`super::Process`] describes the fields.
#[derive(Debug)]
pub struct ProcessEntry {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub foreground: Option<u32>,
    /// The device number of its controlling terminal.
    pub terminal: Option<u32>,
    pub is_stopped: bool,
    pub start: u64,
    pub name: String,
}

/// Whom a process runs as, and with what umask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessIdentity {
    /// The effective user.
    pub uid: u32,
    /// The effective group.
    pub gid: u32,
    /// The supplementary groups, sorted. Empty on macOS, which does not tell.
    pub groups: Vec<u32>,
    /// `None` on macOS, which does not tell.
    pub umask: Option<u32>,
}

/// Decodes the number that `wait` gives.
pub fn wait_status(raw: i32) -> WaitStatus {
    match libc::WIFSIGNALED(raw) {
        true => WaitStatus::Signal(libc::WTERMSIG(raw)),
        false => WaitStatus::Code(libc::WEXITSTATUS(raw)),
    }
}
