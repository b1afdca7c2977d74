//! Goes through a file of JSON lines as grep does, in a buffer of bounded size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memchr::{memchr, memrchr};

use super::query::Query;
use crate::store::files;

/// Small enough to stay in the processor's cache.
const CHUNK: usize = 128 << 10;
/// A longer line is an image or a tool's output, and is skipped.
const MAX_LINE: usize = 16 << 20;

/// Gives `check` each line that may match, and returns the first value that it gives back.
/// `buffer` is only there to be used again.
pub fn find_line<T>(
    path: &Path,
    query: &Query,
    buffer: &mut Vec<u8>,
    mut check: impl FnMut(&[u8]) -> Option<T>,
) -> io::Result<Option<T>> {
    let Some(mut file) = files::if_found(File::open(path))? else { return Ok(None) };
    // The buffer starts with this much of a line that has no end yet.
    let mut carried = 0;
    let mut is_skipping = false;
    loop {
        if carried > MAX_LINE {
            (carried, is_skipping) = (0, true);
        }
        if buffer.len() < carried + CHUNK {
            buffer.resize(carried + CHUNK, 0);
        }
        let filled = match file.read(&mut buffer[carried..carried + CHUNK])? {
            0 if is_skipping => return Ok(None),
            0 => return Ok(query.likely_lines(&buffer[..carried]).find_map(check)),
            read => carried + read,
        };
        let Some(last) = memrchr(b'\n', &buffer[carried..filled]) else {
            carried = filled;
            continue;
        };
        let mut lines = &buffer[..carried + last + 1];
        let end = lines.len();
        if std::mem::take(&mut is_skipping) {
            lines = &lines[memchr(b'\n', lines).map_or(end, |newline| newline + 1)..];
        }
        if let Some(found) = query.likely_lines(lines).find_map(&mut check) {
            return Ok(Some(found));
        }
        buffer.copy_within(end..filled, 0);
        carried = filled - end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_lines_are_found_across_chunks_and_after_one_that_is_too_long() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines = [
            format!("{}needle", "a".repeat(CHUNK - 3)),
            "nothing".into(),
            format!("needle{}needle", "b".repeat(MAX_LINE + 2 * CHUNK)),
            format!("{0}NEEDLE{0}", "c".repeat(CHUNK)),
            "needle, with no newline".into(),
        ];
        std::fs::write(&file, lines.join("\n")).unwrap();
        let (query, mut buffer) = (Query::new(&["needle".into()]).unwrap(), Vec::new());
        let mut lengths = Vec::new();
        let note = |line: &[u8]| -> Option<()> {
            lengths.push(line.len());
            None
        };
        find_line(file.path(), &query, &mut buffer, note).unwrap();
        assert_eq!(lengths, [0, 3, 4].map(|index| lines[index].len()));
        assert!(buffer.len() <= MAX_LINE + CHUNK);
    }
}
