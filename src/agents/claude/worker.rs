//! Background workers. ← hands a pane's conversation to one, under a new id, and from then on the
//! pane's own process only shows it.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::Deserialize;

use super::registry::{self, Entry};
use super::{arguments, transcript};
use crate::agents::description::Description;
use crate::agents::files;
use crate::host::Process;
use crate::model::{Conversation, Difference, OsText, Outside, ProblemKind, Session, is_valid_id};

/// `jobs/<job>/state.json`, which outlives the job's worker.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct JobFile {
    resume_session_id: Option<String>,
    moved_from_session_id: Option<String>,
    respawn_flags: Vec<OsText>,
    provider_env: BTreeMap<String, String>,
}

pub struct Job<'a> {
    /// The entry of its latest worker, which may be dead.
    pub worker: Option<Entry>,
    home: &'a Path,
    id: String,
    state: JobFile,
}

fn state(home: &Path, job: &str) -> JobFile {
    if !is_valid_id(job) {
        return JobFile::default();
    }
    files::json(&home.join("jobs").join(job).join("state.json")).unwrap_or_default()
}

impl<'a> Job<'a> {
    pub fn read(home: &'a Path, id: &str) -> Self {
        let workers = registry::entries(home).filter(|entry| entry.job_id.as_deref() == Some(id));
        let worker = workers.max_by_key(|entry| entry.started_at);
        Self { worker, home, id: id.into(), state: state(home, id) }
    }

    /// The job's conversation, once that can be resumed. Until the worker's first prompt it has no
    /// transcript, and all of its history is in the conversation that it was moved from.
    pub fn conversation(&self, cwd: &OsText, session: Option<&Session>) -> Option<String> {
        let id = (self.worker.as_ref().map(|worker| worker.session_id.clone()))
            .or_else(|| self.state.resume_session_id.clone().filter(|id| is_valid_id(id)))
            .or_else(|| transcript::only_id_starting_with(self.home, &self.id))?;
        let is_on_record = session.is_some_and(|session| session.conversation.is(&id));
        let is_written =
            || transcript::has_turns(&transcript::locate(self.home, cwd, &Conversation::new(&id)));
        (is_on_record || is_written()).then_some(id)
    }

    /// The conversation that was moved to it.
    pub fn moved_from(&self) -> Option<&str> {
        self.state.moved_from_session_id.as_deref().filter(|id| is_valid_id(id))
    }

    /// The worker's permission mode, which it writes down at each change.
    pub fn mode(&self, description: &Description) -> Option<String> {
        arguments::mode_in(&description.options.parse(&self.state.respawn_flags)).map(str::to_owned)
    }
}

/// The live workers that no other process has handed its conversation to and still shows, or did
/// when it crashed. Each comes with its flags.
pub fn jobs(home: &Path) -> Vec<(u32, Vec<OsText>)> {
    if !home.join("jobs").exists() {
        return Vec::new();
    }
    let entries: Vec<_> = registry::entries(home).collect();
    let describe = |worker: &Entry| {
        let job = worker.job_id.as_ref().filter(|_| worker.is_worker())?;
        let is_shown = entries.iter().any(|entry| entry.parked_job_id.as_ref() == Some(job));
        Some((worker.process().filter(|_| !is_shown)?.pid, state(home, job).respawn_flags))
    };
    entries.iter().filter_map(describe).collect()
}

/// Names the variables that chose a background job's provider, if a launch would not set them so.
pub fn provider_difference(home: &Path, session: &Session) -> Option<Difference> {
    let job =
        session.conversation.id().filter(|_| session.outside() == Some(&Outside::Background))?;
    let (mut had, launch) = (state(home, job.get(..8)?).provider_env, &session.launch);
    had.retain(|name, value| {
        let is_hashed = launch.variables.hashes.contains_key(name);
        let has = launch.env.get(name).map_or(is_hashed, |own| **own == **value);
        !has && !name.starts_with("CLAUDE_BG_")
    });
    let names = Vec::from_iter(had.into_keys()).join(", ");
    let what = format!("its background job had {names}, which a new pane does not have");
    (!names.is_empty()).then(|| {
        Difference::stopping(ProblemKind::Credential, what, "export that in your shell's profile")
    })
}

/// Whether a live process in a pane has handed its conversation to this worker.
pub fn has_pane(worker: &Entry, entries: &[Entry]) -> bool {
    let is_its_pane =
        |entry: &Entry| entry.parked_job_id == worker.job_id && entry.process().is_some();
    worker.job_id.is_some() && entries.iter().any(is_its_pane)
}

/// Whether a worker has lost the pane that it came from, and has nothing to do.
pub fn is_abandoned(home: &Path, worker: &Entry, entries: &[Entry]) -> bool {
    let Some(job) = &worker.job_id else { return false };
    // The entry of a pane's process stays if that crashed, which its worker may not notice.
    let pane_crashed = entries.iter().any(|entry| entry.parked_job_id.as_ref() == Some(job));
    let is_left_alone = || worker.unwatched && state(home, job).moved_from_session_id.is_some();
    worker.status.as_deref() == Some("idle")
        && !has_pane(worker, entries)
        && (pane_crashed || is_left_alone())
}

/// Ends the worker that a crash of the pane's process has left behind. Claude Code would refuse to
/// resume a conversation that a worker has open.
pub fn end_abandoned(home: &Path, session: &Session, conversation_id: &str) -> io::Result<()> {
    let own = session.run.as_ref().and_then(|run| run.worker.as_ref());
    if !home.join("jobs").exists() {
        return Ok(());
    }
    let entries: Vec<_> = registry::entries(home).collect();
    for entry in entries.iter().filter(|entry| entry.is_worker()) {
        let Some(process) = entry.process().map(|process| process.id()) else { continue };
        let should_end = if entry.session_id == conversation_id {
            is_abandoned(home, entry, &entries)
        } else {
            // It was never prompted, or the session would have moved on to its conversation.
            own == Some(&process) && entry.prompted_at.is_none() && !has_pane(entry, &entries)
        };
        if should_end {
            Process::end(&[process]).map_err(io::Error::other)?;
        }
    }
    Ok(())
}
