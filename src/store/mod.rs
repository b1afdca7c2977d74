//! What okaeri keeps on disk. Every command works from these files alone.

pub mod archive;
mod claims;
mod event_log;
pub mod files;
mod generations;
pub mod outbox;
mod records;
pub mod vault;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
pub use claims::Claims;
use etcetera::BaseStrategy;
pub use records::Edit;

use crate::wait;

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    boot: String,
}

impl Store {
    /// Nothing is created until something is written.
    pub fn open(boot: &str) -> Result<Self> {
        let directories =
            etcetera::choose_base_strategy().context("cannot tell the home directory; set HOME")?;
        let state = directories.state_dir().unwrap_or_else(|| directories.data_dir());
        Ok(Self::at(&state.join("okaeri"), boot))
    }

    pub fn at(root: &Path, boot: &str) -> Self {
        Self { root: root.into(), boot: boot.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A private directory in the store, made if it is not there.
    pub fn directory(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        files::make_directory(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// Lock files are never deleted: two processes could then each lock their own.
    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.directory("")?.join(name);
        let opened = files::private().write(true).create(true).open(&path);
        opened.with_context(|| {
            format!("cannot write to {}; is the state directory writable?", path.display())
        })
    }

    /// Named for the machine, since a shared HOME has a watcher on each.
    fn watcher_lock_name(machine: &str) -> String {
        format!("watch-{}.lock", machine.replace('/', "-"))
    }

    /// Held for as long as the file is open. Nothing if there is a watcher already.
    pub fn become_watcher(&self, machine: &str) -> Result<Option<File>> {
        let file = self.lock_file(&Self::watcher_lock_name(machine))?;
        // Whoever asks if there is a watcher holds the lock for an instant.
        let locked = wait::poll(Duration::from_millis(500), || file.try_lock().ok());
        Ok(locked.map(|()| file))
    }

    pub fn has_watcher(&self, machine: &str) -> bool {
        is_locked(&self.root.join(Self::watcher_lock_name(machine)))
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
