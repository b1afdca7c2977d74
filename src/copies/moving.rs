//! A conversation's way to another machine: into an archive, from there into the vault, and at the
//! next resume into the agent's own directory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::copying;
use super::stored::{Stored, TranscriptCopy, everything, parts_of};
use crate::agents::Form;
use crate::store::archive::{self, SIDE, Staging, TRANSCRIPT, WHOLE};
use crate::store::files;
use crate::store::vault::{Arrival, LineCopy, fingerprint, fingerprint_of_turns};

impl Stored<'_> {
    /// Writes what a repair would leave to the directory `staged`. Returns the errors of the side
    /// files that had to be left out.
    pub fn export(&self, staging: &Staging, staged: &Path) -> io::Result<Vec<io::Error>> {
        if self.has_import()? {
            return copy_all(&self.entry.imported(), staged).map(|()| Vec::new());
        }
        let version = match self.transcript() {
            // A fork that has had no prompt yet has no transcript.
            TranscriptCopy::Lines(copy) if copy.versions()?.is_empty() => None,
            TranscriptCopy::Lines(copy) => {
                let transcript = staged.join(TRANSCRIPT);
                let link = |only: PathBuf| staging.link(&only, &transcript);
                if !copy.only_segment().is_some_and(link) {
                    copy.write_to(&mut archive::create(&transcript)?)?;
                }
                let turns = copy.may_be_rewritten.then(|| copy.turns_in([transcript]));
                turns.transpose()?.as_deref().and_then(fingerprint_of_turns)
            }
            TranscriptCopy::Whole(mirror) => {
                copy_files(&mirror.best_files(&everything())?, &staged.join(WHOLE))?;
                fingerprint(&contents(&staged.join(WHOLE))?)?
            }
        };
        if let Some(version) = version {
            self.entry.note_export(version, staged)?;
        }
        let mut errors = Vec::new();
        for side in self.sides() {
            let target = staged.join(SIDE).join(side.name);
            match self.mirror(side).best_files(&parts_of(side)) {
                Ok(best) => {
                    for (name, path) in &best {
                        if !staging.link(path, &target.join(name)) {
                            errors.extend(copy_file(path, &target.join(name)).err());
                        }
                    }
                }
                Err(error) => errors.push(error),
            }
        }
        Ok(errors)
    }

    /// Compares the conversation in `staged` with what a resume here would open.
    pub fn compare(&self, staged: &Path) -> io::Result<Arrival> {
        let waiting = self.has_import()?.then(|| self.entry.imported());
        self.compare_with(staged, waiting.as_deref())
    }

    /// Compares it with the import in `waiting`, or without one with what a repair would leave.
    fn compare_with(&self, staged: &Path, waiting: Option<&Path>) -> io::Result<Arrival> {
        let mirror = match self.transcript() {
            TranscriptCopy::Lines(copy) => return compare_turns(&copy, staged, waiting),
            TranscriptCopy::Whole(mirror) => mirror,
        };
        let arriving = staged.join(WHOLE);
        if arriving.is_dir() != (self.files.form == Form::Directory) {
            return Ok(Arrival::NothingNew);
        }
        let here = match waiting {
            Some(waiting) => contents(&waiting.join(WHOLE))?,
            None => mirror.best_files(&everything())?,
        };
        let arriving = fingerprint(&contents(&arriving)?)?;
        self.entry.compare_versions(fingerprint(&here)?, arriving, staged)
    }

    /// How the import that waits in the vault compares with what is here now, if one waits.
    fn waiting_import(&self) -> io::Result<Option<Arrival>> {
        let imported = self.entry.imported();
        if !files::exists(&imported)? {
            return Ok(None);
        }
        if self.entry.is_installing()? {
            return Ok(Some(Arrival::Ahead));
        }
        self.compare_with(&imported, None).map(Some)
    }

    /// Whether the next resume will put an imported conversation in place.
    pub(super) fn has_import(&self) -> io::Result<bool> {
        Ok(self.waiting_import()? == Some(Arrival::Ahead))
    }

    /// Puts a waiting import in place. Returns what to tell the user if some of it is not used.
    pub(super) fn install_import(&self) -> io::Result<Option<String>> {
        let trouble = match self.waiting_import()? {
            None => return Ok(None),
            Some(Arrival::NothingNew) => None,
            Some(Arrival::Ahead) => self.install()?.map(|error| {
                format!("not all its imported side files could be put in place ({error})")
            }),
            Some(Arrival::Diverged) => Some(
                "its conversation has changed here since the import, and stays as it is".into(),
            ),
        };
        let kept = self.entry.set_import_aside()?;
        match trouble {
            Some(trouble) => Ok(Some(format!("{trouble}; the import is in {}", kept.display()))),
            None => files::remove(&kept).map(|()| None),
        }
    }

    /// Writes the imported files, and returns the error of a side directory if that is all that
    /// failed. The transcript is last, so that an install that is interrupted is begun again.
    fn install(&self) -> io::Result<Option<io::Error>> {
        let (imported, mut sides) = (self.entry.imported(), Ok(()));
        for side in self.sides() {
            let directory = imported.join(SIDE).join(side.name);
            if directory.is_dir() {
                sides = sides.and(self.mirror(side).install(&directory));
            }
        }
        match self.transcript() {
            TranscriptCopy::Lines(copy) => copy.install(&imported.join(TRANSCRIPT))?,
            TranscriptCopy::Whole(mirror) => {
                self.entry.begin_install()?;
                mirror.install(&imported.join(WHOLE))?;
            }
        }
        self.entry.adopt_ancestors()?;
        // A failure here is reported by the next copy.
        if self.context.config.vault.enabled {
            _ = copying::update(self, false, None);
        }
        Ok(sides.err())
    }
}

