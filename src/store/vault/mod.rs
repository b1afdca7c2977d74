//! Private copies of conversations, in `vault/<agent>-<conversation id>/`.
//!
//! A transcript is copied in segments: `0.jsonl`, `1.jsonl`… The last one mirrors the file as it is
//! now. When the file stops being a continuation of it, a new segment is begun, so nothing that was
//! ever copied is overwritten.

mod arrival;
mod join;
mod side_files;
#[cfg(test)]
mod tests;

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub use arrival::Arrival;

use super::directory::Store;
use super::files;

/// How much of each end is compared to tell that a file is still the one that was copied.
const WINDOW: u64 = 4096;
/// Left free for the records.
const RESERVE: u64 = 1 << 20;

pub type IsTurn<'a> = &'a dyn Fn(&[u8]) -> bool;

pub struct VaultEntry {
    directory: PathBuf,
}

/// What was wrong with a transcript that has been put back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repair {
    Missing,
    NoTurns,
    CutShort,
    /// It was deleted, and then written again with later turns only.
    Rewritten,
}

enum Relation {
    /// The file has all that the segment has, and maybe more.
    Continues,
    /// The segment has all that the file has, and more.
    FallsShort,
    Differs,
}

impl Store {
    pub fn vault_entry(&self, agent: &str, conversation: &str) -> VaultEntry {
        VaultEntry { directory: self.root.join(format!("vault/{agent}-{conversation}")) }
    }
}

impl VaultEntry {
    pub fn size(&self) -> u64 {
        files::below(&self.directory).iter().map(|(_, metadata)| metadata.len()).sum()
    }

