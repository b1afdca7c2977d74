//! A conversation that arrives from another machine.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{IsTurn, VaultEntry, join};
use crate::store::archive::{DUMP, SIDE, TRANSCRIPT};
use crate::store::files;

/// How it compares with what this machine has of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// It has every turn that is here, and more.
    Ahead,
    NothingNew,
    /// Each has turns that the other lacks.
    Diverged,
}

impl VaultEntry {
    /// An agent's own dump of the conversation, which waits here until it is first resumed.
    pub fn dump(&self) -> PathBuf {
        self.directory.join(DUMP)
    }

    pub fn compare(
        &self,
        transcript: &Path,
        staged: &Path,
        is_turn: IsTurn,
    ) -> io::Result<Arrival> {
        let turns = |mut parts: Vec<PathBuf>| {
            parts.retain(|part| part.exists());
            join::turns(&parts, is_turn)
        };
        let segments = self.segments().into_iter().map(|(path, _)| path);
        let here = turns(segments.chain([transcript.to_owned()]).collect())?;
        let arriving = turns(vec![staged.join(TRANSCRIPT)])?;
        Ok(if here.starts_with(&arriving) {
            Arrival::NothingNew
        } else if arriving.starts_with(&here) {
            Arrival::Ahead
        } else {
            Arrival::Diverged
        })
    }

    /// Moves staged files in. The transcript becomes a new segment, and no side file is replaced.
    pub fn take_in(&self, staged: &Path) -> io::Result<()> {
        let _lock = self.lock()?;
        let side = files::below(&staged.join(SIDE)).into_iter();
        let side = side.map(|(path, _)| Path::new(SIDE).join(path));
        let mut moves: Vec<_> =
            side.map(|path| (staged.join(&path), self.directory.join(path))).collect();
        moves.retain(|(_, to)| !to.exists());
        // Last, so that an import that is interrupted and run again does not take itself for done.
        moves.push((staged.join(TRANSCRIPT), self.segment(self.segments().len())));
        moves.push((staged.join(DUMP), self.dump()));
        for (from, to) in moves.iter().filter(|(from, _)| from.is_file()) {
            File::open(from)?.sync_all()?;
            files::make_directory(to.parent().unwrap_or(to))?;
            fs::rename(from, to)?;
            files::sync_parent(to)?;
        }
        Ok(())
    }
}
