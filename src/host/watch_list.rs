//! What the watcher asks the kernel to report, and what the kernel reports.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use crate::model::ProcessId;

/// What a watcher wants to be woken by.
#[derive(Clone, Debug, Default, PartialEq)]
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

/// Why a watcher woke up. It is empty when its time was up.
#[derive(Debug, Default)]
pub struct Wakeup {
    /// What was written, made or removed: an entry of a watched directory, or a watched path itself.
    pub paths: BTreeSet<PathBuf>,
    /// The watched processes that have ended.
    pub exited: Vec<ProcessId>,
    /// Anything may have changed: events were lost, or a file system was mounted.
    pub unknown: bool,
    /// A directory has been made, or a watched path has come or gone, so the list has to be handed
    /// over again.
    pub needs_renewal: bool,
    /// The terminals in [`WatchList::uses`] that were typed on.
    pub typed: Vec<PathBuf>,
    /// Those keys were read at some moment between this one and now.
    pub typed_after: Timestamp,
    /// A program in [`WatchList::uses`] was run, by anyone.
    pub program_ran: bool,
}

impl Wakeup {
    /// Whether anything but a use is reported.
    pub fn has_changes(&self) -> bool {
        self.unknown || !self.paths.is_empty() || !self.exited.is_empty()
    }

    pub(super) fn add_changes(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.exited.extend(other.exited);
        self.unknown |= other.unknown;
    }
}

/// What became of a [`WatchList`] that was handed to the kernel.
#[derive(Debug, Default)]
pub struct Registration {
    /// The paths that are newly watched, and the processes that have ended already.
    pub missed: Wakeup,
    /// What the kernel would not watch.
    pub refused: WatchList,
    /// Why not, and which setting to raise.
    pub reason: Option<String>,
}
