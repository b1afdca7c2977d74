//! One transcript from several versions of it. Only a hash of each line is held in memory.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::IsTurn;

fn hash(line: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    line.hash(&mut hasher);
    hasher.finish()
}

/// Gives each line that holds anything but damage, with a newline.
fn for_each_line(path: &Path, mut visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        let mut line = line?;
        // A power cut leaves NULs where a write was lost, and the next line follows them.
        let start = line.iter().rposition(|&byte| byte == 0).map_or(0, |last| last + 1);
        line.push(b'\n');
        if serde_json::Deserializer::from_slice(&line[start..])
            .into_iter::<IgnoredAny>()
            .next()
            .is_some_and(|value| value.is_ok())
        {
            visit(&line[start..])?;
        }
    }
    Ok(())
}

/// Of each part, gives what follows the start that it shares with an earlier one. No turn is given
/// twice; metadata may be, since the last line of each kind is the one in force.
pub fn join(
    parts: &[PathBuf],
    is_turn: IsTurn,
    mut emit: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut versions: Vec<Vec<u64>> = Vec::new();
    let mut joined = Vec::new();
    let mut given = HashSet::new();
    for part in parts {
        let so_far = joined.clone();
        let mut alike: Vec<_> = versions.iter().chain([&so_far]).collect();
        let mut version = Vec::new();
        for_each_line(part, |line| {
            let hash = hash(line);
            alike.retain(|earlier| earlier.get(version.len()) == Some(&hash));
            version.push(hash);
            if alike.is_empty() && (given.insert(hash) || !is_turn(line)) {
                joined.push(hash);
                emit(line)?;
            }
            Ok(())
        })?;
        versions.push(version);
    }
    Ok(())
}

/// The turns that joining these would give, as hashes.
pub fn turns(parts: &[PathBuf], is_turn: IsTurn) -> io::Result<Vec<u64>> {
    let mut turns = Vec::new();
    join(parts, is_turn, |line| {
        turns.extend(is_turn(line).then(|| hash(line)));
        Ok(())
    })?;
    Ok(turns)
}

/// The turns that an agent would find in a file: not one that shares its line with NULs.
pub fn readable_turns(path: &Path, is_turn: IsTurn) -> io::Result<Vec<u64>> {
    let (mut turns, mut seen) = (Vec::new(), HashSet::new());
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        let mut line = line?;
        line.push(b'\n');
        let is_readable = !line.contains(&0) && is_turn(&line);
        turns.extend(Some(hash(&line)).filter(|hash| is_readable && seen.insert(*hash)));
    }
    Ok(turns)
}
