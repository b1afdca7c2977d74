//! One transcript from several versions of it. Only a hash of each line is held in memory.

use std::collections::HashSet;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::lines::{IsTurn, Lines};

/// The most lines that the versions of one transcript may have together.
const MAX_LINES: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq)]
struct Line {
    hash: u64,
    is_turn: bool,
}

/// What one version of a transcript holds.
#[derive(Default)]
pub struct Version {
    path: PathBuf,
    /// Those that are JSON.
    lines: Vec<Line>,
    /// The places in `lines` of those that an agent cannot read, since they follow NULs.
    after_nul: Vec<usize>,
    /// Whether there are NULs before the last newline.
    has_hole: bool,
    /// The length of the torn lines before the last newline.
    torn_bytes: u64,
    /// The `type` of the first line.
    first_type: Option<String>,
}

impl Version {
    /// Reads each of these files.
    pub fn read_all(paths: &[PathBuf], is_turn: IsTurn) -> io::Result<Vec<Self>> {
        let mut lines_left = MAX_LINES;
        paths.iter().map(|path| Self::read(path, is_turn, &mut lines_left)).collect()
    }

    fn read(path: &Path, is_turn: IsTurn, lines_left: &mut usize) -> io::Result<Self> {
        #[derive(Deserialize)]
        struct Typed {
            r#type: String,
        }
        let mut version = Self { path: path.to_owned(), ..Self::default() };
        let mut line = Lines::open(path)?;
        while line.advance()? {
            *lines_left = lines_left.checked_sub(1).ok_or_else(|| {
                let message = "its transcript is over the limit of 2,000,000 lines";
                io::Error::new(ErrorKind::FileTooLarge, message)
            })?;
            version.has_hole |= line.follows_nul && line.has_newline;
            if !line.is_json() {
                version.torn_bytes += if line.has_newline { line.length() } else { 0 };
                continue;
            }
            if version.lines.is_empty() {
                let typed = serde_json::from_slice::<Typed>(&line.text);
                version.first_type = typed.ok().map(|typed| typed.r#type);
            }
            if line.follows_nul {
                version.after_nul.push(version.lines.len());
            }
            version.lines.push(Line { hash: line.hash(), is_turn: line.is_turn(is_turn) });
        }
        Ok(version)
    }

    /// The turns that an agent would find in it, each once.
    pub fn readable_turns(&self) -> Vec<u64> {
        let is_readable = |place: &usize| self.after_nul.binary_search(place).is_err();
        let places = self.lines.iter().positions(|line| line.is_turn).filter(is_readable);
        places.map(|place| self.lines[place].hash).unique().collect()
    }

    /// Whether this version was made from an older one on purpose, and so replaces it.
    pub fn replaces(&self, older: &Self, may_be_rewritten: bool) -> bool {
        let is_damaged = self.has_hole || self.torn_bytes > older.torn_bytes;
        if is_damaged || older.lines.starts_with(&self.lines) {
            return false;
        }
        // A file that was deleted and then appended to has lost its opening line.
        if may_be_rewritten && self.first_type == older.first_type {
            return true;
        }
        // No accident changes or removes a turn in the middle, and leaves the last one.
        let (new, old) = (self.readable_turns(), older.readable_turns());
        let shared = new.iter().zip(&old).take_while(|(new, old)| new == old).count();
        let last = new.iter().position(|turn| Some(turn) == old.last());
        last.is_some_and(|last| last >= shared && (shared > 0 || last + 1 == old.len()))
    }
}

/// The lines to take from each of several versions.
pub struct Joined {
    parts: Vec<(PathBuf, Vec<bool>)>,
    /// The hashes of the turns among them.
    pub turns: Vec<u64>,
}

/// Takes of each version what follows the start that it shares with an earlier one, and nothing of
/// a version that a later one replaces. No turn is taken twice; metadata may be, since the last
/// line of each kind is the one in force.
pub fn join(versions: &[Version], may_be_rewritten: bool) -> Joined {
    let mut joined = Joined { parts: Vec::new(), turns: Vec::new() };
    let mut earlier: Vec<&[Line]> = Vec::new();
    let (mut so_far, mut taken_turns) = (Vec::new(), HashSet::new());
    for (number, version) in versions.iter().enumerate() {
        if versions[number + 1..].iter().any(|later| later.replaces(version, may_be_rewritten)) {
            continue;
        }
        let shared_with =
            |other: &[Line]| other.iter().zip(&version.lines).take_while(|(a, b)| a == b).count();
        let shared = earlier.iter().copied().chain([&so_far[..]]).map(shared_with).max();
        let mut taken = vec![false; version.lines.len()];
        for (place, line) in version.lines.iter().enumerate().skip(shared.unwrap_or(0)) {
            if line.is_turn {
                if !taken_turns.insert(line.hash) {
                    continue;
                }
                joined.turns.push(line.hash);
            }
            taken[place] = true;
            so_far.push(*line);
        }
        earlier.push(&version.lines);
        joined.parts.push((version.path.clone(), taken));
    }
    joined
}

impl Joined {
    /// The versions of which a line was taken.
    pub fn paths(self) -> Vec<PathBuf> {
        let used = self.parts.into_iter().filter(|(_, taken)| taken.contains(&true));
        used.map(|(path, _)| path).collect()
    }

    /// Reads the versions again, and writes the lines that were taken.
    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        for (path, taken) in &self.parts {
            let (mut line, mut taken) = (Lines::open(path)?, taken.iter());
            while line.advance()? {
                if line.is_json() && taken.next() == Some(&true) {
                    line.write_to(&mut out)?;
                }
            }
        }
        out.flush()
    }
}
