//! From a registry entry to what okaeri wants to know.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::registry::{self, Entry};
use super::screen::{Footer, Screen};
use super::transcript::Refusal;
use super::worker::Job;
use super::{arguments, choices, fork, history, mode, transcript};
use crate::agents::description::Description;
use crate::agents::files;
use crate::agents::probe::Probe;
use crate::model::{Activity, Conversation, ConversationState, Link, OsText, Report, Session};

/// The values of `status` that okaeri knows. Any other is taken for `busy`.
const STATUSES: &[&str] = &["idle", "busy", "shell", "waiting"];
/// A process that has not registered by this age is not merely starting.
const START_UP: Duration = Duration::from_secs(20);

pub fn report(probe: &Probe) -> Report {
    let home = probe.home();
    let age = probe.process.age();
    let problem = match registry::of(&home, probe.process) {
        Ok(Some(entry)) if entry.status.is_some() => {
            return from_entry(probe.description, &home, &entry, probe.session, Some(probe));
        }
        // The file is empty for a moment when it is made.
        Err(file) if !file.is_empty || age > START_UP / 4 => Some(file.problem),
        _ => None,
    };
    if let Some(session) = probe.session {
        let drift = problem.filter(|_| session.live_run().is_some_and(|run| run.ready));
        if let Some(problem) = &drift {
            log::warn!("{problem}; {} keeps the conversation on record", session.label());
        }
        return Report { drift, ..Report::default() };
    }

    let requested = probe.description.conversation_in(probe.args());
    let at_dialog =
        || (probe.screen)().is_some_and(|screen| probe.description.dialog_in(&screen).is_some());

    if problem.is_some() || (age > START_UP && !at_dialog()) {
        let no_entry = || format!("it has no entry in {}", registry::directory(&home).display());
        let why = problem.unwrap_or_else(no_entry);
        let remedy = "quit it and start it again with `claude --resume`";
        let conversation = ConversationState::ambiguous(&why, remedy, Vec::from_iter(requested));
        return Report { conversation, ..Report::default() };
    }
    if !probe.has_option(arguments::OPENS) {
        return Report { conversation: ConversationState::NoneYet, ..Report::default() };
    }
    probe.not_ready(requested.as_deref())
}

/// What the entry says, with no look at the screen or the record.
pub fn brief(home: &Path, entry: &Entry) -> Report {
    let time = |ms: Option<i64>| Timestamp::from_millisecond(ms?).ok();
    let activity = match (entry.status.as_deref(), entry.waiting_for.as_deref()) {
        (None, _) => None,
        (Some("idle"), _) => Some(Activity::Idle),
        (Some("shell"), _) => Some(Activity::Background),
        (Some("waiting"), Some("dialog open")) if !holds_up_a_tool(home, entry) => {
            Some(Activity::Dialog)
        }
        (Some("waiting"), _) => Some(Activity::Asking),
        (Some(_), _) => Some(Activity::Busy),
    };
    // Older versions have no `promptedAt`, but the status changes only when something is done.
    let settled_at = entry.started_at.map(|started| started + 10_000);
    let used = entry.prompted_at.is_some()
        || activity.is_some_and(Activity::is_working)
        || (!writes_prompted_at(entry) && entry.status_updated_at > settled_at);
    let name = entry.name.clone().filter(|_| entry.name_source.as_deref() == Some("user"));
    let unknown = entry.status.as_deref().filter(|status| !STATUSES.contains(status));
    Report {
        conversation: ConversationState::Known(Conversation::new(&entry.session_id)),
        ready: activity.is_some(),
        activity,
        cwd: entry.cwd.clone(),
        title: name.clone(),
        name,
        drift: unknown
            .map(|status| format!("its registry entry has the unknown status {status:?}")),
        version: entry.version.clone(),
        link: entry.link(),
        used,
        last_used: time(entry.status_updated_at).filter(|_| used),
        prompted: entry.prompted(),
        started: entry.started(),
        ..Report::default()
    }
}

/// The registry has the same words for a dialog that holds up a tool as for a menu the user opened.
fn holds_up_a_tool(home: &Path, entry: &Entry) -> bool {
    transcript::ends_in_tool_use(&entry.transcript(home), entry.started().unwrap_or_default())
}

fn writes_prompted_at(entry: &Entry) -> bool {
    let numbers = entry.version.iter().flat_map(|version| version.split('.'));
    numbers.map_while(|number| number.parse::<u32>().ok()).ge([2, 1, 358])
}

