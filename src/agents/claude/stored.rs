//! All the conversations in a home, whether okaeri knows them or not.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::registry::{self, Entry};
use super::worker::Job;
use super::{arguments, history, transcript};
use crate::agents::adapter::{Interrupted, StoredConversation};
use crate::agents::command_line::is_uuid;
use crate::agents::files;
use crate::model::{Conversation, OsText};
use crate::store::files::naming;

/// A conversation that was last written longer ago than this does not count as interrupted.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);

fn list(directory: &Path) -> io::Result<Vec<PathBuf>> {
    files::list(directory).map_err(naming(directory))
}

pub fn conversations(home: &Path) -> io::Result<Vec<StoredConversation>> {
    let mut found = Vec::new();
    for project in list(&home.join("projects"))? {
        for transcript in list(&project)? {
            let id = files::name(&transcript).strip_suffix(".jsonl").filter(|id| is_uuid(id));
            let Some(id) = id else { continue };
            found.push(StoredConversation { id: id.into(), transcript });
        }
    }
    Ok(found)
}

/// The directory that a conversation belongs to. A message has the directory of the shell tool,
/// which may have gone below it.
pub fn directory_of(path: &Path) -> Option<OsText> {
    let cwd = PathBuf::from(transcript::last_message(path)?.cwd?);
    let is_project =
        |above: &OsText| path.parent().is_some_and(|at| at.ends_with(transcript::project(above)));
    cwd.ancestors().map(OsText::new).find(is_project).or_else(|| Some(OsText::new(&cwd)))
}

/// The conversations that were open in a terminal, and ended without `/exit`.
pub fn interrupted(home: &Path) -> io::Result<Vec<Interrupted>> {
    let entries: Vec<_> = registry::entries(home).collect();
    let (alive, dead): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| entry.process().is_some());
    let open: HashSet<_> = alive.iter().map(|entry| entry.session_id.as_str()).collect();
    let (mut crashed, mut children) = (HashMap::new(), HashSet::new());
    for &entry in dead.iter().filter(|entry| entry.is_interactive()) {
        if entries.iter().any(|other| entry.is_child_of(other)) {
            children.insert(entry.session_id.as_str());
        } else {
            crashed.insert(conversation_of(home, entry), entry);
        }
    }
    let since = Timestamp::now() - MAX_AGE;
    let left = history::left_on_purpose(home, since);

    let mut found = Vec::new();
    for StoredConversation { id, transcript: path } in conversations(home)? {
        let Some(modified) = files::modified(&path) else { continue };
        let entry = crashed.get(&*id).copied();
        let is_over = || modified < since || left.contains(&*id) || has_moved_on(home, &path);
        if open.contains(&*id) || children.contains(&*id) || (entry.is_none() && is_over()) {
            continue;
        }
        let Some(last) = transcript::last_message(&path) else { continue };
        let cwd = entry.and_then(|entry| entry.cwd.clone());
        let Some(cwd) = cwd.or_else(|| directory_of(&path)) else { continue };
        if entry.is_some() || last.entrypoint.is_none_or(|entrypoint| entrypoint == "cli") {
            found.push(Interrupted {
                conversation: Conversation::at(&id, Some(&path)),
                cwd,
                title: transcript::title(&path, None),
                ended: entry.and_then(|entry| last_sign_of_boot(entry, &dead)).unwrap_or(modified),
                cautious_args: arguments::cautious(None),
            });
        }
    }
    Ok(found)
}

fn conversation_of(home: &Path, entry: &Entry) -> String {
    let cwd = entry.cwd.clone().unwrap_or_default();
    let job = entry.parked_job_id.as_ref().map(|job| Job::read(home, job));
    job.and_then(|job| job.conversation(&cwd, None)).unwrap_or(entry.session_id.clone())
}

/// Whether the conversation went on in a worker's transcript.
fn has_moved_on(home: &Path, path: &Path) -> bool {
    let mut closing = transcript::closing_lines(path).into_iter();
    let next = closing.find_map(|line| line.continued_in_session_id).filter(|id| is_uuid(id));
    let cwd = || directory_of(path).unwrap_or_default();
    next.is_some_and(|id| transcript::locate(home, &cwd(), &Conversation::new(&id)).exists())
}

/// A power cut leaves no time behind, so all that it ended get that of the last change among them.
fn last_sign_of_boot(entry: &Entry, dead: &[&Entry]) -> Option<Timestamp> {
    let together = dead.iter().filter(|other| entry.shares_boot_with(other));
    let last = together.filter_map(|other| other.status_updated_at.max(other.started_at)).max()?;
    Timestamp::from_millisecond(last).ok()
}
