//! One conversation's directory in the vault.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use crate::store::archive::{ANCESTORS, DUMP, SECRET_SIDE, SIDE, WHOLE};
use crate::store::directory::Store;
use crate::store::files;

const LOCK: &str = "lock";
const IMPORTED: &str = "imported";
/// Left free for the records.
const RESERVE: u64 = 1 << 20;

/// The copies of one conversation. Nothing is created until something is copied.
pub struct VaultEntry {
    pub(super) directory: PathBuf,
}

impl Store {
    pub fn vault_directory(&self) -> PathBuf {
        self.root().join("vault")
    }

    pub fn vault_entry(&self, agent: &str, conversation: &str) -> VaultEntry {
        VaultEntry { directory: self.vault_directory().join(format!("{agent}-{conversation}")) }
    }

    /// Erases what the first release copied of Claude Code's `session-env`, which holds secrets.
    pub fn erase_copied_secrets(&self) -> io::Result<()> {
        let mut result = Ok(());
        for entry in files::if_found(fs::read_dir(self.vault_directory()))?.into_iter().flatten() {
            result = result.and(files::remove(&entry?.path().join(SIDE).join(SECRET_SIDE)));
        }
        result
    }
}

impl VaultEntry {
    /// The size of all its files.
    pub fn size(&self) -> io::Result<u64> {
        files::size(&self.directory)
    }

    /// Whether anything has been copied.
    pub fn exists(&self) -> bool {
        self.directory.is_dir()
    }

    pub fn erase(&self) -> io::Result<()> {
        files::remove(&self.directory)
    }

    /// Erases it if the agent has written none of its files within `lifetime`, and no import waits
    /// in it.
    pub fn erase_if_older(&self, lifetime: Duration) -> io::Result<()> {
        for found in files::walk(&self.directory) {
            let (name, metadata) = found?;
            let is_old = metadata.modified()?.elapsed().is_ok_and(|age| age > lifetime);
            let is_import = name.starts_with(IMPORTED) || name == *DUMP;
            if is_import || (!is_old && name != *LOCK && name != *ANCESTORS) {
                return Ok(());
            }
        }
        self.erase()
    }

    /// An agent's own dump of the conversation, which waits here until it is first resumed.
    pub fn dump(&self) -> PathBuf {
        self.directory.join(DUMP)
    }

    /// The imported files that wait to be put in place, laid out as in the archive.
    pub fn imported(&self) -> PathBuf {
        self.directory.join(IMPORTED)
    }

    /// Where the copy of a side directory is.
    pub fn side(&self, name: &str) -> PathBuf {
        self.directory.join(SIDE).join(name)
    }

    /// Where the copy of a transcript is that is not JSON lines.
    pub fn whole(&self) -> PathBuf {
        self.directory.join(WHOLE)
    }

    /// A new name under which to keep what a repair is about to replace.
    pub(super) fn replaced(&self) -> PathBuf {
        self.directory.join(format!("replaced-{}", jiff::Timestamp::now().as_millisecond()))
    }

    /// Waits until no other process writes here. The lock lasts until the file is dropped.
    pub(super) fn lock(&self) -> io::Result<File> {
        files::make_directory(&self.directory)?;
        let lock = files::private().write(true).create(true).open(self.directory.join(LOCK))?;
        lock.lock()?;
        Ok(lock)
    }

    /// Fails unless this many bytes fit, with room left for the records.
    pub(super) fn check_room(&self, bytes: u64) -> io::Result<()> {
        if files::free_space(&self.directory).is_some_and(|free| free < bytes + RESERVE) {
            return Err(io::Error::new(ErrorKind::StorageFull, "the disk is full"));
        }
        Ok(())
    }
}
