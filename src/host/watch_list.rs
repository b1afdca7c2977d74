//! What the watcher asks the kernel to report, and what the kernel reports.

use std::path::PathBuf;

use crate::model::ProcessId;

/// What a watcher wants to be woken by.
#[derive(Debug, Default, PartialEq)]
pub struct WatchList {
    /// Processes whose exit is reported.
    pub processes: Vec<ProcessId>,
    /// Files and directories whose contents change. A missing one is waited for.
    pub changes: Vec<PathBuf>,
    /// Paths that do not exist yet.
    pub arrivals: Vec<PathBuf>,
    /// Programs that are run and terminals that are typed on.
    pub uses: Vec<PathBuf>,
}

/// Why a watcher woke up. Neither flag is set when its time was up.
#[derive(Debug, Default)]
pub struct Wakeup {
    pub changed: bool,
    pub used: bool,
}
