//! Waiting for exits and changes: from the kernel, or by polling what it refuses to watch.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::os::events::KernelEvents;
use super::os::processes::is_alive;
use super::watch_list::{Wakeup, WatchList};
use crate::model::{ProcessId, WaitStatus};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The inode, size and time of a path, and of each entry if it is a directory.
type Listing = HashMap<PathBuf, (u64, u64, i64, i64)>;

pub struct Events {
    kernel: KernelEvents,
    missed: Wakeup,
    refused: WatchList,
    listings: HashMap<PathBuf, Listing>,
    last_poll: Instant,
    warned: HashSet<String>,
}

impl Events {
    pub fn new() -> Result<Self> {
        Ok(Self {
            kernel: KernelEvents::new()?,
            missed: Wakeup::default(),
            refused: WatchList::default(),
            listings: HashMap::new(),
            last_poll: Instant::now(),
            warned: HashSet::new(),
        })
    }

    /// Watches these and nothing else. True if something may have been missed before now, which
    /// the next [`Self::wait`] then reports.
    pub fn watch(&mut self, list: &WatchList) -> bool {
        let mut registration = self.kernel.watch(list);
        if let Some(reason) = registration.reason
            && self.warned.insert(reason.clone())
        {
            log::warn!("{reason}; until then okaeri polls what it cannot watch");
        }
        self.refused = registration.refused;
        let mut known = std::mem::take(&mut self.listings);
        let changes = self.refused.changes.iter().map(|path| (path, true));
        let arrivals = self.refused.arrivals.iter().map(|path| (path, false));
        for (path, contents) in changes.chain(arrivals) {
            if !self.listings.contains_key(path) {
                let listing = known.remove(path).unwrap_or_else(|| {
                    registration.missed.paths.insert(path.clone());
                    list_path(path, contents)
                });
                self.listings.insert(path.clone(), listing);
            }
        }
        self.missed.add_changes(registration.missed);
        self.missed.has_changes()
    }

    /// Waits until something happens. It may also return early, with nothing.
    pub fn wait(&mut self, timeout: Duration) -> Result<Wakeup> {
        let missed = std::mem::take(&mut self.missed);
        let mut timeout = if missed.has_changes() { Duration::ZERO } else { timeout };
        let is_polling = self.refused != WatchList::default();
        if is_polling {
            timeout = timeout.min(POLL_INTERVAL.saturating_sub(self.last_poll.elapsed()));
        }
        let mut wakeup = self.kernel.wait(timeout)?;
        if is_polling && self.last_poll.elapsed() >= POLL_INTERVAL {
            self.poll(&mut wakeup);
            self.last_poll = Instant::now();
        }
        wakeup.add_changes(missed);
        Ok(wakeup)
    }

    /// How each process that has exited since the last call ended, where the kernel tells.
    pub fn take_exits(&mut self) -> Vec<(ProcessId, WaitStatus)> {
        self.kernel.take_exits()
    }

    fn poll(&mut self, wakeup: &mut Wakeup) {
        for (path, before) in &mut self.listings {
            let now = list_path(path, self.refused.changes.contains(path));
            let entries = before.keys().chain(now.keys());
            for entry in entries.filter(|entry| before.get(*entry) != now.get(*entry)) {
                wakeup.needs_renewal |= entry.is_dir();
                wakeup.paths.insert(entry.clone());
            }
            *before = now;
        }
        wakeup.exited.extend(self.refused.processes.extract_if(.., |id| !is_alive(id)));
        // A use leaves nothing to poll, so one is assumed.
        wakeup.program_ran |= !self.refused.uses.is_empty();
    }
}

/// Lists a path. Without `contents`, and for a directory, only which file it is counts.
fn list_path(path: &Path, contents: bool) -> Listing {
    let stamp = |file: fs::Metadata| {
        if contents && !file.is_dir() {
            (file.ino(), file.len(), file.mtime(), file.mtime_nsec())
        } else {
            (file.ino(), 0, 0, 0)
        }
    };
    let mut listing = Listing::new();
    listing.extend(fs::metadata(path).map(|file| (path.to_owned(), stamp(file))));
    // What cannot be read shows as a change, and is reported by whoever then looks at it.
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        listing.extend(entry.metadata().map(|file| (entry.path(), stamp(file))));
    }
    listing
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_wakeup_names_what_changed_and_nothing_beside_a_missing_path() {
        let root = tempfile::tempdir().unwrap();
        let [present, missing] = ["present", "missing/below"].map(|name| root.path().join(name));
        fs::create_dir(&present).unwrap();
        let mut events = Events::new().unwrap();
        let list =
            WatchList { changes: vec![present.clone(), missing.clone()], ..WatchList::default() };
        assert!(events.watch(&list));
        assert!(events.wait(Duration::ZERO).unwrap().paths.contains(&present));
        assert!(!events.watch(&list));
        let mut changed = || {
            let paths = events.wait(Duration::ZERO).unwrap().paths.into_iter();
            paths.filter(|path| path.starts_with(root.path())).collect::<Vec<_>>()
        };

        fs::write(root.path().join("beside"), "x").unwrap();
        fs::write(present.join("file"), "x").unwrap();
        assert_eq!(changed(), [present.join("file")]);
        fs::create_dir(root.path().join("missing")).unwrap();
        assert_eq!(changed(), [missing]);
        fs::rename(&present, root.path().join("moved")).unwrap();
        assert_eq!(changed(), [present]);
    }

    #[test]
    fn a_fatal_signal_is_told_though_nobody_waits_for_the_process() {
        let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let id = crate::host::Process::find(child.id()).unwrap().id();
        let mut events = Events::new().unwrap();
        events.watch(&WatchList { processes: vec![id.clone()], ..WatchList::default() });
        child.kill().unwrap();
        while events.wait(Duration::from_secs(60)).unwrap().exited.is_empty() {}
        assert_eq!(events.take_exits(), [(id, WaitStatus::Signal(libc::SIGKILL))]);
        child.wait().unwrap();
    }
}
