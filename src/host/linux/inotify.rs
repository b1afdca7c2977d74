//! One inotify descriptor, whose events are turned back into the paths that were asked for.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

pub const ARRIVAL: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::MOVED_TO).union(WatchFlags::MOVE_SELF);
/// Bounds one call of [`Inotify::read`], against a writer that never pauses.
const MAX_EVENTS: usize = 16_384;

pub struct Inotify {
    fd: Result<OwnedFd, Errno>,
    /// By watch descriptor. Several paths may lead to one file.
    watches: HashMap<i32, Vec<Watch>>,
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
    pub any_new: bool,
    pub refused: Vec<PathBuf>,
    pub reason: Option<String>,
}

impl Inotify {
    pub fn new() -> Self {
        Self { fd: open(), watches: HashMap::new() }
    }

    pub fn fd(&self) -> Option<&OwnedFd> {
        self.fd.as_ref().ok()
    }

    /// Watches these paths and no others.
    pub fn watch<'a>(&mut self, wanted: impl Iterator<Item = (&'a Path, WatchFlags)>) -> Added {
        if self.fd.is_err() {
            self.fd = open();
        }
        let mut added = Added::default();
        let before = std::mem::take(&mut self.watches);
        for (path, flags) in wanted {
            match self.add(path, flags) {
                Ok((descriptor, watch)) => {
                    added.any_new |=
                        !before.get(&descriptor).is_some_and(|old| old.contains(&watch));
                    self.watches.entry(descriptor).or_default().push(watch);
                }
                // What this user cannot read, polling could not read either.
                Err(Errno::ACCESS | Errno::PERM | Errno::LOOP | Errno::NAMETOOLONG) => {}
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
            for old in before.keys().filter(|old| !self.watches.contains_key(old)) {
                _ = inotify::remove_watch(fd, *old);
            }
        }
        added
    }

    /// Watches a path or, if it is missing, its nearest existing ancestor.
    fn add(&self, path: &Path, mut flags: WatchFlags) -> Result<(i32, Watch), Errno> {
        let fd = self.fd.as_ref().map_err(|error| *error)?;
        let mut awaited = None;
        for existing in path.ancestors() {
            match inotify::add_watch(fd, existing, flags | WatchFlags::MASK_ADD) {
                Ok(descriptor) => {
                    return Ok((descriptor, Watch { path: path.into(), flags, awaited }));
                }
                Err(Errno::NOENT | Errno::NOTDIR) => {
                    (flags, awaited) = (ARRIVAL, existing.file_name().map(OsStr::to_owned));
                }
                Err(error) => return Err(error),
            }
        }
        Err(Errno::ACCESS)
    }

    /// Passes on each path that has had an event. False if the kernel has dropped some events.
    pub fn read(&mut self, mut changed: impl FnMut(PathBuf)) -> bool {
        let Ok(fd) = &self.fd else { return true };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(fd, &mut buffer);
        let mut complete = true;
        for _ in 0..MAX_EVENTS {
            let Ok(event) = reader.next() else { return complete };
            complete &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            for watch in self.watches.get(&event.wd()).into_iter().flatten() {
                let asked_for = event.events().bits() & watch.flags.bits() != 0;
                match (name, &watch.awaited) {
                    (None, _) => changed(watch.path.clone()),
                    (Some(name), None) if asked_for => changed(watch.path.join(name)),
                    (Some(name), Some(awaited)) if name == awaited => changed(watch.path.clone()),
                    _ => {}
                }
            }
        }
        false
    }
}

fn open() -> Result<OwnedFd, Errno> {
    inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
}
