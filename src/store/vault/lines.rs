//! Reading a transcript that may be damaged, with no more than [`MAX_LINE`] bytes of it in memory.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::de::IgnoredAny;

use crate::store::files::check_size;

/// A longer line is kept byte for byte, and is not parsed.
pub const MAX_LINE: usize = 16 << 20;

/// Tells a line that is part of the conversation from one that is metadata.
pub type IsTurn<'a> = &'a dyn Fn(&[u8]) -> bool;

/// A reader that stands at one line of a file.
pub struct Lines {
    reader: BufReader<File>,
    /// How much has been read.
    offset: u64,
    /// Where the line is, without its newline and without what precedes its last NUL.
    range: Range<u64>,
    /// The start of that, or all of it.
    pub text: Vec<u8>,
    last_byte: u8,
    /// A power cut leaves NULs where a write was lost, and the next line follows them.
    pub follows_nul: bool,
    pub has_newline: bool,
}

impl Lines {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        check_size(path, file.metadata()?.len())?;
        Ok(Self {
            reader: BufReader::with_capacity(64 << 10, file),
            offset: 0,
            range: 0..0,
            text: Vec::new(),
            last_byte: 0,
            follows_nul: false,
            has_newline: false,
        })
    }

    /// Moves to the next line, and says whether there was one.
    pub fn advance(&mut self) -> io::Result<bool> {
        let start = self.offset;
        self.text.clear();
        (self.range, self.follows_nul, self.has_newline) = (start..start, false, false);
        while !self.has_newline {
            let chunk = self.reader.fill_buf()?;
            if chunk.is_empty() {
                break;
            }
            let newline = memchr::memchr(b'\n', chunk);
            let mut part = &chunk[..newline.unwrap_or(chunk.len())];
            let consumed = part.len() + usize::from(newline.is_some());
            self.range.end = self.offset + part.len() as u64;
            if let Some(nul) = memchr::memrchr(0, part) {
                part = &part[nul + 1..];
                self.text.clear();
                (self.range.start, self.follows_nul) = (self.offset + nul as u64 + 1, true);
            }
            self.text.extend(&part[..part.len().min(MAX_LINE - self.text.len())]);
            self.last_byte = part.trim_ascii_end().last().copied().unwrap_or(self.last_byte);
            self.has_newline = newline.is_some();
            self.offset += consumed as u64;
            self.reader.consume(consumed);
        }
        Ok(self.offset > start)
    }

    pub fn length(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn is_long(&self) -> bool {
        self.length() > MAX_LINE as u64
    }

    /// Whether the line holds JSON, and was not torn.
    pub fn is_json(&self) -> bool {
        if self.is_long() {
            return self.text.starts_with(b"{") && self.last_byte == b'}';
        }
        let mut values = serde_json::Deserializer::from_slice(&self.text).into_iter::<IgnoredAny>();
        values.next().is_some_and(|value| value.is_ok())
    }

    /// Metadata is never too long to parse, so a line that is counts as a turn.
    pub fn is_turn(&self, is_turn: IsTurn) -> bool {
        if self.is_long() { self.is_json() } else { is_turn(&self.text) }
    }

    /// Identifies the line, whether it ends in LF or CRLF.
    pub fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.text.trim_ascii_end(), self.length() - self.text.len() as u64).hash(&mut hasher);
        hasher.finish()
    }

    /// Writes the whole line, and a newline.
    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        const CHUNK: u64 = 1 << 20;
        out.write_all(&self.text)?;
        let rest = self.range.start + self.text.len() as u64..self.range.end;
        for offset in rest.step_by(CHUNK as usize) {
            let mut chunk = vec![0; CHUNK.min(self.range.end - offset) as usize];
            self.reader.get_ref().read_exact_at(&mut chunk, offset)?;
            out.write_all(&chunk)?;
        }
        out.write_all(b"\n")
    }
}
