//! Reading files of JSON lines that may be huge, damaged or growing.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

/// Every line, first to last, streamed. A file that cannot be read has none.
pub fn lines(path: &Path) -> impl Iterator<Item = Vec<u8>> + use<> {
    let file = File::open(path).into_iter();
    file.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok))
}

/// The lines within the last `limit` bytes, last first, read only as far as they are asked for.
pub fn lines_backwards(path: &Path, limit: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
    lines_before(path, u64::MAX, limit)
}

/// The same, as if the file ended at the offset `end`.
pub fn lines_before(path: &Path, end: u64, limit: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut file = File::open(path).ok();
    let length =
        file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |meta| meta.len().min(end));
    let floor = length.saturating_sub(limit);
    let mut position = length;
    let mut pending: Vec<u8> = Vec::new();
    let next = move || loop {
        if let Some(newline) = pending.iter().rposition(|&byte| byte == b'\n') {
            let line = pending.split_off(newline + 1);
            pending.pop();
            return Some(line);
        }
        if position == floor {
            // What is left is a whole line only at the start of the file.
            return (floor == 0 && !pending.is_empty()).then(|| std::mem::take(&mut pending));
        }
        let size = (position - floor).min(pending.len().max(16 << 10) as u64);
        position -= size;
        let mut chunk = vec![0; size as usize];
        let file = file.as_mut()?;
        file.seek(SeekFrom::Start(position)).ok()?;
        file.read_exact(&mut chunk).ok()?;
        chunk.append(&mut pending);
        pending = chunk;
    };
    std::iter::from_fn(next).filter(|line| !line.is_empty())
}

/// Whether a line holds some text: much cheaper than parsing it to find out that it does not.
pub fn mentions(line: &[u8], text: &str) -> bool {
    str::from_utf8(line).is_ok_and(|line| line.contains(text))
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
}
