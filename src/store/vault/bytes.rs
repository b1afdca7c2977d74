//! Comparing a file with its copy, a chunk at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// How much of each end is read when only the ends are.
const END: u64 = 4096;
const CHUNK: u64 = 64 << 10;

/// How much of a file is read to judge it.
#[derive(Clone, Copy)]
pub enum Extent {
    /// Enough to recognise a log, at a cost that does not grow with it.
    Ends,
    All,
}

/// How a file compares with its copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    /// It has all that the copy has, and maybe more.
    Continues,
    /// The copy has all that it has, and more.
    FallsShort,
    Differs,
}

impl Extent {
    fn chunks(self, length: u64) -> impl Iterator<Item = Range<u64>> {
        let (first, second) = match self {
            Self::Ends if length > 2 * END => (0..END, length - END..length),
            _ => (0..length, 0..0),
        };
        [first, second].into_iter().flat_map(|part| {
            let end = part.end;
            part.step_by(CHUNK as usize).map(move |start| start..end.min(start + CHUNK))
        })
    }
}

fn read(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

pub fn relation(file: &File, copy: &File, extent: Extent) -> io::Result<Relation> {
    let (length, copied) = (file.metadata()?.len(), copy.metadata()?.len());
    for chunk in extent.chunks(length.min(copied)) {
        if read(file, chunk.clone())? != read(copy, chunk)? {
            return Ok(Relation::Differs);
        }
    }
    Ok(if length >= copied { Relation::Continues } else { Relation::FallsShort })
}

/// Whether the first `length` bytes hold a NUL, as a power cut leaves where a write was lost.
pub fn has_nul(file: &File, length: u64, extent: Extent) -> io::Result<bool> {
    for chunk in extent.chunks(length) {
        if read(file, chunk)?.contains(&0) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn ends_with_newline(file: &File) -> io::Result<bool> {
    let length = file.metadata()?.len();
    Ok(read(file, length.saturating_sub(1)..length)? == b"\n")
}

/// The offset after the last newline in a range of a file.
pub fn end_of_last_line(file: &File, mut range: Range<u64>) -> io::Result<Option<u64>> {
    while !range.is_empty() {
        let start = range.end.saturating_sub(CHUNK).max(range.start);
        if let Some(newline) = memchr::memrchr(b'\n', &read(file, start..range.end)?) {
            return Ok(Some(start + newline as u64 + 1));
        }
        range.end = start;
    }
    Ok(None)
}

/// Writes a range of one file to the same offsets of another.
pub fn copy_range(mut from: &File, mut to: &File, range: Range<u64>) -> io::Result<()> {
    from.seek(SeekFrom::Start(range.start))?;
    to.seek(SeekFrom::Start(range.start))?;
    io::copy(&mut from.take(range.end.saturating_sub(range.start)), &mut to)?;
    Ok(())
}
