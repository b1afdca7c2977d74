//! The copy of a transcript of JSON lines.
//!
//! It is kept in segments: `0.jsonl`, `1.jsonl`… The last one mirrors the file as it is now. When
//! the file stops being a continuation of it a new segment is begun, so damage overwrites nothing.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::bytes::{self, Extent, Relation};
use super::damage::Damage;
use super::entry::VaultEntry;
use super::imports::Arrival;
use super::join::{Joined, Version, join};
use super::lines::{IsTurn, Lines, MAX_LINE};
use crate::store::files::{self, check_size};

/// A transcript of JSON lines, and its copy.
pub struct LineCopy<'a> {
    pub entry: &'a VaultEntry,
    pub transcript: &'a Path,
    pub is_turn: IsTurn<'a>,
    /// Whether the agent does more to the file than append.
    pub may_be_rewritten: bool,
}

impl LineCopy<'_> {
    pub(super) fn segment(&self, number: usize) -> PathBuf {
        self.entry.directory.join(format!("{number}.jsonl"))
    }

    fn segments(&self) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let mut segments = Vec::new();
        loop {
            let path = self.segment(segments.len());
            match files::if_found(fs::metadata(&path))? {
                Some(metadata) => segments.push((path, metadata)),
                None => return Ok(segments),
            }
        }
    }

    /// Copies the whole lines that are new, and syncs them. `is_open` says that an agent has the
    /// conversation open, so that no power cut can have shortened it.
    pub fn update(&self, is_open: bool) -> io::Result<()> {
        let Some(metadata) = files::if_found(fs::metadata(self.transcript))? else { return Ok(()) };
        let is_current = |(_, copy): &(PathBuf, Metadata)| files::look_alike(copy, &metadata);
        if metadata.len() == 0 || self.segments()?.last().is_some_and(is_current) {
            return Ok(());
        }
        check_size(self.transcript, metadata.len())?;
        self.entry.check_room(0)?;
        let _lock = self.entry.lock()?;
        let Some(source) = files::if_found(File::open(self.transcript))? else { return Ok(()) };
        let segments = self.segments()?;
        let next = self.segment(segments.len());
        let Some((last, copied)) = segments.last() else { return self.append(&source, &next, 0) };
        let is_rewritten = match bytes::relation(&source, &File::open(last)?, Extent::Ends)? {
            Relation::Continues => return self.append(&source, last, copied.len()),
            Relation::FallsShort => {
                if !(self.may_be_rewritten && is_open && bytes::ends_with_newline(&source)?) {
                    return Ok(());
                }
                self.append(&source, &next, 0)?;
                true
            }
            Relation::Differs => {
                self.append(&source, &next, 0)?;
                // When in doubt, both versions stay.
                Version::read_all(&[last.clone(), next.clone()], self.is_turn)
                    .is_ok_and(|both| both[1].replaces(&both[0], self.may_be_rewritten))
            }
        };
        if is_rewritten {
            // Only the version before the last rewrite is kept, so that rewrites do not add up.
            let previous = self.entry.directory.join("previous.jsonl");
            files::remove(&previous)?;
            _ = fs::hard_link(last, previous);
            fs::rename(&next, last)?;
            files::sync_parent(last)?;
        }
        Ok(())
    }

    /// Copies the whole lines from an offset on.
    fn append(&self, source: &File, segment: &Path, from: u64) -> io::Result<()> {
        let metadata = source.metadata()?;
        let searched = metadata.len().saturating_sub(MAX_LINE as u64).max(from)..metadata.len();
        let to = match bytes::end_of_last_line(source, searched.clone())? {
            Some(end) => end,
            // So long a line is copied unfinished, or every update would search it again.
            None if searched.start > from => searched.end,
            None => from,
        };
        if to == 0 {
            return Ok(());
        }
        self.entry.check_room(to - from)?;
        let file = files::private().write(true).create(true).open(segment)?;
        bytes::copy_range(source, &file, from..to)?;
        file.set_modified(metadata.modified()?)?;
        file.sync_data()?;
        if from == 0 { files::sync_parent(segment) } else { Ok(()) }
    }

    /// Whether the transcript itself has a turn.
    pub fn has_turn(&self) -> io::Result<bool> {
        let Some(mut line) = files::if_found(Lines::open(self.transcript))? else {
            return Ok(false);
        };
        while line.advance()? {
            if !line.follows_nul && line.is_turn(self.is_turn) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What the transcript has lost, and how to make it whole.
    fn plan_repair(&self) -> io::Result<Option<(Damage, Joined)>> {
        let mut parts: Vec<_> = self.segments()?.into_iter().map(|(path, _)| path).collect();
        let source = files::if_found(File::open(self.transcript))?;
        match (&parts[..], &source) {
            ([], _) => return Ok(None),
            ([only], Some(source)) if is_intact(source, &File::open(only)?)? => return Ok(None),
            (_, Some(_)) => parts.push(self.transcript.to_owned()),
            (_, None) => {}
        }
        let versions = Version::read_all(&parts, self.is_turn)?;
        let whole = join(&versions, self.may_be_rewritten);
        let present = source.and(versions.last()).map(Version::readable_turns);
        let damage = match present.as_deref() {
            _ if present.as_ref().map_or(0, Vec::len) >= whole.turns.len() => return Ok(None),
            None => Damage::Missing,
            Some([]) => Damage::NoTurns,
            Some([first, ..]) if *first == whole.turns[0] => Damage::CutShort,
            Some(_) => Damage::LaterTurnsOnly,
        };
        Ok(Some((damage, whole)))
    }

    /// What [`LineCopy::repair`] would repair.
    pub fn damage(&self) -> io::Result<Option<Damage>> {
        Ok(self.plan_repair()?.map(|(damage, _)| damage))
    }

    /// Makes the transcript whole, if it has lost turns. No agent may have it open.
    pub fn repair(&self) -> io::Result<Option<Damage>> {
        if self.damage()?.is_none() {
            return Ok(None);
        }
        let _lock = self.entry.lock()?;
        // An update may have changed the segments before the lock was had.
        let Some((damage, whole)) = self.plan_repair()? else { return Ok(None) };
        self.replace_transcript(|file| whole.write_to(file))?;
        Ok(Some(damage))
    }

    /// Replaces the transcript by an imported one that has all its turns.
    pub fn install(&self, imported: &Path) -> io::Result<()> {
        let _lock = self.entry.lock()?;
        self.replace_transcript(|file| io::copy(&mut File::open(imported)?, file).map(drop))
    }

    fn replace_transcript(
        &self,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let copy_to = |target: &Path| {
            let mut source = File::open(self.transcript)?;
            self.entry.check_room(source.metadata()?.len())?;
            files::replace_with(target, |file| io::copy(&mut source, file).map(drop))
        };
        files::if_found(copy_to(&self.entry.replaced().with_extension("jsonl")))?;
        files::make_directory(self.transcript.parent().unwrap_or(self.transcript))?;
        files::replace_with(self.transcript, write)?;
        // One segment now does for all. A failure leaves more than are needed, and nothing worse.
        if copy_to(&self.segment(0)).is_ok() {
            for (path, _) in self.segments()?.iter().skip(1).rev() {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// The file of the copy, if it is one file and up to date.
    pub fn only_segment(&self) -> Option<PathBuf> {
        let [(path, copy)] = self.segments().ok()?.try_into().ok()?;
        files::look_alike(&copy, &fs::metadata(self.transcript).ok()?).then_some(path)
    }

    /// Writes what a repair would leave in the transcript, and changes nothing.
    pub fn write_to(&self, out: &mut File) -> io::Result<()> {
        if let Some((_, whole)) = self.plan_repair()? {
            return whole.write_to(out);
        }
        let source = File::open(self.transcript)?;
        let length = source.metadata()?.len();
        check_size(self.transcript, length)?;
        bytes::copy_range(&source, out, 0..length)
    }

    /// Compares two versions turn by turn, and holds none in memory. Nothing if a turn differs.
    pub fn compare_in_order(&self, here: &Path, arriving: &Path) -> io::Result<Option<Arrival>> {
        let next_turn = |lines: &mut Option<Lines>| {
            while let Some(line) = lines
                && line.advance()?
            {
                if line.is_json() && line.is_turn(self.is_turn) {
                    return Ok(Some(line.hash()));
                }
            }
            io::Result::Ok(None)
        };
        let mut here = files::if_found(Lines::open(here))?;
        let mut arriving = files::if_found(Lines::open(arriving))?;
        loop {
            match (next_turn(&mut here)?, next_turn(&mut arriving)?) {
                (_, None) => return Ok(Some(Arrival::NothingNew)),
                (None, _) => return Ok(Some(Arrival::Ahead)),
                (one, other) if one != other => return Ok(None),
                _ => {}
            }
        }
    }

    /// The hashes of the turns that a repair would leave.
    pub fn turns(&self) -> io::Result<Vec<u64>> {
        let segments = self.segments()?.into_iter().map(|(path, _)| path);
        self.turns_in(segments.chain([self.transcript.to_owned()]))
    }

    /// The hashes of the turns in those of these versions that exist.
    pub fn turns_in(&self, paths: impl IntoIterator<Item = PathBuf>) -> io::Result<Vec<u64>> {
        let mut parts = Vec::new();
        for path in paths {
            if files::exists(&path)? {
                parts.push(path);
            }
        }
        Ok(join(&Version::read_all(&parts, self.is_turn)?, self.may_be_rewritten).turns)
    }

    /// The files that hold its turns, oldest first. It is asked often, so a transcript that
    /// continues its copy is not searched for holes.
    pub fn versions(&self) -> io::Result<Vec<PathBuf>> {
        if let [(only, _)] = &self.segments()?[..]
            && let Some(source) = files::if_found(File::open(self.transcript))?
            && bytes::relation(&source, &File::open(only)?, Extent::Ends)? == Relation::Continues
        {
            return Ok(vec![self.transcript.to_owned()]);
        }
        Ok(match self.plan_repair()? {
            Some((_, whole)) => whole.paths(),
            None if files::exists(self.transcript)? => vec![self.transcript.to_owned()],
            None => Vec::new(),
        })
    }
}

/// Reads every byte that was copied, since a power cut can leave a hole in the middle of a file.
fn is_intact(source: &File, segment: &File) -> io::Result<bool> {
    Ok(bytes::relation(source, segment, Extent::All)? == Relation::Continues
        && !bytes::has_nul(segment, segment.metadata()?.len(), Extent::All)?)
}
