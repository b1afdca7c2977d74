//! Keeps a watcher running across an upgrade of okaeri.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result};

use crate::context::Context;
use crate::host::{self, Process, Processes};
use crate::store::WatcherLock;
use crate::{child, wait};

/// How long a service manager gets to start the watcher again. systemd is told to take 2 s, and
/// launchd may take 10.
const RESTART_TIME: Duration = Duration::from_secs(20);
/// The same for any other supervisor, if there is one.
const SUPERVISOR_TIME: Duration = Duration::from_secs(2);

/// The file that this watcher was started from.
pub struct OwnProgram {
    pub path: PathBuf,
    version: Option<(u64, i64, i64)>,
}

fn file_version(path: &Path) -> Option<(u64, i64, i64)> {
    path.metadata().ok().map(|file| (file.ino(), file.mtime(), file.mtime_nsec()))
}

impl OwnProgram {
    pub fn find() -> Result<Self> {
        // A link on PATH may come to lead to another file, while the running one stays as it is.
        let started_as =
            std::env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute());
        let path = started_as.map_or_else(host::current_program, Ok)?;
        Ok(Self { version: file_version(&path), path })
    }

    /// Becomes the new okaeri if the file has been replaced by one that runs. The pid stays, so no
    /// service manager notices.
    pub fn exec_if_replaced(&mut self, before: impl FnOnce()) {
        let version = file_version(&self.path);
        if version.is_none() || version == self.version {
            return;
        }
        // A file that is still being written changes again, and is tried again then.
        self.version = version;
        let tried =
            child::output(Command::new(&self.path).arg("--version"), Duration::from_secs(10));
        if tried.is_ok_and(|output| output.status.success()) {
            log::info!("{} has been replaced; going on with the new one", self.path.display());
            before();
            let error = Command::new(&self.path).args(std::env::args_os().skip(1)).exec();
            log::warn!("cannot run {}: {error}", self.path.display());
        }
    }
}

/// Replaces a watcher from before format 2, which can neither read the records nor replace itself.
pub fn replace_old_watcher(context: &Context) -> Result<()> {
    let (store, machine) = (&context.store, &context.machine);
    let _only_one = store.lock_watcher_replacement()?;
    if store.watcher_lock(machine) != WatcherLock::HeldByOld {
        return Ok(());
    }
    let lock = store.watcher_lock_path(machine).canonicalize()?;
    let processes = Processes::all()?;
    let old = processes.iter().find(|process| {
        matches!(process.argv(), [_, verb] if verb == "watch")
            && process.has_our_uid()
            && process.open_files().contains(&lock)
    });
    let old = old.context("cannot find the old watcher; restart the service")?;
    let env = old.env().clone();
    // A container ends with its first process, and every session in it would too.
    let in_container =
        ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists());
    let first_child = processes.get(1).and_then(|init| processes.children(init).next());
    let keeps_container_up =
        old.pid == 1 || (in_container && first_child.is_some_and(|child| child.pid == old.pid));
    if !keeps_container_up {
        Process::end(&[old.id()])?;
        let is_service = env.contains_key("NOTIFY_SOCKET") || env.contains_key("XPC_SERVICE_NAME");
        let limit = if is_service { RESTART_TIME } else { SUPERVISOR_TIME };
        if wait::until(limit, || store.watcher_lock(machine) == WatcherLock::Held) {
            return Ok(());
        }
    }
    // An old one that has to stay, or was started again, keeps a lock that no longer has a name.
    if store.watcher_lock(machine) == WatcherLock::HeldByOld {
        std::fs::remove_file(&lock)?;
    }
    let mut command = Command::new(host::current_program()?);
    command.arg("watch").env_clear().envs(env).env_remove("NOTIFY_SOCKET");
    child::setsid(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
    command.spawn().context("cannot start a watcher")?;
    wait::until(RESTART_TIME, || store.watcher_lock(machine) == WatcherLock::Held);
    Ok(())
}
