//! The state directory, and the locks in it.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;

use super::files;
use crate::host::{Process, wait};
use crate::model::{BootId, MachineId};

#[derive(Clone, Debug)]
pub struct Store {
    pub(super) root: PathBuf,
    pub(super) boot: BootId,
    /// Whether the records include the sessions in `closed.jsonl`.
    pub(super) reads_closed: bool,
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
        Self { root: root.into(), boot: boot.into(), reads_closed: true }
    }

    /// The same store, whose records lack all but the latest closed sessions. They must not be used
    /// to decide what to erase.
    pub fn without_older_closed(self) -> Self {
        Self { reads_closed: false, ..self }
    }

    /// Waits for a lock that is held for as long as the file is open.
    pub fn lock(&self, name: &str) -> Result<File> {
        let file = self.lock_file(format!("{name}.lock"))?;
        file.lock()?;
        Ok(file)
    }

    /// Takes a lock from the okaeri that has it, which may be waiting on a dead connection for ever.
    pub fn take_over_lock(&self, name: &str) -> Result<File> {
        let path = self.directory("moves")?.join(format!("{name}.lock"));
        let mut file = self.lock_file(&path)?;
        let take = || {
            let end = |holder| Process::end(&[holder]).is_ok();
            file.try_lock().is_ok()
                || (files::read_json(&path).is_some_and(end) && file.try_lock().is_ok())
        };
        ensure!(wait::until(Duration::from_secs(10), take), "another okaeri is moving it");
        file.set_len(0)?;
        let holder = Process::find(std::process::id()).map(|own| own.id());
        file.write_all(&serde_json::to_vec(&holder)?)?;
        Ok(file)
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

    /// The JSON file that a machine has to itself in a directory of the store.
    pub(super) fn machine_file(&self, directory: &str, machine: &MachineId) -> PathBuf {
        self.root.join(format!("{directory}/{}.json", machine.replace('/', "-")))
    }

    /// Lock files are never deleted: two processes could then each lock their own.
    pub(super) fn lock_file(&self, name: impl AsRef<Path>) -> Result<File> {
        let path = self.directory("")?.join(name);
        let opened = files::private().write(true).create(true).open(&path);
        opened.with_context(|| {
            format!("cannot write to {}; is the state directory writable?", path.display())
        })
    }

    /// Named for the machine, since a shared HOME has a watcher on each.
    fn watcher_lock_path(&self, machine: &MachineId) -> PathBuf {
        self.root.join(format!("watch-{}.lock", machine.replace('/', "-")))
    }

    /// Takes the watcher's lock, for as long as the file is open. Nothing if there is a watcher.
    pub fn become_watcher(&self, machine: &MachineId) -> Result<Option<File>> {
        let file = self.lock_file(self.watcher_lock_path(machine))?;
        // Whoever asks if there is a watcher holds the lock for an instant.
        let is_locked = wait::until(Duration::from_millis(500), || file.try_lock().is_ok());
        Ok(is_locked.then_some(file))
    }

    pub fn has_watcher(&self, machine: &MachineId) -> bool {
        is_locked(&self.watcher_lock_path(machine))
    }
}

pub(super) fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
