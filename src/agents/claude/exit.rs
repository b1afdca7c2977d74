//! What a dead process left behind.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::line::Line;
use super::worker::Job;
use super::{history, mode, pending, registry, report, transcript};
use crate::agents::description::Description;
use crate::agents::files;
use crate::model::lifecycle::windows::QUIT_TAKES;
use crate::model::{
    Activity, Conversation, ConversationState, ExitEvidence, Report, Run, Session, Trace,
};

pub fn evidence(description: &Description, home: &Path, session: &Session) -> ExitEvidence {
    if let Some(entry) = registry::left_by(home, session) {
        let report = report::from_entry(description, home, &entry, Some(session), None);
        return ExitEvidence { trace: Trace::Untidy, report: Some(report) };
    }
    let (Some(run), Some(conversation)) = (session.run.as_ref(), session.conversation.get()) else {
        return ExitEvidence { trace: Trace::Tidy, report: None };
    };
    let recorded = transcript::locate(home, &session.cwd, conversation);
    let later = std::iter::successors(Some(recorded.clone()), |path| cleared_to(home, path, run));
    let path = later.take(history::MOST_CLEARS).last().unwrap_or_default();
    let id = if path == recorded { conversation.id.to_string() } else { id_of(&path) };
    let was_written = files::modified(&path).is_some_and(|at| at >= run.started);
    let closing = if was_written { transcript::closing_lines(&path) } else { Vec::new() };

    let moved = closing.iter().find(|line| line.continued_in_session_id.is_some());
    let moved = moved.filter(|line| line.time() >= Some(run.started));
    if let Some(job) = moved.and_then(|line| line.continued_in_session_id.as_ref()?.get(..8)) {
        let report = after_move(description, session, &Job::read(home, job));
        return ExitEvidence { trace: Trace::Tidy, report: Some(report) };
    }
    let is_quit = history::last_typed(home, &id, run.started).is_some_and(|(typed, text)| {
        history::is_quit(&text) && ended_by_exit(&path, run, typed, &closing)
    });
    // A tidy end writes the mode down, just before its `cost-state`.
    let mut before_cost = closing.iter().skip_while(|line| line.total_duration.is_none());
    let written = before_cost.find_map(|line| line.permission_mode.as_deref());
    let mode = if run.worker.is_some() {
        // A worker writes its mode down at each change, and its prompts may be older than that.
        Job::read(home, id.get(..8).unwrap_or_default()).mode(description)
    } else if run.outside.is_some() {
        mode::narrower(description, [written, None])
    } else {
        let prompted = mode::after_prompts(description, Some(session), &path, run.started);
        mode::narrower(description, [prompted.as_deref().or(session.mode.as_deref()), written])
    };
    let conversation = match Conversation::new(&id) {
        _ if path == recorded => ConversationState::Unseen,
        new if transcript::has_turns(&path) => ConversationState::Known(new),
        new => ConversationState::Unprompted(new),
    };
    ExitEvidence {
        trace: if is_quit { Trace::Quit } else { Trace::Tidy },
        report: Some(Report { mode, conversation, ready: path != recorded, ..Report::default() }),
    }
}

fn id_of(transcript: &Path) -> String {
    transcript.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// The transcript that a `/clear` of this process has led to, after okaeri last saw it.
fn cleared_to(home: &Path, path: &Path, run: &Run) -> Option<PathBuf> {
    history::last_typed(home, &id_of(path), run.started)
        .filter(|(_, text)| history::is_clear(text))?;
    // Had another process on this conversation typed it, this one's end would be the later write.
    let written = files::modified(path);
    let mut later = files::list(path.parent()?).ok()?;
    later.retain(|next| {
        files::modified(next) >= written
            && history::cleared_from(home, next, run.started).as_deref() == Some(path)
            && !registry::entries(home).any(|entry| *entry.session_id == id_of(next))
    });
    later.pop().filter(|_| later.is_empty())
}

/// Whether an `/exit` that was typed at that time is what ended the process. The history has it
/// before it is carried out, and does not say into which process it was typed, nor whether it was
/// cancelled or left at its question.
fn ended_by_exit(path: &Path, run: &Run, typed: Timestamp, closing: &[Line]) -> bool {
    // A tidy end is the last write to the transcript.
    let ended = files::modified(path).unwrap_or(typed);
    let has_talked =
        transcript::last_message(path).and_then(|line| line.time()) > Some(run.started);
    let lifetime_ms = ended.duration_since(run.started).as_millis() as i64;
    ended < typed + QUIT_TAKES
        && !transcript::shows_cancelled_exit(path, typed)
        && !pending::would_ask_at_exit(path, run.started, typed)
        && !has_other_ending(closing, lifetime_ms, has_talked)
}

/// Whether another process on the conversation ended while this one, which lived that long, ran.
/// Each writes the time that the conversation has been open in all, twice, as it ends.
fn has_other_ending(closing: &[Line], lifetime_ms: i64, has_talked: bool) -> bool {
    let mut totals: Vec<_> =
        closing.iter().filter_map(|line| Some((line.start_time, line.total_duration?))).collect();
    totals.dedup_by(|earlier, later| {
        earlier.0 == later.0 && (0..100).contains(&(later.1 - earlier.1))
    });
    let Some((&(start, own), others)) = totals.split_first() else { return false };
    // This process has counted on from one end only, which lies a lifetime back, give or take a second.
    let is_from_before = |&(_, total): &(_, i64)| own - total >= lifetime_ms - 1000;
    let is_just_before = |&&(_, total): &&(_, i64)| own - total <= lifetime_ms + 1000;
    others.first().is_some_and(|latest| has_talked || latest.0 != start || !is_from_before(latest))
        || others.iter().filter(is_just_before).count() > 1
}

/// The last report of a process whose conversation had gone to a worker.
fn after_move(description: &Description, session: &Session, job: &Job) -> Report {
    let report = Report { mode: job.mode(description), ..Report::default() };
    let Some(id) = job.conversation(&session.cwd, Some(session)) else { return report };
    let conversation = ConversationState::Known(Conversation::new(&id));
    let activity = session.mid_turn.then_some(Activity::Busy);
    Report { conversation, ready: true, activity, ..report }
}