/// Adds what the other files say, and the screen if the process is alive and so has a probe.
pub fn from_entry(
    description: &Description,
    home: &Path,
    entry: &Entry,
    session: Option<&Session>,
    probe: Option<&Probe>,
) -> Report {
    let mut report = brief(home, entry);
    if !report.ready {
        return Report::default();
    }
    let own_job = entry.job_id.as_ref().filter(|_| entry.is_worker());
    let job = entry.parked_job_id.as_ref().or(own_job).map(|job| Job::read(home, job));
    if let (None, Some(Job { worker: Some(worker), .. })) = (own_job, &job) {
        add_worker(&mut report, home, worker, probe.is_some());
    }
    let cwd = report.cwd.clone().unwrap_or_default();
    let moved_to = job.as_ref().and_then(|job| job.conversation(&cwd, session));
    let moved_from = job.as_ref().and_then(Job::moved_from).filter(|_| own_job.is_some());
    report.continues = moved_from.map(Into::into);
    let id = moved_to.as_deref().or(moved_from).unwrap_or(&entry.session_id);
    let same = session.filter(|session| session.conversation.is(id));
    let recorded = same.and_then(|session| session.conversation.get().cloned());
    let mut conversation = recorded.unwrap_or_else(|| Conversation::new(id));
    let path = transcript::locate(home, &cwd, &conversation);
    if path.exists() {
        conversation.transcript = Some(OsText::new(&path));
    }
    // Whether nothing has happened that the record does not have.
    let is_unchanged = same.is_some_and(|session| {
        session.cwd == cwd
            && report.last_used.is_none_or(|used| used == session.last_used)
            && session.live_run().is_some_and(|run| run.ready)
            && (session.conversation.is_unprompted() || session.title.is_some())
            && writes_prompted_at(entry)
    });
    let mut is_unprompted =
        !report.used && same.is_none_or(|same| same.conversation.is_unprompted());
    if !is_unchanged {
        let on_record = same.and_then(|session| session.title.as_deref());
        // The search for a title is the longest read of a turn, so it is left to the turn's end.
        let kept = on_record.filter(|_| report.activity == Some(Activity::Busy));
        report.title = (report.title.or(kept.map(str::to_owned)))
            .or_else(|| transcript::title(&path, on_record));
        is_unprompted = is_unprompted
            && !transcript::shows_prompt(&path)
            && (same.is_some() || !history::shows_prompt(home, id));
    }
    // A conversation that was opened from another has history, with or without a file.
    if let Some(probe) = probe
        && entry.session_since.is_none()
        && moved_to.is_none()
        && session.is_none_or(|session| same.is_some() || session.conversation.id().is_none())
        && probe.has_option(arguments::OPENS)
    {
        is_unprompted = false;
        conversation.origin = conversation.origin.or_else(|| fork::origin(probe, entry));
    }
    if report.used && conversation.origin.is_some() && transcript::has_turns(&path) {
        conversation.origin = None;
    }
    report.conversation = ConversationState::identified(conversation, is_unprompted);

    let worker = job.as_ref().and_then(|job| job.worker.as_ref());
    add_last_turn(&mut report, &path, entry.prompted().max(worker.and_then(Entry::prompted)));
    let started = report.started.unwrap_or_default();
    // Outside tmux, a key that is later than the prompt may have changed the mode.
    if !writes_prompted_at(entry) && session.is_none_or(|session| session.outside().is_some()) {
        let prompt = transcript::prompt_since(&path, started);
        report.prompted = Some(prompt.and_then(|line| line.time()).unwrap_or(started));
    }
    let run = session.and_then(Session::live_run);
    let is_written = || run.is_none_or(|run| files::modified(&path) > Some(run.screen_read));
    if let Some(probe) = probe
        && job.is_none()
        && (probe.ready_session().is_none() || is_written())
    {
        report.choices = Some(choices::read(probe, &path, started));
    }
    if report.link == Link::None
        && let Some(session) = session.filter(|session| session.had_link)
        && transcript::link_was_turned_off(&path, session.launch.at)
    {
        report.link = Link::TurnedOff;
    }
    match &job {
        // Its screen is not read, and a draft on record is from before it went to the background.
        Some(job) => (report.mode, report.draft) = (job.mode(description), Some(None)),
        None => add_footer(&mut report, probe),
    }
    if report.mode.is_none() && probe.is_none_or(|probe| probe.screen_changed) {
        report.mode = mode::after_prompts(description, session, &path, started);
    }
    report
}

/// Replaces what the pane's process says of its activity with what its worker says.
fn add_worker(report: &mut Report, home: &Path, worker: &Entry, pane_is_alive: bool) {
    let (theirs, process) = (brief(home, worker), worker.process());
    // The daemon stops a worker that is idle, and may fail to delete its entry.
    if theirs.ready && (process.is_some() || !pane_is_alive) {
        report.activity = theirs.activity;
        report.version = theirs.version;
    }
    report.worker = process.map(|process| process.id());
    report.cwd = theirs.cwd.or(report.cwd.take());
    report.used |= theirs.used;
    report.last_used = report.last_used.max(theirs.last_used);
    if theirs.link != Link::None {
        report.link = theirs.link;
    }
    if theirs.name.is_some() {
        (report.title, report.name) = (theirs.title, theirs.name);
    }
}

fn add_last_turn(report: &mut Report, transcript: &Path, prompted: Option<Timestamp>) {
    if report.activity == Some(Activity::Busy) {
        return;
    }
    // A short turn is over before the transcript has it.
    match transcript::refusal(transcript, prompted) {
        Some(Refusal::LoggedOut) => report.logged_out = report.used,
        Some(Refusal::Limit(limit)) => report.limit = Some(limit),
        Some(Refusal::Error(words)) => report.api_error = Some(words),
        None => {}
    }
}

fn add_footer(report: &mut Report, probe: Option<&Probe>) {
    // A dialog hides the footer, and may quote anything.
    let is_hidden = matches!(report.activity, Some(Activity::Asking | Activity::Dialog));
    let probe = probe.filter(|probe| probe.screen_changed && !is_hidden);
    let Some(text) = probe.and_then(|probe| (probe.styled_screen)()) else { return };
    let screen = Screen::parse(&text);
    (report.draft, report.suspended) = (screen.draft(), screen.is_suspended());
    match screen.footer() {
        Footer::Mode(mode) => report.mode = Some(mode.into()),
        Footer::UnknownMode => {
            report.drift =
                Some("its footer shows a permission mode that okaeri does not know".into());
        }
        Footer::Absent => {}
    }
}
