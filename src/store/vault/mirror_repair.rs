//! Writing to an agent's files from a [`Mirror`]'s copy, or from an import.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::batch::Batch;
use super::bytes::{self, Extent, Relation};
use super::damage::{self, Activity, Role};
use super::mirror::{Mirror, select};
use crate::store::files;

impl Mirror<'_> {
    /// The time of the newest file in the source that has something the copy lacks, damage aside.
    fn last_change(&self) -> io::Result<Option<SystemTime>> {
        let mut last = None;
        for found in self.walk(&[PathBuf::new()]) {
            let (relative, metadata) = found?;
            let path = files::join(self.source, &relative);
            if let Some(copy) = files::if_found(File::open(files::join(&self.copy, &relative)))? {
                let extent = damage::extent_to_compare(&path);
                let is_same = metadata.len() == copy.metadata()?.len()
                    && bytes::relation(&File::open(&path)?, &copy, extent)? == Relation::Continues;
                if is_same || damage::is_damaged(&path, &copy, self.role, false)? {
                    continue;
                }
            }
            last = last.max(Some(metadata.modified()?));
        }
        Ok(last)
    }

    /// The files that [`Mirror::repair`] would put back: those that are damaged, or gone and not
    /// deleted on purpose.
    pub fn lost(&self) -> io::Result<Vec<PathBuf>> {
        let last_change = if self.role == Role::Transcript { self.last_change()? } else { None };
        let activity = Activity { is_open: false, last_change };
        select(files::walk(&self.copy), |relative, metadata| {
            let path = files::join(self.source, relative);
            Ok(if files::exists(&path)? {
                let copy = File::open(files::join(&self.copy, relative))?;
                path.is_file() && damage::is_damaged(&path, &copy, self.role, false)?
            } else {
                !damage::was_deleted(&path, self.source, metadata, self.role, activity)?
            })
        })
    }

    /// Puts back the files that are lost, and says how many. No agent may have them open.
    pub fn repair(&self) -> io::Result<usize> {
        let lost = self.lost()?;
        if !lost.is_empty() {
            let _lock = self.entry.lock()?;
            self.write_to_source(&self.copy, &lost, &[])?;
        }
        Ok(lost.len())
    }

    /// The files that a repair would leave in these parts, each with where its content is now.
    pub fn best_files(&self, parts: &[PathBuf]) -> io::Result<BTreeMap<PathBuf, PathBuf>> {
        let mut best = BTreeMap::new();
        // A file that was copied, and is no longer among the parts, may still be needed.
        for found in self.walk(parts).chain(files::walk(&self.copy)) {
            let relative = found?.0;
            let path = files::join(self.source, &relative);
            if path.is_file() {
                best.insert(relative, path);
            }
        }
        for relative in self.lost()? {
            best.insert(relative.clone(), files::join(&self.copy, &relative));
        }
        Ok(best)
    }

    /// Puts the imported files of a conversation in place. It must be ahead of the one here.
    pub fn install(&self, imported: &Path) -> io::Result<()> {
        if !files::exists(imported)? {
            return Ok(());
        }
        let _lock = self.entry.lock()?;
        let new = select(files::walk(imported), |relative, _| {
            self.may_install(&files::join(imported, relative), relative)
        })?;
        if self.role == Role::Side {
            return self.write_to_source(imported, &new, &[]);
        }
        let obsolete = select(self.walk(&[PathBuf::new()]), |relative, _| {
            Ok(!files::exists(&files::join(imported, relative))?)
        })?;
        self.write_to_source(imported, &new, &obsolete)?;
        files::remove(&self.copy)
    }

    /// Whether an imported file is to be written. A side directory may be shared, so a file that is
    /// there is replaced only if it can only gain, or is known to be this conversation's.
    fn may_install(&self, imported: &Path, relative: &Path) -> io::Result<bool> {
        let Some(here) = files::if_found(File::open(files::join(self.source, relative)))? else {
            return Ok(true);
        };
        let arriving = File::open(imported)?;
        Ok(match bytes::relation(&here, &arriving, Extent::All)? {
            Relation::Continues if here.metadata()?.len() == arriving.metadata()?.len() => false,
            Relation::FallsShort => true,
            _ if self.role != Role::Side => true,
            _ => !damage::is_log(imported) && files::join(&self.copy, relative).is_file(),
        })
    }

    /// Writes the `new` files below `from` to the source and removes the `obsolete` ones there,
    /// once all that this replaces is kept in the vault.
    fn write_to_source(
        &self,
        from: &Path,
        new: &[PathBuf],
        obsolete: &[PathBuf],
    ) -> io::Result<()> {
        let replaced = self.entry.replaced().join(self.copy.file_name().unwrap_or_default());
        Batch::copy_parts(self.source, &replaced, &[new, obsolete].concat())?;
        Batch::copy_parts(from, self.source, new)?;
        obsolete.iter().try_for_each(|relative| fs::remove_file(files::join(self.source, relative)))
    }
}
