//! What a changed path says about which session.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::context::Context;
use crate::model::{ProcessId, SessionId};
use crate::sync::snapshot::Snapshot;
use crate::{copies, scan};

/// What the paths that have changed call for.
#[derive(Default)]
pub struct FileChanges {
    /// The paths to copy, by session.
    pub to_copy: HashMap<SessionId, BTreeSet<PathBuf>>,
    /// The sessions whose agent may have something new to report.
    pub to_read: BTreeSet<SessionId>,
    /// A file has changed that no known agent is sure to have written.
    pub may_have_new_agent: bool,
}

/// The agents' paths that are watched, as of one scan.
#[derive(Default)]
pub struct AgentPaths {
    /// The transcripts and the directories of side files.
    conversations: HashMap<PathBuf, Vec<SessionId>>,
    reports: HashMap<PathBuf, Vec<SessionId>>,
    by_pid: HashMap<u32, SessionId>,
}

impl AgentPaths {
    pub fn new(context: &Context, Snapshot { records, scan, .. }: &Snapshot) -> Self {
        let mut paths =
            Self { reports: scan::report_paths(context, records, scan), ..Self::default() };
        for session in records.on(&context.machine) {
            let Some(run) = session.live_run() else { continue };
            for ProcessId { pid, .. } in run.processes() {
                paths.by_pid.insert(pid, session.id.clone());
            }
            for path in copies::paths_to_watch(session) {
                paths.conversations.entry(path).or_default().push(session.id.clone());
            }
        }
        paths
    }

    /// The paths of every conversation, with the directories below them.
    pub fn of_conversations(&self) -> Vec<PathBuf> {
        let below = self.conversations.keys().flat_map(|path| directories_below(path));
        self.conversations.keys().cloned().chain(below).collect()
    }

    /// The directories at and below a changed path that have to be watched too.
    pub fn directories_at(&self, path: &Path) -> Vec<PathBuf> {
        if self.conversation_of(path).is_none() || !path.is_dir() {
            return Vec::new();
        }
        directories_below(path).chain([path.to_owned()]).collect()
    }

    /// Adds what a change of `path` calls for. False if it is no agent's path.
    pub fn note(&self, path: &Path, changes: &mut FileChanges) -> bool {
        if let Some(ids) = self.conversation_of(path) {
            for id in ids {
                changes.to_copy.entry(id.clone()).or_default().insert(path.to_owned());
            }
            changes.to_read.extend(ids.iter().cloned());
            return true;
        }
        let lists: Vec<_> =
            path.ancestors().take(2).filter_map(|path| self.reports.get(path)).collect();
        let ids = || lists.iter().copied().flatten();
        let pid = path.file_prefix().and_then(|name| name.to_str()?.parse().ok());
        match pid.and_then(|pid| self.by_pid.get(&pid)) {
            Some(id) if ids().any(|listed| listed == id) => _ = changes.to_read.insert(id.clone()),
            _ => {
                changes.to_read.extend(ids().cloned());
                changes.may_have_new_agent |= !lists.is_empty();
            }
        }
        !lists.is_empty()
    }

    fn conversation_of(&self, path: &Path) -> Option<&Vec<SessionId>> {
        path.ancestors().find_map(|path| self.conversations.get(path))
    }
}

/// A directory that cannot be read cannot be watched either, and copying it reports that.
fn directories_below(path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(path).min_depth(1).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}
