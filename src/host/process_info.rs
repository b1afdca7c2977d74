//! What each operating system reports about a process.

/// A process's line in the process table. [`super::Process`] describes the fields.
#[derive(Debug)]
pub struct ProcessEntry {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub foreground: Option<u32>,
    pub has_terminal: bool,
    pub start: u64,
    pub name: String,
}