    pub fn erase(&self) -> io::Result<()> {
        match fs::remove_dir_all(&self.directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    fn segment(&self, number: usize) -> PathBuf {
        self.directory.join(format!("{number}.jsonl"))
    }

    fn segments(&self) -> Vec<(PathBuf, Metadata)> {
        let existing = |path: PathBuf| fs::metadata(&path).ok().map(|metadata| (path, metadata));
        (0..).map(|number| self.segment(number)).map_while(existing).collect()
    }

    fn lock(&self) -> io::Result<File> {
        files::make_directory(&self.directory)?;
        let lock = files::private().write(true).create(true).open(self.directory.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    fn make_room(&self, bytes: u64) -> io::Result<()> {
        match files::free_space(&self.directory) {
            Some(free) if free < bytes + RESERVE => {
                Err(io::Error::new(ErrorKind::StorageFull, "the disk is full"))
            }
            _ => Ok(()),
        }
    }

    /// Whether [`VaultEntry::update`] would have nothing to do, by a look at sizes and times.
    pub fn is_current(&self, transcript: &Metadata) -> bool {
        self.segments().last().is_some_and(|(_, copy)| {
            copy.len() == transcript.len() && copy.modified().ok() == transcript.modified().ok()
        })
    }

    /// Copies the whole lines that are new, and syncs them.
    pub fn update(&self, transcript: &Path) -> io::Result<()> {
        self.make_room(0)?;
        let _lock = self.lock()?;
        let mut source = File::open(transcript)?;
        let metadata = source.metadata()?;
        let mut segments = self.segments();
        let (path, from) = match segments.last() {
            None => (self.segment(0), 0),
            Some((last, _)) => match relation(&source, &File::open(last)?)? {
                Relation::Continues => {
                    segments.pop().map(|(path, copy)| (path, copy.len())).unwrap_or_default()
                }
                Relation::FallsShort => return Ok(()),
                Relation::Differs => (self.segment(segments.len()), 0),
            },
        };
        let to = end_of_last_line(&source, from, metadata.len())?;
        if to == 0 {
            return Ok(());
        }
        self.make_room(to - from)?;
        let mut segment = files::private().write(true).create(true).open(&path)?;
        segment.seek(SeekFrom::Start(from))?;
        source.seek(SeekFrom::Start(from))?;
        io::copy(&mut source.take(to - from), &mut segment)?;
        segment.set_modified(metadata.modified()?)?;
        segment.sync_data()?;
        if from == 0 { files::sync_parent(&path) } else { Ok(()) }
    }

    /// The segments and then the transcript itself, unless that is all there is to it.
    fn parts_to_join(&self, transcript: &Path) -> io::Result<Option<Vec<PathBuf>>> {
        let mut parts: Vec<_> = self.segments().into_iter().map(|(path, _)| path).collect();
        let source = match File::open(transcript) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        match (&parts[..], &source) {
            ([], _) => return Ok(None),
            ([only], Some(source)) if is_intact(source, &File::open(only)?)? => return Ok(None),
            _ => parts.extend(source.map(|_| transcript.to_owned())),
        }
        Ok(Some(parts))
    }

    /// What [`VaultEntry::repair`] would mend.
    pub fn damage(&self, transcript: &Path, is_turn: IsTurn) -> io::Result<Option<Repair>> {
        let Some(parts) = self.parts_to_join(transcript)? else {
            return Ok(None);
        };
        let whole = join::turns(&parts, is_turn)?;
        if !transcript.exists() {
            return Ok((!whole.is_empty()).then_some(Repair::Missing));
        }
        let present = join::readable_turns(transcript, is_turn)?;
        Ok(match present.first() {
            _ if present.len() >= whole.len() => None,
            None => Some(Repair::NoTurns),
            first if first == whole.first() => Some(Repair::CutShort),
            _ => Some(Repair::Rewritten),
        })
    }

    /// Makes the transcript whole, if it has lost turns. No agent may have it open.
    pub fn repair(&self, transcript: &Path, is_turn: IsTurn) -> io::Result<Option<Repair>> {
        let Some(repair) = self.damage(transcript, is_turn)? else {
            return Ok(None);
        };
        let _lock = self.lock()?;
        if repair != Repair::Missing {
            let kept = self
                .directory
                .join(format!("replaced-{}.jsonl", jiff::Timestamp::now().as_millisecond()));
            files::replace_with(&kept, |file| {
                io::copy(&mut File::open(transcript)?, file).map(drop)
            })?;
        }
        files::make_directory(transcript.parent().unwrap_or(transcript))?;
        files::replace_with(transcript, |file| self.write_whole(transcript, is_turn, file))?;
        // Failing here leaves more segments than needed, and nothing worse.
        _ = self.restart_from(transcript);
        Ok(Some(repair))
    }

    /// Writes all that is known of the conversation, and changes nothing.
    pub fn write_whole(
        &self,
        transcript: &Path,
        is_turn: IsTurn,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let Some(parts) = self.parts_to_join(transcript)? else {
            return io::copy(&mut File::open(transcript)?, out).map(drop);
        };
        let mut out = BufWriter::new(out);
        join::join(&parts, is_turn, |line| out.write_all(line))?;
        out.flush()
    }

    /// Replaces the segments by one copy of a transcript that holds them all.
    fn restart_from(&self, transcript: &Path) -> io::Result<()> {
        self.make_room(fs::metadata(transcript)?.len())?;
        files::replace_with(&self.segment(0), |file| {
            io::copy(&mut File::open(transcript)?, file).map(drop)
        })?;
        self.segments().iter().skip(1).rev().try_for_each(|(path, _)| fs::remove_file(path))
    }
}

fn relation(source: &File, segment: &File) -> io::Result<Relation> {
    let (source_length, segment_length) = (source.metadata()?.len(), segment.metadata()?.len());
    let shared = source_length.min(segment_length);
    let size = shared.min(WINDOW);
    for offset in [0, shared - size] {
        if read_at(source, offset, size)? != read_at(segment, offset, size)? {
            return Ok(Relation::Differs);
        }
    }
    Ok(if source_length >= segment_length { Relation::Continues } else { Relation::FallsShort })
}

/// Reads every byte, since a power cut can leave a hole of NULs in the middle of a file.
fn is_intact(source: &File, segment: &File) -> io::Result<bool> {
    const CHUNK: u64 = 1 << 16;
    let length = segment.metadata()?.len();
    if source.metadata()?.len() < length {
        return Ok(false);
    }
    for offset in (0..length).step_by(CHUNK as usize) {
        let size = CHUNK.min(length - offset);
        let bytes = read_at(source, offset, size)?;
        if bytes.contains(&0) || bytes != read_at(segment, offset, size)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn read_at(file: &File, offset: u64, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size as usize];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}

/// Where the last whole line between `from` and `to` ends, or `from` if there is none.
fn end_of_last_line(file: &File, from: u64, mut to: u64) -> io::Result<u64> {
    let mut buffer = [0; WINDOW as usize];
    while to > from {
        let start = to.saturating_sub(WINDOW).max(from);
        let chunk = &mut buffer[..(to - start) as usize];
        file.read_exact_at(chunk, start)?;
        if let Some(newline) = chunk.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + newline as u64 + 1);
        }
        to = start;
    }
    Ok(from)
}
