//! Waiting for the kernel: pidfds for exits, inotify for files, the mount table for late mounts.

use std::collections::HashMap;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Resource, getrlimit, pidfd_open};

use super::processes::is_alive;
use crate::host::watch_list::{Wakeup, WatchList};
use crate::model::ProcessId;

const ARRIVAL: WatchFlags = WatchFlags::CREATE.union(WatchFlags::MOVED_TO);
const CHANGE: WatchFlags =
    (ARRIVAL.union(WatchFlags::MODIFY)).union(WatchFlags::DELETE).union(WatchFlags::MOVED_FROM);
/// A program's file is closed when it exits; a terminal is read when it is typed on.
const PROGRAM_USE: WatchFlags = WatchFlags::CLOSE_NOWRITE;
const TERMINAL_USE: WatchFlags = WatchFlags::ACCESS;

pub struct Events {
    changes: Inotify,
    uses: Inotify,
    mounts: Option<File>,
    pidfds: HashMap<ProcessId, OwnedFd>,
    exited: Vec<(ProcessId, OwnedFd)>,
    /// Dead, and not yet reaped: only then does the kernel tell how a process ended.
    unreaped: HashMap<ProcessId, OwnedFd>,
}

impl Events {
    pub fn new() -> Result<Self> {
        Ok(Self {
            changes: Inotify::new(),
            uses: Inotify::new(),
            mounts: File::open("/proc/self/mountinfo").ok(),
            pidfds: HashMap::new(),
            exited: Vec::new(),
            unreaped: HashMap::new(),
        })
    }

    /// Watches these and nothing else. True if something may have been missed before now.
    pub fn watch(&mut self, list: &WatchList) -> bool {
        let changes = list.changes.iter().map(|path| (path.as_path(), CHANGE));
        let arrivals = list.arrivals.iter().map(|path| (path.as_path(), ARRIVAL));
        // Every new pane, and so every new tmux server, makes a terminal.
        let terminals = [(Path::new("/dev/pts"), ARRIVAL | WatchFlags::DELETE)];
        let nearest = |(path, flags): (&'_ Path, _)| match path.ancestors().find(|p| p.exists()) {
            Some(existing) if existing != path => (existing.to_owned(), ARRIVAL),
            _ => (path.to_owned(), flags),
        };
        let mut missed = self.changes.watch(changes.chain(arrivals).chain(terminals).map(nearest));
        self.uses.watch(list.uses.iter().map(|path| {
            let flags = if path.starts_with("/dev") { TERMINAL_USE } else { PROGRAM_USE };
            (path.clone(), flags)
        }));

        // Processes past the descriptor limit are left to the timer.
        let room = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(64);
        let mut known = std::mem::take(&mut self.pidfds);
        for id in list.processes.iter().take(room as usize) {
            let pidfd = known.remove(id).or_else(|| {
                let opened = pidfd_open(Pid::from_raw(id.pid as i32)?, PidfdFlags::empty());
                let alive = is_alive(id);
                missed |= !alive;
                opened.ok().filter(|_| alive)
            });
            self.pidfds.extend(pidfd.map(|pidfd| (id.clone(), pidfd)));
        }
        // A process looks dead before its last thread has gone, and so before its pidfd says so.
        known.retain(|id, _| !is_alive(id));
        self.exited.extend(known);
        missed || !self.exited.is_empty()
    }

    pub fn wait(&mut self, timeout: Duration) -> Result<Wakeup> {
        let mut fds: Vec<_> =
            self.pidfds.values().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        // With no events asked for, only the hang-up that follows reaping is reported.
        let unreaped = self.unreaped.values();
        fds.extend(unreaped.map(|fd| PollFd::new(fd, PollFlags::empty())));
        let inotify = self.changes.fd.iter().chain(&self.uses.fd);
        fds.extend(inotify.map(|fd| PollFd::new(fd, PollFlags::IN)));
        fds.extend(self.mounts.iter().map(|file| PollFd::new(file, PollFlags::PRI)));
        match poll(&mut fds, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error).context("cannot wait for events"),
        }
        let mounted = fds.iter().any(|fd| fd.revents().contains(PollFlags::PRI));
        let exited: Vec<_> = (self.pidfds.keys().chain(self.unreaped.keys()).zip(&fds))
            .filter(|(_, fd)| !fd.revents().is_empty())
            .map(|(id, _)| id.clone())
            .collect();
        for id in &exited {
            let entry = self.pidfds.remove_entry(id);
            self.exited.extend(entry.or_else(|| self.unreaped.remove_entry(id)));
        }
        Ok(Wakeup {
            changed: self.changes.drain() || mounted || !exited.is_empty(),
            used: self.uses.drain(),
        })
    }

    /// Drops the uses seen so far, which were the watcher's own.
    pub fn forget_uses(&mut self) {
        self.uses.drain();
    }

    /// The signal that ended each process that has exited since the last call, where one did and
    /// the kernel tells (Linux 6.15).
    pub fn take_fatal_signals(&mut self) -> Vec<(ProcessId, i32)> {
        let mut signals = Vec::new();
        for (id, pidfd) in self.exited.drain(..) {
            let Some(info) = info_of(&pidfd) else {
                continue;
            };
            if info.mask & u64::from(libc::PIDFD_INFO_EXIT) == 0 {
                self.unreaped.insert(id, pidfd);
            } else if libc::WIFSIGNALED(info.exit_code) {
                signals.push((id, libc::WTERMSIG(info.exit_code)));
            }
        }
        signals
    }
}

fn info_of(pidfd: &OwnedFd) -> Option<libc::pidfd_info> {
    // SAFETY: `pidfd_info` is plain integers, and the ioctl writes within the size in its number.
    unsafe {
        let mut info: libc::pidfd_info = std::mem::zeroed();
        info.mask = libc::PIDFD_INFO_EXIT.into();
        (libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info) == 0).then_some(info)
    }
}

struct Inotify {
    fd: Option<OwnedFd>,
    watches: Vec<i32>,
}

impl Inotify {
    fn new() -> Self {
        let fd = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).inspect_err(|error| {
            log::warn!("changes will be seen late: {error}; raise fs.inotify.max_user_instances");
        });
        Self { fd: fd.ok(), watches: Vec::new() }
    }

    /// True if any watch is new.
    fn watch(&mut self, wanted: impl Iterator<Item = (std::path::PathBuf, WatchFlags)>) -> bool {
        let Some(fd) = &self.fd else { return false };
        let mut merged: HashMap<_, WatchFlags> = HashMap::new();
        for (path, flags) in wanted {
            *merged.entry(path).or_insert(flags) |= flags;
        }
        let add = |(path, flags)| inotify::add_watch(fd, path, flags | WatchFlags::MASK_ADD).ok();
        let mut watches: Vec<_> = merged.into_iter().filter_map(add).collect();
        watches.sort_unstable();
        for old in self.watches.iter().filter(|old| watches.binary_search(old).is_err()) {
            _ = inotify::remove_watch(fd, *old);
        }
        let added = watches.iter().any(|new| self.watches.binary_search(new).is_err());
        self.watches = watches;
        added
    }

    /// True if anything has happened.
    fn drain(&mut self) -> bool {
        let Some(fd) = &self.fd else { return false };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(fd, &mut buffer);
        let mut happened = false;
        while let Ok(event) = reader.next() {
            happened |= !event.events().contains(ReadFlags::IGNORED);
        }
        happened
    }
}
