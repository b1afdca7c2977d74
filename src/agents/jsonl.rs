//! Reading files of JSON lines that may be huge, damaged or growing. A line of more than 16 MiB is
//! skipped and no more than 4 GiB are read, so that neither memory nor time follows the file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json_lenient::Deserializer;

const MAX_LINE: u64 = 16 << 20;
const MAX_READ: u64 = 4 << 30;

/// Reads the lines of a file, first to last. A file that cannot be read has none.
pub fn lines(path: &Path) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut reader = File::open(path).ok().map(|file| BufReader::new(file.take(MAX_READ)));
    std::iter::from_fn(move || next_line(reader.as_mut()?).ok()?)
}

fn next_line(reader: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    loop {
        let mut line = Vec::new();
        if reader.take(MAX_LINE + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        line.pop_if(|last| *last == b'\n');
        if line.len() as u64 <= MAX_LINE {
            return Ok(Some(line));
        }
        reader.skip_until(b'\n')?;
    }
}

/// Reads the lines within the last `limit` bytes, last first, only as far as they are asked for.
pub fn lines_backwards(path: &Path, limit: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
    lines_before(path, u64::MAX, limit)
}

/// Like [`lines_backwards`], as if the file ended at the offset `end`.
pub fn lines_before(path: &Path, end: u64, limit: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut reader = Backwards::open(path, end, limit.min(MAX_READ)).ok();
    let lines = std::iter::from_fn(move || reader.as_mut()?.next_line().ok()?);
    lines.filter(|line| !line.is_empty())
}

/// A reader that goes through a file from its end.
struct Backwards {
    file: File,
    /// Nothing before this offset is read.
    floor: u64,
    /// The offset of `pending`.
    position: u64,
    /// What has been read, and not yet given as a line.
    pending: Vec<u8>,
}

impl Backwards {
    fn open(path: &Path, end: u64, limit: u64) -> io::Result<Self> {
        let file = File::open(path)?;
        let position = file.metadata()?.len().min(end);
        Ok(Self { file, floor: position.saturating_sub(limit), position, pending: Vec::new() })
    }

    /// The line before the last one given. One that is too long is given as empty.
    fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut is_too_long = false;
        loop {
            let newline = memchr::memrchr(b'\n', &self.pending);
            let start = newline.map_or(0, |newline| newline + 1);
            is_too_long |= (self.pending.len() - start) as u64 > MAX_LINE;
            if is_too_long {
                self.pending.truncate(start);
            }
            // Without a newline before it, a line is whole only at the start of the file.
            if newline.is_some() || (self.position == 0 && !self.pending.is_empty()) {
                let line = self.pending.split_off(start);
                self.pending.pop();
                return Ok(Some(line));
            }
            if self.position == self.floor {
                return Ok(None);
            }
            let wanted = if is_too_long { 1 << 20 } else { self.pending.len().max(16 << 10) };
            let size = (self.position - self.floor).min(wanted.min(4 << 20) as u64);
            self.position -= size;
            let mut chunk = vec![0; size as usize];
            self.file.read_exact_at(&mut chunk, self.position)?;
            chunk.extend_from_slice(&self.pending);
            self.pending = chunk;
        }
    }
}

/// Parses a line. What is not Unicode in it, such as half a surrogate pair, becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let mut lenient = Deserializer::from_slice_with_options(line, true, false, false, false, false);
    T::deserialize(&mut lenient).ok()
}

/// Whether a line holds some text: much cheaper than parsing it to find out that it does not.
pub fn mentions(line: &[u8], text: &str) -> bool {
    memchr::memmem::find(line, text.as_bytes()).is_some()
}

/// The `timestamp` of a line.
pub fn time(line: &Value) -> Option<Timestamp> {
    line["timestamp"].as_str()?.parse().ok()
}

/// Adds a line, after a newline of its own: the last one may have been cut off.
pub fn append(path: &Path, line: &Value) -> io::Result<()> {
    File::options().append(true).open(path)?.write_all(format!("\n{line}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backwards_gives_whole_lines_only() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let long = "x".repeat(100_000);
        std::fs::write(&file, format!("first\n{long}\n\nlast\n")).unwrap();
        let read = |limit| lines_backwards(file.path(), limit).collect::<Vec<_>>();
        assert_eq!(read(u64::MAX), [b"last", long.as_bytes(), b"first"]);
        assert_eq!(read(50), [b"last"]);
    }

    #[test]
    fn a_line_over_the_limit_is_skipped_whole_and_costs_no_other() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let [fits, over] = [0, 1].map(|more| "x".repeat(MAX_LINE as usize + more));
        std::fs::write(&file, format!("{over}\na\n{fits}\n{over}{over}\nbb\n{over}")).unwrap();
        let forwards: Vec<_> = lines(file.path()).map(|line| line.len()).collect();
        assert_eq!(forwards, [1, fits.len(), 2]);
        let backwards = lines_backwards(file.path(), u64::MAX).map(|line| line.len());
        assert_eq!(backwards.collect::<Vec<_>>(), [2, fits.len(), 1]);
    }
}
