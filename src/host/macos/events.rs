//! Waiting for the kernel: kqueue, for exits and files. It does not tell when a program is run or a
//! terminal is typed on, so a rename or a new layout waits for the watcher's timer.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use kqueue::{EventData, EventFilter, FilterFlag, Ident, Proc, Watcher};
use rustix::process::{Resource, getrlimit};

use super::processes::is_alive;
use crate::host::process_info::wait_status;
use crate::host::watch_list::{Registration, Wakeup, WatchList};
use crate::model::{ProcessId, WaitStatus};

const CHANGE: FilterFlag = (FilterFlag::NOTE_WRITE.union(FilterFlag::NOTE_EXTEND))
    .union(FilterFlag::NOTE_DELETE)
    .union(FilterFlag::NOTE_RENAME);
const EXIT: FilterFlag = FilterFlag::NOTE_EXIT.union(FilterFlag::NOTE_EXITSTATUS);
/// How many files of each directory are watched. The latest are the ones that are being written.
const MAX_FILES: usize = 32;

pub struct KernelEvents {
    queue: Watcher,
    /// By device and inode, since a path may come to mean another file.
    files: HashMap<(u64, u64), (File, PathBuf)>,
    processes: HashMap<i32, ProcessId>,
    exits: Vec<(ProcessId, WaitStatus)>,
    /// False once the kernel has refused them. It then reports 0 for every exit.
    has_statuses: bool,
}

/// The files of a directory that were written last. A watch on a directory misses writes to them.
fn latest_files(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let dated = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((metadata.modified().ok()?, entry.path()))
    };
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(dated).sorted().rev().take(MAX_FILES).map(|(_, path)| path)
}

impl KernelEvents {
    pub fn new() -> Result<Self> {
        let queue = Watcher::new().and_then(|mut queue| queue.watch().map(|()| queue));
        Ok(Self {
            queue: queue.context("cannot wait for events")?,
            files: HashMap::new(),
            processes: HashMap::new(),
            exits: Vec::new(),
            has_statuses: true,
        })
    }

    /// Watches these and nothing else.
    pub fn watch(&mut self, list: &WatchList) -> Registration {
        let mut registration = Registration::default();
        self.watch_files(list, &mut registration);
        registration.missed.unknown = self.watch_processes(list);
        registration
    }

    fn watch_files(&mut self, list: &WatchList, registration: &mut Registration) {
        let nearest =
            |path: &PathBuf| path.ancestors().find(|path| path.exists()).map(Path::to_owned);
        let paths = (list.changes.iter().chain(&list.arrivals))
            .filter_map(nearest)
            .chain(list.changes.iter().flat_map(|path| latest_files(path)));
        let room = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(64);
        let keyed = |path| fs::metadata(&path).ok().map(|file| ((file.dev(), file.ino()), path));
        let wanted: HashMap<_, PathBuf> = paths.filter_map(keyed).collect();
        for (_, (file, _)) in self.files.extract_if(|key, _| !wanted.contains_key(key)) {
            _ = self.queue.remove_file(&file, EventFilter::EVFILT_VNODE);
        }
        for (key, path) in wanted {
            // Opened like this, it does not keep its volume from being unmounted.
            let flags = libc::O_EVTONLY | libc::O_NONBLOCK;
            if self.files.contains_key(&key) {
                continue;
            }
            if self.files.len() as u64 >= room {
                let reason = "there are too many files to watch: raise the limit with `launchctl limit maxfiles`";
                registration.reason = Some(reason.into());
                registration.refused.changes.push(path);
            } else if let Ok(file) = File::options().read(true).custom_flags(flags).open(&path)
                && self.queue.add_file(&file, EventFilter::EVFILT_VNODE, CHANGE).is_ok()
            {
                registration.missed.paths.insert(path.clone());
                self.files.insert(key, (file, path));
            }
        }
    }

    /// Watches for exits, and hands the new files to the kernel too. True if an exit was missed.
    fn watch_processes(&mut self, list: &WatchList) -> bool {
        // One process that has gone would make the kernel refuse all that is handed over after it.
        let alive: Vec<_> = (list.processes.iter()).filter(|id| is_alive(id)).collect();
        for (pid, _) in self.processes.extract_if(|_, id| !alive.contains(&&*id)) {
            _ = self.queue.remove_pid(pid, EventFilter::EVFILT_PROC);
        }
        for &id in &alive {
            self.processes.insert(id.pid as i32, id.clone());
            _ = self.queue.add_pid(id.pid as i32, EventFilter::EVFILT_PROC, EXIT);
        }
        let refusal = self.queue.watch().err().and_then(|error| error.raw_os_error());
        if refusal == Some(libc::EACCES) {
            // The status of a process that is not our child is not always given.
            self.has_statuses = false;
            for &pid in self.processes.keys() {
                _ = self.queue.add_pid(pid, EventFilter::EVFILT_PROC, FilterFlag::NOTE_EXIT);
            }
            _ = self.queue.watch();
        }
        alive.len() < list.processes.len() || refusal == Some(libc::ESRCH)
    }

    pub fn wait(&mut self, timeout: Duration) -> Result<Wakeup> {
        let mut wakeup = Wakeup::default();
        let mut next = self.queue.poll(Some(timeout));
        while let Some(event) = next {
            match (event.ident, event.data) {
                (_, EventData::Error(_)) => {
                    wakeup.unknown = true;
                    break;
                }
                (Ident::Fd(fd), _) => {
                    let watched = self.files.values().find(|(file, _)| file.as_raw_fd() == fd);
                    if let Some((_, path)) = watched {
                        // kqueue does not say which entry of a directory has come or gone.
                        wakeup.needs_renewal |= !path.is_file();
                        wakeup.paths.insert(path.clone());
                    }
                }
                (Ident::Pid(pid), EventData::Proc(Proc::Exit(status))) => {
                    let id = self.processes.get(&pid).cloned();
                    let status = self.has_statuses.then(|| wait_status(status as i32));
                    wakeup.exited.extend(id.clone());
                    self.exits.extend(id.zip(status));
                }
                _ => wakeup.unknown = true,
            }
            next = self.queue.poll(None);
        }
        Ok(wakeup)
    }

    /// How each process that has exited since the last call ended.
    pub fn take_exits(&mut self) -> Vec<(ProcessId, WaitStatus)> {
        std::mem::take(&mut self.exits)
    }
}

/// Whether the kernel tells how another's child ended.
pub fn tells_exit_status() -> bool {
    true
}
