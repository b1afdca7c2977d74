//! What each operating system reports about a process.

use std::cell::OnceCell;

use crate::model::{Environment, OsText, WaitStatus};

/// A live process. Its arguments and environment are read on first use, and are empty if it has
/// ended by then.
#[derive(Debug, Default)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    /// The group in the foreground of its terminal, where the system tells.
    pub foreground: Option<u32>,
    pub has_terminal: bool,
    /// By Ctrl-Z or a signal.
    pub is_stopped: bool,
    /// When it started, in the system's own unit. It tells apart processes with the same pid.
    pub start: u64,
    /// The kernel's short name for it.
    pub name: String,
    pub(super) argv: OnceCell<Vec<OsText>>,
    pub(super) env: OnceCell<Environment>,
    pub(super) inner_pid: OnceCell<u32>,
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
