//! `closed.jsonl`: all closed sessions but the latest few, which the watcher never has to read.
//! Those that were parked when their terminal went count as closed here.
//!
//! A session is appended here before it leaves `records.json`, and taken out only after it is back
//! there. So it may be in both, where `records.json` counts, and is never in neither.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::directory::Store;
use super::files;
use super::records_file::{FORMAT, has_plain_ids};
use crate::model::{Records, Session, SessionId, Workspace};

/// How many closed sessions stay in `records.json`.
const RECENT: usize = 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Line {
    version: u32,
    session: Session,
    /// Its workspace, if no session in `records.json` has that.
    workspace: Option<Workspace>,
}

/// What the file held when it was read.
#[derive(Default)]
pub(super) struct Closed {
    lines: HashMap<SessionId, Line>,
    /// Kept as they are, for a person to mend.
    damaged: Vec<u8>,
}

/// Whether `records` has closed sessions that belong in this file.
pub(super) fn has_older(records: &Records) -> bool {
    records.sessions.len() - records.open_count() > RECENT
}

/// Takes out of `records` the sessions that belong in this file.
pub(super) fn take_older(records: &mut Records) -> Vec<Line> {
    let closed = records.sessions.iter().filter(|session| session.is_set_aside());
    let closed = closed.sorted_by_key(|session| (Reverse(session.since()), &session.id));
    let older: HashSet<_> = closed.skip(RECENT).map(|session| session.id.clone()).collect();
    let older: Vec<_> = records.sessions.extract_if(.., |s| older.contains(&s.id)).collect();
    let in_use: HashSet<_> =
        records.sessions.iter().map(|session| &session.place.workspace).collect();
    let mut lines = Vec::new();
    for session in older {
        // A workspace whose tmux session is still open goes on being tracked.
        let is_its = |stored: &mut Workspace| {
            stored.id == session.place.workspace
                && !in_use.contains(&stored.id)
                && stored.session.is_none()
        };
        let workspace = records.workspaces.extract_if(.., is_its).next();
        lines.push(Line { version: FORMAT, session, workspace });
    }
    lines
}

impl Store {
    fn closed_path(&self) -> PathBuf {
        self.root.join("closed.jsonl")
    }

    /// Adds the sessions in the file to `records`, unless this store leaves them out.
    pub(super) fn read_closed(&self, records: &mut Records) -> Result<Closed> {
        let (path, mut closed) = (self.closed_path(), Closed::default());
        if !self.reads_closed {
            return Ok(closed);
        }
        let bytes = files::if_found(fs::read(&path))
            .with_context(|| format!("cannot read {}", path.display()))?
            .unwrap_or_default();
        for text in bytes.split(|&byte| byte == b'\n').filter(|text| !text.is_empty()) {
            match serde_json::from_slice::<Line>(text) {
                Ok(line) if has_plain_ids(&line.session) => {
                    closed.lines.insert(line.session.id.clone(), line);
                }
                _ => closed.damaged.extend([b"\n", text].concat()),
            }
        }
        if !closed.damaged.is_empty() {
            let shown = path.display();
            log::warn!("{shown} has a damaged line, which is left out; mend it or delete it");
        }
        let present: HashSet<_> =
            records.sessions.iter().map(|session| session.id.clone()).collect();
        let mut lines: Vec<_> =
            closed.lines.values().filter(|line| !present.contains(&line.session.id)).collect();
        lines.sort_by_key(|line| (line.session.created, &line.session.id));
        records.sessions.extend(lines.iter().map(|line| line.session.clone()));
        if !lines.is_empty() {
            records.workspaces.extend(lines.iter().filter_map(|line| line.workspace.clone()));
            records.workspaces.sort_by(|a, b| a.id.cmp(&b.id));
            records.workspaces.dedup_by(|later, earlier| later.id == earlier.id);
        }
        Ok(closed)
    }

    /// Appends those of `lines` that are new or have changed. The caller holds the records' lock.
    pub(super) fn append_closed(&self, before: &Closed, lines: &[Line]) -> io::Result<()> {
        let is_new = |line: &&Line| before.lines.get(&line.session.id) != Some(line);
        let new = files::json_lines(lines.iter().filter(is_new))?;
        if new.is_empty() {
            return Ok(());
        }
        let mut file = files::private().append(true).create(true).open(self.closed_path())?;
        file.write_all(&new)?;
        file.sync_data()?;
        files::sync_parent(&self.closed_path())
    }

    /// Writes the file anew if it has a session that is not among `lines` any more.
    pub(super) fn prune_closed(&self, before: &mut Closed, lines: Vec<Line>) -> io::Result<()> {
        let lines: HashMap<_, _> =
            lines.into_iter().map(|line| (line.session.id.clone(), line)).collect();
        if before.lines.iter().any(|(id, old)| lines.get(id) != Some(old)) {
            let mut text = files::json_lines(lines.values())?;
            text.extend(&before.damaged);
            files::replace(&self.closed_path(), &text)?;
        }
        if self.reads_closed {
            before.lines = lines;
        }
        Ok(())
    }
}
