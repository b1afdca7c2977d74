//! Keeps a watcher running across an upgrade of okaeri.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::host::{self, child};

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
