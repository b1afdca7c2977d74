//! Waiting for the kernel: pidfds for exits, inotify for files, the mount table for late mounts.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::WatchFlags;
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Resource, getrlimit, pidfd_open};

use super::inotify::{ARRIVAL, Inotify, READS};
use super::processes::{is_alive, zombie_status};
use crate::host::process_info::wait_status;
use crate::host::watch_list::{Registration, Wakeup, WatchList};
use crate::model::{ProcessId, WaitStatus};

const CHANGE: WatchFlags =
    (ARRIVAL.union(WatchFlags::MODIFY)).union(WatchFlags::DELETE).union(WatchFlags::MOVED_FROM);
/// A program's file is open while it runs.
const PROGRAM_USE: WatchFlags = WatchFlags::OPEN.union(WatchFlags::CLOSE_NOWRITE);

#[derive(Default)]
pub struct KernelEvents {
    changes: Inotify,
    uses: Inotify,
    uses_read: Timestamp,
    mounts: Option<File>,
    pidfds: HashMap<ProcessId, OwnedFd>,
    exited: Vec<(ProcessId, OwnedFd)>,
}

impl KernelEvents {
    pub fn new() -> Result<Self> {
        Ok(Self { mounts: File::open("/proc/self/mountinfo").ok(), ..Self::default() })
    }

    /// Watches these and nothing else.
    pub fn watch(&mut self, list: &WatchList) -> Registration {
        let changes = list.changes.iter().map(|path| (path.as_path(), CHANGE));
        let arrivals = list.arrivals.iter().map(|path| (path.as_path(), ARRIVAL));

        let files = self.changes.watch(changes.chain(arrivals));
        let flags = |path| if is_terminal(path) { READS } else { PROGRAM_USE };
        let uses = self.uses.watch(list.uses.iter().map(|path| (path.as_path(), flags(path))));
        let (changes, arrivals) =
            files.refused.into_iter().partition(|path| list.changes.contains(path));
        let mut registration = Registration {
            missed: Wakeup { paths: files.new.into_iter().collect(), ..Wakeup::default() },
            refused: WatchList { processes: Vec::new(), changes, arrivals, uses: uses.refused },
            reason: files.reason.or(uses.reason),
        };
        self.watch_processes(&list.processes, &mut registration);
        registration
    }

    fn watch_processes(&mut self, processes: &[ProcessId], registration: &mut Registration) {
        let room = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(64);
        let mut known = std::mem::take(&mut self.pidfds);
        for id in processes {
            if let Some(pidfd) = known.remove(id) {
                self.pidfds.insert(id.clone(), pidfd);
                continue;
            }
            let opened = match Pid::from_raw(id.pid as i32) {
                Some(pid) if ((self.pidfds.len() + known.len()) as u64) < room => {
                    pidfd_open(pid, PidfdFlags::empty())
                }
                _ => Err(Errno::MFILE),
            };
            // Checked after the opening, so that the pidfd is known to be this process's.
            match opened {
                _ if !is_alive(id) => registration.missed.exited.push(id.clone()),
                Ok(pidfd) => _ = self.pidfds.insert(id.clone(), pidfd),
                Err(error) => {
                    let remedy = match error {
                        Errno::MFILE => "raise the limit of open files (LimitNOFILE, or ulimit -n)",
                        _ => "use Linux 5.3 or later, with pidfd_open allowed",
                    };
                    let reason =
                        format!("the kernel refuses to watch processes ({error}): {remedy}");
                    registration.reason.get_or_insert(reason);
                    registration.refused.processes.push(id.clone());
                }
            }
        }
        // A process looks dead before its last thread has gone, and so before its pidfd says so.
        known.retain(|id, _| !is_alive(id));
        registration.missed.exited.extend(known.keys().cloned());
        self.exited.extend(known);
    }

    pub fn wait(&mut self, timeout: Duration) -> Result<Wakeup> {
        let readable = self.pidfds.values().chain(&self.changes.fd).chain(&self.uses.fd);
        let mut fds: Vec<_> = readable.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        fds.extend(self.mounts.iter().map(|file| PollFd::new(file, PollFlags::PRI)));
        match poll(&mut fds, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error).context("cannot wait for events"),
        }
        let mounted = fds.iter().any(|fd| fd.revents().contains(PollFlags::PRI));
        let exited: Vec<_> = (self.pidfds.keys().zip(&fds))
            .filter(|(_, fd)| !fd.revents().is_empty())
            .map(|(id, _)| id.clone())
            .collect();
        for id in &exited {
            self.exited.extend(self.pidfds.remove_entry(id));
        }
        let mut wakeup = Wakeup { exited, ..self.changes.read() };
        wakeup.unknown |= mounted;
        wakeup.typed_after = std::mem::replace(&mut self.uses_read, Timestamp::now());
        let uses = self.uses.read();
        wakeup.program_ran = uses.unknown || uses.paths.iter().any(|path| !is_terminal(path));
        wakeup.typed = uses.paths.into_iter().filter(|path| is_terminal(path)).collect();
        Ok(wakeup)
    }

    /// How each process that has exited since the last call ended, where the kernel tells. Before
    /// Linux 6.15 it does so only until the process has been waited for.
    pub fn take_exits(&mut self) -> Vec<(ProcessId, WaitStatus)> {
        let status = |(id, pidfd)| {
            let status = zombie_status(&id).or_else(|| reaped_status(&pidfd))?;
            Some((id, wait_status(status)))
        };
        self.exited.drain(..).filter_map(status).collect()
    }
}

/// Whether the kernel tells how another's child ended, once that has been waited for. Tests turn it
/// off with `OKAERI_OLD_KERNEL`.
pub fn tells_exit_status() -> bool {
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    release.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).ge([6, 15])
        && std::env::var_os("OKAERI_OLD_KERNEL").is_none()
}

fn is_terminal(path: &Path) -> bool {
    path.starts_with("/dev")
}

/// The wait status of a process that its parent has waited for.
fn reaped_status(pidfd: &OwnedFd) -> Option<i32> {
    if !tells_exit_status() {
        return None;
    }
    // SAFETY: `pidfd_info` is plain integers, and the ioctl writes within the size in its number.
    unsafe {
        let mut info: libc::pidfd_info = std::mem::zeroed();
        info.mask = libc::PIDFD_INFO_EXIT.into();
        let is_filled = libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info) == 0;
        (is_filled && info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0).then_some(info.exit_code)
    }
}
