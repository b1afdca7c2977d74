//! From a registry entry to what okaeri wants to know.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::registry::{self, Entry, Lookup};
use super::{arguments, history, transcript};
use crate::agents::probe::Probe;
use crate::model::{Activity, Conversation, ConversationState, Doubt, OsText, Report, Session};

/// A process that has not registered by this age is not merely starting.
const START_UP: Duration = Duration::from_secs(20);

pub fn report(probe: &Probe) -> Report {
    let home = probe.home();
    let age = probe.process.age();
    let problem = match registry::of(&home, probe.process) {
        Lookup::Found(entry) if entry.status.is_some() => {
            return from_entry(&home, &entry, probe.session);
        }
        Lookup::Unreadable(problem) => Some(problem),
        // The file is empty for a moment when it is made.
        Lookup::Empty(problem) if age > START_UP / 4 => Some(problem),
        Lookup::Found(_) | Lookup::Empty(_) | Lookup::Absent => None,
    };
    if let Some(session) = probe.session {
        if let Some(problem) = problem.filter(|_| session.live_run().is_some_and(|run| run.ready)) {
            log::warn!("{problem}; {} keeps the conversation on record", session.name);
        }
        return Report::default();
    }

    let args = probe.args();
    let requested = probe.description.conversation_in(args);
    let at_dialog =
        || (probe.screen)().is_some_and(|screen| probe.description.dialog_in(&screen).is_some());

    if problem.is_some() || (age > START_UP && !at_dialog()) {
        let doubt = Doubt {
            why: problem.unwrap_or_else(|| {
                format!("it has no entry in {}", registry::directory(&home).display())
            }),
            remedy: "quit it and start it again with `claude --resume`".into(),
            candidates: requested.into_iter().map(Into::into).collect(),
        };
        return Report { conversation: ConversationState::Ambiguous(doubt), ..Report::default() };
    }
    if !arguments::opens_a_conversation(probe.description, args) {
        return Report { conversation: ConversationState::NoneYet, ..Report::default() };
    }
    probe.not_ready(requested.as_deref())
}

/// What the entry says by itself.
pub fn brief(entry: &Entry) -> Report {
    let time = |ms: Option<i64>| Timestamp::from_millisecond(ms?).ok();
    let activity = match (entry.status.as_deref(), entry.waiting_for.as_deref()) {
        (None, _) => None,
        (Some("idle"), _) => Some(Activity::Idle),
        (Some("shell"), _) => Some(Activity::Background),
        (Some("waiting"), Some("dialog open")) => Some(Activity::Dialog),
        (Some("waiting"), _) => Some(Activity::Asking),
        (Some(_), _) => Some(Activity::Busy),
    };
    // Older versions have no `promptedAt`, but the status changes only when something is done.
    let settled_at = entry.started_at.map(|started| started + 10_000);
    let used = entry.prompted_at.is_some()
        || activity.is_some_and(Activity::is_working)
        || (!writes_prompted_at(entry) && entry.status_updated_at > settled_at);
    Report {
        conversation: ConversationState::Known(Conversation::new(&entry.session_id)),
        ready: activity.is_some(),
        activity,
        cwd: entry.cwd.as_deref().map(OsText::from),
        title: entry.name.clone().filter(|_| entry.name_source.as_deref() == Some("user")),
        version: entry.version.clone(),
        link: entry.link(),
        used,
        last_used: time(entry.status_updated_at).filter(|_| used),
        started: time(entry.started_at),
        ..Report::default()
    }
}

fn writes_prompted_at(entry: &Entry) -> bool {
    let numbers = entry.version.iter().flat_map(|version| version.split('.'));
    numbers.map_while(|number| number.parse::<u32>().ok()).ge([2, 1, 358])
}

/// Adds what the transcript and the history say, as far as the record does not have it already.
pub fn from_entry(home: &Path, entry: &Entry, session: Option<&Session>) -> Report {
    let mut report = brief(entry);
    if !report.ready {
        return Report::default();
    }
    let id = match &entry.parked_job_id {
        None => entry.session_id.clone(),
        Some(job) => match background_conversation(home, job, session) {
            Some(id) => id,
            None => {
                return Report { conversation: ConversationState::Unseen, ..report };
            }
        },
    };
    let session = session.filter(|session| session.conversation.is(&id));
    let mut conversation = session
        .and_then(|r| r.conversation.get().cloned())
        .unwrap_or_else(|| Conversation::new(&id));

    let cwd = report.cwd.clone().unwrap_or_default();
    let unchanged = session.is_some_and(|session| {
        session.cwd == cwd
            && report.last_used.is_none_or(|used| used == session.last_used)
            && session.live_run().is_some_and(|run| run.ready)
            && (session.conversation.is_unprompted() || session.title.is_some())
            && writes_prompted_at(entry)
    });
    let is_unprompted;
    if unchanged {
        is_unprompted =
            session.is_some_and(|session| session.conversation.is_unprompted()) && !report.used;
    } else {
        let path = transcript::locate(home, &cwd, &conversation);
        let tail = transcript::tail(&path);
        report.title = report.title.or(tail.title);
        report.logged_out = tail.logged_out && report.used;
        is_unprompted = session.is_none_or(|session| session.conversation.is_unprompted())
            && !report.used
            && !transcript::shows_prompt(&path)
            && (session.is_some() || !history::shows_prompt(home, &conversation.id));
        if path.exists() {
            conversation.transcript = Some(OsText::new(path));
        }
    }
    report.conversation = ConversationState::identified(conversation, is_unprompted);
    report
}

/// A conversation sent to the background goes on under a new id, which starts with the job's.
fn background_conversation(home: &Path, job: &str, session: Option<&Session>) -> Option<String> {
    let known =
        session.and_then(|session| session.conversation.id()).filter(|id| id.starts_with(job));
    let worker = || registry::entries(home).find(|entry| entry.job_id.as_deref() == Some(job));
    (known.map(ToString::to_string))
        .or_else(|| Some(worker()?.session_id))
        .or_else(|| transcript::only_id_starting_with(home, job))
}
