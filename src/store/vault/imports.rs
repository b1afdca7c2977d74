//! A conversation that arrives from another machine. It waits in the vault until its next resume.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::entry::VaultEntry;
use crate::store::archive::{ANCESTORS, DUMP};
use crate::store::files;

/// How many fingerprints of earlier versions are kept.
const MAX_ANCESTORS: usize = 256;
/// A file that exists while imported files are being put in place.
const INSTALLING: &str = "installing";

/// How a conversation from another machine compares with what this machine has of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// It has everything that is here, and more.
    Ahead,
    NothingNew,
    /// Each has something that the other lacks.
    Diverged,
}

/// Identifies a version of a conversation that has no turns to compare, by the names and contents
/// of its files. Nothing if it has no files.
pub fn fingerprint(contents: &BTreeMap<PathBuf, PathBuf>) -> io::Result<Option<String>> {
    if contents.is_empty() {
        return Ok(None);
    }
    let (mut hasher, mut chunk) = (Sha256::new(), vec![0; 64 << 10]);
    for (name, path) in contents {
        let mut file = File::open(path)?;
        hasher.update(name.as_os_str().as_bytes());
        hasher.update([0]);
        hasher.update(file.metadata()?.len().to_le_bytes());
        while let length @ 1.. = file.read(&mut chunk)? {
            hasher.update(&chunk[..length]);
        }
    }
    Ok(Some(hex::encode(hasher.finalize())))
}

/// Identifies a version of a transcript of JSON lines by the hashes of its turns.
pub fn fingerprint_of_turns(turns: &[u64]) -> Option<String> {
    let hasher =
        turns.iter().fold(Sha256::new(), |hasher, turn| hasher.chain_update(turn.to_le_bytes()));
    (!turns.is_empty()).then(|| hex::encode(hasher.finalize()))
}

/// The fingerprints that a directory of the vault or of an archive lists, oldest first.
fn ancestors_in(directory: &Path) -> io::Result<Vec<String>> {
    let mut bytes = Vec::new();
    if let Some(file) = files::if_found(File::open(directory.join(ANCESTORS)))? {
        file.take(MAX_ANCESTORS as u64 * 65).read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect())
}

impl VaultEntry {
    /// Moves a conversation in from the staging directory, in place of any that was waiting.
    pub fn accept(&self, staged: &Path) -> io::Result<()> {
        let _lock = self.lock()?;
        files::sync_file_system(staged)?;
        if staged.join(DUMP).is_file() {
            fs::rename(staged.join(DUMP), self.dump())?;
        } else {
            files::remove(&self.imported())?;
            fs::rename(staged, self.imported())?;
        }
        files::sync_parent(&self.dump())
    }

    /// Notes that the imported files are being put in place, so that an interruption is not taken
    /// for a change that was made here.
    pub fn begin_install(&self) -> io::Result<()> {
        files::replace(&self.directory.join(INSTALLING), b"")
    }

    pub fn is_installing(&self) -> io::Result<bool> {
        files::exists(&self.directory.join(INSTALLING))
    }

    /// Takes over the list of ancestors of an import that is in place now.
    pub fn adopt_ancestors(&self) -> io::Result<()> {
        let list = self.imported().join(ANCESTORS);
        if list.is_file() { fs::rename(list, self.directory.join(ANCESTORS)) } else { Ok(()) }
    }

    /// Ends the wait of an import in one step, and says where its files are now.
    pub fn set_import_aside(&self) -> io::Result<PathBuf> {
        files::remove(&self.directory.join(INSTALLING))?;
        self.set_aside(&self.imported(), "import")
    }

    /// The same for an imported dump.
    pub fn set_dump_aside(&self) -> io::Result<PathBuf> {
        self.set_aside(&self.dump(), "json")
    }

    fn set_aside(&self, waiting: &Path, extension: &str) -> io::Result<PathBuf> {
        let kept = self.replaced().with_extension(extension);
        fs::rename(waiting, &kept)?;
        files::sync_parent(&kept).map(|()| kept)
    }

    /// Notes that the version with this fingerprint is exported, and lists it with those before it
    /// in the directory `staged`.
    pub fn note_export(&self, fingerprint: String, staged: &Path) -> io::Result<()> {
        let _lock = self.lock()?;
        let mut ancestors = ancestors_in(&self.directory)?;
        ancestors.retain(|known| *known != fingerprint);
        ancestors.push(fingerprint);
        let text = ancestors[ancestors.len().saturating_sub(MAX_ANCESTORS)..].join("\n");
        files::replace(&self.directory.join(ANCESTORS), text.as_bytes())?;
        files::replace(&staged.join(ANCESTORS), text.as_bytes())
    }

    /// Compares two versions by their fingerprints: one is ahead if it descends from the other.
    /// `staged` is the directory of the one that arrives.
    pub fn compare_versions(
        &self,
        here: Option<String>,
        arriving: Option<String>,
        staged: &Path,
    ) -> io::Result<Arrival> {
        let Some(arriving) = arriving else { return Ok(Arrival::NothingNew) };
        let Some(here) = here else { return Ok(Arrival::Ahead) };
        Ok(if here == arriving {
            Arrival::NothingNew
        } else if ancestors_in(staged)?.contains(&here) {
            Arrival::Ahead
        } else if ancestors_in(&self.directory)?.contains(&arriving)
            || ancestors_in(&self.imported())?.contains(&arriving)
        {
            Arrival::NothingNew
        } else {
            Arrival::Diverged
        })
    }
}
