//! One inotify descriptor, whose events are turned back into the paths that were asked for.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use smart_default::SmartDefault;

use crate::host::watch_list::Wakeup;

pub const ARRIVAL: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::MOVED_TO).union(WatchFlags::MOVE_SELF);
/// A watch for reads reports nothing else: that a terminal comes or goes is no key.
pub const READS: WatchFlags = WatchFlags::ACCESS;
/// Bounds one call of [`Inotify::read`], against a writer that never pauses.
const MAX_EVENTS: usize = 16_384;

#[derive(SmartDefault)]
pub struct Inotify {
    #[default(open())]
    pub fd: Result<OwnedFd, Errno>,
    /// By watch descriptor. Several paths may lead to one file.
    watches: HashMap<i32, Vec<Watch>>,
    /// The watches for reads that have ended since the last [`Self::read`]. The last read of a
    /// terminal may still be queued.
    ended: HashMap<i32, Vec<Watch>>,
}

#[derive(PartialEq)]
struct Watch {
    path: PathBuf,
    flags: WatchFlags,
    /// For a missing path, the name that is waited for in its nearest existing ancestor.
    awaited: Option<OsString>,
}

/// The result of [`Inotify::watch`].
#[derive(Default)]
pub struct Added {
    pub new: Vec<PathBuf>,
    pub refused: Vec<PathBuf>,
    pub reason: Option<String>,
}

impl Inotify {
    /// Watches these paths and no others.
    pub fn watch<'a>(&mut self, wanted: impl Iterator<Item = (&'a Path, WatchFlags)>) -> Added {
        if self.fd.is_err() {
            self.fd = open();
        }
        let mut added = Added::default();
        let mut before = std::mem::take(&mut self.watches);
        for (path, flags) in wanted {
            match self.add(path, flags) {
                Ok((descriptor, watch)) => {
                    if !before.get(&descriptor).is_some_and(|old| old.contains(&watch)) {
                        added.new.push(path.to_owned());
                    }
                    self.watches.entry(descriptor).or_default().push(watch);
                }
                // What this user cannot read, polling could not read either.
                Err(Errno::ACCESS | Errno::PERM | Errno::LOOP | Errno::NAMETOOLONG) => {}
                Err(Errno::NOENT) if flags == READS => {}
                Err(error) => {
                    let setting = if self.fd.is_ok() { "watches" } else { "instances" };
                    added.reason = Some(format!(
                        "the kernel refuses to watch files ({error}): raise fs.inotify.max_user_{setting} with sysctl"
                    ));
                    added.refused.push(path.to_owned());
                }
            }
        }
        if let Ok(fd) = &self.fd {
            for (old, watches) in before.extract_if(|old, _| !self.watches.contains_key(old)) {
                _ = inotify::remove_watch(fd, old);
                if watches.iter().all(|watch| watch.flags == READS) {
                    self.ended.insert(old, watches);
                }
            }
        }
        added
    }

    /// Watches a path or, if it is missing and not watched for reads, its nearest existing ancestor.
    fn add(&self, path: &Path, mut flags: WatchFlags) -> Result<(i32, Watch), Errno> {
        let fd = self.fd.as_ref().map_err(|error| *error)?;
        let mut awaited = None;
        for existing in path.ancestors() {
            match inotify::add_watch(fd, existing, flags | WatchFlags::MASK_ADD) {
                Ok(descriptor) => {
                    return Ok((descriptor, Watch { path: path.into(), flags, awaited }));
                }
                Err(Errno::NOENT | Errno::NOTDIR) if flags != READS => {
                    (flags, awaited) = (ARRIVAL, existing.file_name().map(OsStr::to_owned));
                }
                Err(error) => return Err(error),
            }
        }
        Err(Errno::ACCESS)
    }

    /// Reads the events that are queued.
    pub fn read(&mut self) -> Wakeup {
        let mut wakeup = Wakeup::default();
        let Ok(fd) = &self.fd else { return wakeup };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(fd, &mut buffer);
        let ended = std::mem::take(&mut self.ended);
        for _ in 0..MAX_EVENTS {
            let Ok(event) = reader.next() else { break };
            let flags = event.events();
            wakeup.unknown |= flags.contains(ReadFlags::QUEUE_OVERFLOW);
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            let watches = self.watches.get(&event.wd()).or(ended.get(&event.wd()));
            for watch in watches.into_iter().flatten() {
                let asked_for = flags.bits() & watch.flags.bits() != 0;
                let path = match (name, &watch.awaited) {
                    (None, _) if asked_for || watch.flags != READS => watch.path.clone(),
                    (Some(name), None) if asked_for => watch.path.join(name),
                    (Some(name), Some(awaited)) if name == awaited => watch.path.clone(),
                    _ => continue,
                };
                wakeup.paths.insert(path);
                wakeup.needs_renewal |= watch.awaited.is_some()
                    || flags
                        .intersects(ReadFlags::ISDIR | ReadFlags::IGNORED | ReadFlags::MOVE_SELF);
            }
        }
        wakeup
    }
}

fn open() -> Result<OwnedFd, Errno> {
    inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_last_read_of_a_file_is_reported_and_its_removal_and_return_are_not() {
        let root = tempfile::tempdir().unwrap();
        let paths = ["read", "unread"].map(|name| root.path().join(name));
        let wanted = || paths.iter().map(|path| (path.as_path(), READS));
        let make = || paths.iter().for_each(|path| fs::write(path, "x").unwrap());
        let mut inotify = Inotify::default();
        make();
        inotify.watch(wanted());
        fs::read(&paths[0]).unwrap();
        paths.iter().for_each(|path| fs::remove_file(path).unwrap());
        assert!(inotify.watch(wanted()).refused.is_empty());
        make();
        assert_eq!(Vec::from_iter(inotify.read().paths), paths[..1]);
    }
}
