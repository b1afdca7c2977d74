//! Telling a file that was damaged or lost from one that was changed or deleted on purpose.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Seek};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::de::IgnoredAny;

use super::bytes::{self, Extent, Relation};
use crate::store::files;

/// A file that is still empty after this long is not in the middle of being written again.
const WRITE_TIME: Duration = Duration::from_secs(2);
/// An agent that replaces some files by others deletes the old ones within this time.
const CLEAN_UP_TIME: Duration = Duration::from_millis(250);

/// What is wrong with a transcript.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
pub enum Damage {
    #[display("its transcript was missing")]
    Missing,
    #[display("its transcript held no turns")]
    NoTurns,
    #[display("its transcript was cut short")]
    CutShort,
    /// It was deleted, and then written again.
    #[display("its transcript had lost its earlier turns")]
    LaterTurnsOnly,
    /// It is a file that is not JSON lines, or a directory, and a part of it is torn or gone.
    #[display("its transcript was damaged")]
    Incomplete,
}

/// What some files are to their conversation, which decides what it means when one is gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The conversation itself.
    Transcript,
    /// Side files of which the agent deletes none on purpose.
    Side,
    /// Side files that it may delete. Its sweep, if it has one, takes those older than `retention`.
    DeletableSide { retention: Option<Duration> },
}

/// Whether a file is one that grows by whole lines.
pub fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

/// Whether a file marks a conversation as open, so that putting it back would do harm.
pub fn is_lock(path: &Path, role: Role) -> bool {
    role == Role::Transcript && path.extension().is_some_and(|extension| extension == "lock")
}

/// How much of a file must match its copy for it to be taken for the same file.
pub fn extent_to_compare(path: &Path) -> Extent {
    if is_log(path) { Extent::Ends } else { Extent::All }
}

/// Whether a file differs from its copy in a way that an accident explains better than a purpose.
/// `is_open` says that an agent has the conversation open, so there has been no power cut since.
pub fn is_damaged(path: &Path, copy: &File, role: Role, is_open: bool) -> io::Result<bool> {
    let file = File::open(path)?;
    let (now, then) = (file.metadata()?, copy.metadata()?);
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    let was_written_since = now.modified()? > then.modified()?;
    if now.len() == 0 {
        let has_stayed_empty = now.modified()?.elapsed().is_ok_and(|age| age > WRITE_TIME);
        // An old journal must not be put beside a database that has gone on without it.
        let is_binary = bytes::has_nul(copy, then.len(), Extent::Ends)?;
        let is_emptied = is_binary || (is_open && has_stayed_empty && !is_json);
        return Ok(then.len() > 0 && !(was_written_since && is_emptied));
    }
    // Side files may be many and large, and a lost write is nearly always the last one.
    let extent = if role == Role::Transcript { Extent::All } else { Extent::Ends };
    if bytes::has_nul(&file, now.len(), extent)? && !bytes::has_nul(copy, then.len(), Extent::All)?
    {
        return Ok(true);
    }
    if files::look_alike(&now, &then) {
        return Ok(false);
    }
    if is_json && !parses(&file)? && parses(copy)? {
        return Ok(true);
    }
    if bytes::relation(&file, copy, extent_to_compare(path))? != Relation::FallsShort {
        return Ok(false);
    }
    let may_be_shortened = match role {
        Role::Transcript => bytes::ends_with_newline(&file)? && (is_open || !is_log(path)),
        Role::Side | Role::DeletableSide { .. } => !is_log(path),
    };
    Ok(!(was_written_since && may_be_shortened))
}

fn parses(mut file: &File) -> io::Result<bool> {
    file.rewind()?;
    Ok(serde_json::from_reader::<_, IgnoredAny>(BufReader::new(file)).is_ok())
}

/// What is known of the agent at the time when a file is found to be gone.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// It has the conversation open, and not all the files are gone.
    pub is_open: bool,
    /// When it last wrote something that the copy did not have.
    pub last_change: Option<SystemTime>,
}

/// Whether a file that is gone from below `root` was deleted on purpose.
pub fn was_deleted(
    path: &Path,
    root: &Path,
    copy: &Metadata,
    role: Role,
    activity: Activity,
) -> io::Result<bool> {
    // Nobody deletes all of it on purpose, and then asks for a resume.
    let Some(gone_at) = time_of_directory(path, root)? else { return Ok(false) };
    Ok(match (role, activity.last_change) {
        (Role::Side, _) => false,
        // A directory older than its file has lost that in a power cut.
        (Role::DeletableSide { retention }, _) => {
            let age = gone_at.duration_since(copy.modified()?);
            age.is_ok_and(|age| retention.is_none_or(|retention| age < retention))
        }
        (Role::Transcript, Some(change)) => activity.is_open || gone_at <= change + CLEAN_UP_TIME,
        (Role::Transcript, None) => activity.is_open && !is_log(path),
    })
}

/// The time of the nearest directory above a path, which a deletion sets.
fn time_of_directory(path: &Path, root: &Path) -> io::Result<Option<SystemTime>> {
    for directory in path.ancestors().skip(1).take_while(|above| above.starts_with(root)) {
        if files::exists(directory)? {
            return fs::metadata(directory)?.modified().map(Some);
        }
    }
    Ok(None)
}
