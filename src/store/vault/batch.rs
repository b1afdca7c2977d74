//! Copying many files with few syncs.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::bytes;
use crate::store::files;

/// Up to this many files are synced one by one, which does not wait for other programs' writes.
const FEW: usize = 64;
/// A batch of this many is committed at once, so that its list stays small.
const FULL: usize = 20_000;

/// Copies that are written under temporary names, and renamed once all of them are synced. So each
/// target is the old file or the new one, whatever happens. The caller holds a lock.
#[derive(Default)]
pub struct Batch {
    targets: Vec<PathBuf>,
    /// Those with a new name in them.
    directories: BTreeSet<PathBuf>,
}

impl Batch {
    /// Copies the first `length` bytes of a file. Without a time, the copy has that of now.
    pub fn copy(
        &mut self,
        from: &File,
        length: u64,
        target: &Path,
        modified: Option<SystemTime>,
    ) -> io::Result<()> {
        let temporary = files::temporary_name(target);
        let directory = target.parent().unwrap_or(target);
        if !self.directories.contains(directory) {
            self.make_directory(directory)?;
        }
        let mut options = files::private_like(from.metadata()?.mode());
        let file = options.write(true).create(true).truncate(true).open(&temporary)?;
        let written = bytes::copy_range(from, &file, 0..length)
            .and_then(|()| modified.map_or(Ok(()), |time| file.set_modified(time)));
        written.inspect_err(|_| _ = fs::remove_file(&temporary))?;
        self.targets.push(target.to_owned());
        if self.targets.len() >= FULL { self.commit() } else { Ok(()) }
    }

    /// Copies those of these parts of a directory that are there, durably and with the time of now.
    pub fn copy_parts(from: &Path, to: &Path, parts: &[PathBuf]) -> io::Result<()> {
        let mut batch = Self::default();
        for found in parts.iter().flat_map(|part| files::walk_part(from, part)) {
            let relative = found?.0;
            let file = File::open(files::join(from, &relative))?;
            batch.copy(&file, file.metadata()?.len(), &files::join(to, &relative), None)?;
        }
        batch.commit()
    }

    fn make_directory(&mut self, path: &Path) -> io::Result<()> {
        if let Some(parent) = path.parent()
            && !path.is_dir()
        {
            self.make_directory(parent)?;
            match DirBuilder::new().mode(0o700).create(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => made?,
            }
        }
        self.directories.insert(path.to_owned());
        Ok(())
    }

    /// Gives the copies their names, durably.
    pub fn commit(&mut self) -> io::Result<()> {
        let (is_many, directories) = (self.targets.len() > FEW, &self.directories);
        let Some(anywhere) = directories.first() else { return Ok(()) };
        if is_many {
            files::sync_file_system(anywhere)?;
        }
        for target in &self.targets {
            let temporary = files::temporary_name(target);
            if !is_many {
                File::open(&temporary)?.sync_all()?;
            }
            fs::rename(temporary, target)?;
        }
        if is_many {
            files::sync_file_system(anywhere)?;
        } else {
            for directory in directories {
                File::open(directory)?.sync_all()?;
            }
        }
        self.targets.clear();
        self.directories.clear();
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        for target in &self.targets {
            _ = fs::remove_file(files::temporary_name(target));
        }
    }
}