fn compare_turns(copy: &LineCopy, staged: &Path, waiting: Option<&Path>) -> io::Result<Arrival> {
    if !copy.may_be_rewritten && (waiting.is_some() || copy.damage()?.is_none()) {
        let here = waiting.map_or(copy.transcript.into(), |waiting| waiting.join(TRANSCRIPT));
        if let Some(arrival) = copy.compare_in_order(&here, &staged.join(TRANSCRIPT))? {
            return Ok(arrival);
        }
    }
    let arriving = copy.turns_in([staged.join(TRANSCRIPT)])?;
    let here = match waiting {
        Some(waiting) => copy.turns_in([waiting.join(TRANSCRIPT)])?,
        None => copy.turns()?,
    };
    // Where turns can be taken back, the longer version is not always the later one.
    if copy.may_be_rewritten {
        let [here, arriving] = [&here, &arriving].map(|turns| fingerprint_of_turns(turns));
        match copy.entry.compare_versions(here, arriving, staged)? {
            Arrival::Diverged => {}
            known => return Ok(known),
        }
    }
    Ok(if here.starts_with(&arriving) {
        Arrival::NothingNew
    } else if arriving.starts_with(&here) {
        Arrival::Ahead
    } else {
        Arrival::Diverged
    })
}

/// The files at a path, each by its relative and its full name.
fn contents(root: &Path) -> io::Result<BTreeMap<PathBuf, PathBuf>> {
    files::walk(root).map_ok(|(name, _)| (name.clone(), files::join(root, &name))).collect()
}

/// Copies a file or a directory, if it is there, to the staging directory.
pub fn copy_all(root: &Path, target: &Path) -> io::Result<()> {
    copy_files(&contents(root)?, target)
}

fn copy_files(contents: &BTreeMap<PathBuf, PathBuf>, target: &Path) -> io::Result<()> {
    contents.iter().try_for_each(|(name, path)| copy_file(path, &files::join(target, name)))
}

/// Copies a file to the staging directory, unless its agent has just deleted it.
fn copy_file(path: &Path, target: &Path) -> io::Result<()> {
    let Some(mut source) = files::if_found(File::open(path).map_err(files::naming(path)))? else {
        return Ok(());
    };
    let metadata = source.metadata()?;
    files::check_size(path, metadata.len())?;
    let copied = io::copy(&mut source, &mut archive::create_like(target, metadata.mode())?);
    copied.map(drop).inspect_err(|_| _ = files::remove(target))
}
