//! From a registry entry to what okaeri wants to know.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::registry::{self, Entry, Lookup};
use super::{arguments, history, transcript};
use crate::agents::{Probe, command_line};
use crate::model::{Activity, Conversation, Doubt, Identity, OsText, Record, Report};

/// A process that has not registered by this age is not merely starting.
const START_UP: Duration = Duration::from_secs(20);

pub fn of_live(probe: &Probe) -> Report {
    let home = super::home(probe.env);
    let age = probe.process.age();
    let problem = match registry::of(&home, probe.process) {
        Lookup::Found(entry) if entry.status.is_some() => {
            return of_entry(&home, &entry, probe.record);
        }
        Lookup::Unreadable(problem) => Some(problem),
        Lookup::Found(_) | Lookup::Absent => None,
    };
    if let Some(record) = probe.record {
        if let Some(problem) = problem.filter(|_| record.live_run().is_some_and(|run| run.ready)) {
            log::warn!("{problem}; {} keeps the conversation on record", record.name);
        }
        return Report::default();
    }

    let args = command_line::split(probe.process.argv()).1;
    let requested = arguments::requested_conversation(args);
    let at_dialog = || {
        let dialogs = super::profile::PROFILE.dialogs;
        (probe.screen)().is_some_and(|screen| dialogs.iter().any(|(sign, _)| screen.contains(sign)))
    };
    // The file is empty for a moment when it is made.
    let problem = problem.filter(|problem| !problem.ends_with("it is empty") || age > START_UP / 4);
    if problem.is_some() || (age > START_UP && !at_dialog()) {
        let doubt = Doubt {
            why: problem.unwrap_or_else(|| {
                format!("it has no entry in {}", registry::directory(&home).display())
            }),
            remedy: "quit it and start it again with `claude --resume`".into(),
            candidates: requested.into_iter().collect(),
        };
        return Report { identity: Identity::Doubtful(doubt), ..Report::default() };
    }
    Report {
        never_prompted: !arguments::opens_a_conversation(args),
        identity: requested
            .map_or(Identity::Unknown, |id| Identity::Certain(Conversation::new(id))),
        ..Report::default()
    }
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
        identity: Identity::Certain(Conversation::new(&entry.session_id)),
        ready: activity.is_some(),
        activity,
        cwd: entry.cwd.as_deref().map(OsText::from),
        title: entry.name.clone().filter(|_| entry.name_source.as_deref() == Some("user")),
        version: entry.version.clone(),
        linked: entry.is_linked(),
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
pub fn of_entry(home: &Path, entry: &Entry, record: Option<&Record>) -> Report {
    let mut report = brief(entry);
    if !report.ready {
        return Report::default();
    }
    let id = match &entry.parked_job_id {
        None => entry.session_id.clone(),
        Some(job) => match background_conversation(home, job, record) {
            Some(id) => id,
            None => {
                return Report { identity: Identity::Unknown, ..report };
            }
        },
    };
    let record = record.filter(|record| record.conversation_id() == Some(&id));
    let mut conversation =
        record.and_then(|r| r.conversation.clone()).unwrap_or_else(|| Conversation::new(id));

    let cwd = report.cwd.clone().unwrap_or_default();
    let unchanged = record.is_some_and(|record| {
        record.cwd == cwd
            && report.last_used.is_none_or(|used| used == record.last_used)
            && record.live_run().is_some_and(|run| run.ready)
            && (record.never_prompted || record.title.is_some())
            && writes_prompted_at(entry)
    });
    if unchanged {
        report.never_prompted = record.is_some_and(|record| record.never_prompted) && !report.used;
    } else {
        let path = transcript::locate(home, &cwd, &conversation);
        let ending = transcript::ending(&path);
        report.title = report.title.or(ending.title);
        report.logged_out = ending.logged_out && report.used;
        report.never_prompted = record.is_none_or(|record| record.never_prompted)
            && !report.used
            && !transcript::shows_prompt(&path)
            && (record.is_some() || !history::shows_prompt(home, &conversation.id));
        if path.exists() {
            conversation.transcript = Some(OsText::new(path));
        }
    }
    report.identity = Identity::Certain(conversation);
    report
}

/// A conversation sent to the background goes on under a new id, which starts with the job's.
fn background_conversation(home: &Path, job: &str, record: Option<&Record>) -> Option<String> {
    let known = record.and_then(Record::conversation_id).filter(|id| id.starts_with(job));
    let worker = || registry::entries(home).find(|entry| entry.job_id.as_deref() == Some(job));
    (known.map(str::to_owned))
        .or_else(|| Some(worker()?.session_id))
        .or_else(|| transcript::only_id_starting_with(home, job))
}
