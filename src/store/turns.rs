//! `turns.jsonl`: what turns have changed since `records.json` was written.
//!
//! The watcher appends a line for a turn, so that what it writes does not grow with the number of
//! sessions. The next write of `records.json` takes the lines in. They hold nothing that a restore
//! needs, and they count only beside the very `records.json` that they were written for.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::directory::Store;
use super::files;
use crate::model::{Records, Session, SessionId, TurnState};

#[derive(Serialize, Deserialize)]
struct Line {
    /// When `records.json` was saved, and its length, which an edit by hand is likely to change.
    base: (Timestamp, u64),
    id: SessionId,
    state: TurnState,
}

/// Tells one state of the stored records from another, without reading them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecordsVersion {
    records_file: Option<(u64, i64, i64)>,
    records_bytes: u64,
    turns_bytes: u64,
}

/// The text of `turns.jsonl`. It is read before `records.json`, which can then only be newer.
pub(super) struct Turns {
    records_bytes: u64,
    text: Vec<u8>,
}

impl Store {
    pub fn records_path(&self) -> PathBuf {
        self.root.join("records.json")
    }

    fn turns_path(&self) -> PathBuf {
        self.root.join("turns.jsonl")
    }

    pub fn version(&self) -> RecordsVersion {
        let records = fs::metadata(self.records_path()).ok();
        let stamp = |file: &Metadata| (file.ino(), file.mtime(), file.mtime_nsec());
        RecordsVersion {
            records_file: records.as_ref().map(stamp),
            records_bytes: records.as_ref().map_or(0, Metadata::len),
            turns_bytes: fs::metadata(self.turns_path()).map_or(0, |file| file.len()),
        }
    }

    pub(super) fn read_turns(&self) -> Turns {
        let RecordsVersion { records_bytes, turns_bytes, .. } = self.version();
        // okaeri never lets it grow so long.
        if turns_bytes == 0 || turns_bytes > records_bytes {
            return Turns { records_bytes, text: Vec::new() };
        }
        Turns { records_bytes, text: fs::read(self.turns_path()).unwrap_or_default() }
    }

    /// Appends and syncs the turn state of these sessions, under the caller's lock. False if the
    /// file would outgrow `records.json`, which is then to be written instead.
    pub(super) fn append_turns(&self, saved: Timestamp, sessions: &[&Session]) -> io::Result<bool> {
        let RecordsVersion { records_bytes, turns_bytes, .. } = self.version();
        let lines = files::json_lines(sessions.iter().map(|session| Line {
            base: (saved, records_bytes),
            id: session.id.clone(),
            state: session.turn_state(),
        }))?;
        if turns_bytes + lines.len() as u64 > records_bytes {
            return Ok(false);
        }
        let path = self.turns_path();
        let mut file = files::private().append(true).create(true).open(&path)?;
        file.write_all(&lines)?;
        file.sync_data()?;
        if turns_bytes == 0 {
            files::sync_parent(&path)?;
        }
        Ok(true)
    }

    /// Removes the file. Lines that are left by a failure no longer count.
    pub(super) fn remove_turns(&self) {
        _ = fs::remove_file(self.turns_path());
    }
}

impl Turns {
    /// Applies the lines that were written for these records. False if there are none.
    pub(super) fn apply_to(&self, records: &mut Records) -> bool {
        let mut any = false;
        for text in self.text.split(|&byte| byte == b'\n') {
            if let Ok(line) = serde_json::from_slice::<Line>(text)
                && line.base == (records.saved, self.records_bytes)
                && let Some(session) = records.get_mut(&line.id)
            {
                session.set_turn_state(line.state);
                any = true;
            }
        }
        any
    }
}
