//! What a dead process left behind.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::line::Line;
use super::worker::Job;
use super::{history, mode, registry, report, transcript};
use crate::agents::description::Description;
use crate::agents::files;
use crate::model::{
    Activity, Conversation, ConversationState, ExitEvidence, ExitKind, Report, Run, Session,
};

/// A process ends within this time of an `/exit` that it carries out.
const EXIT_TAKES: SignedDuration = SignedDuration::from_secs(5);

pub fn evidence(description: &Description, home: &Path, session: &Session) -> ExitEvidence {
    if let Some(entry) = registry::left_by(home, session) {
        let report = report::from_entry(description, home, &entry, Some(session), None);
        return ExitEvidence { kind: ExitKind::Crash, report: Some(report) };
    }
    let (Some(run), Some(conversation)) = (session.run(), session.conversation.get()) else {
        return ExitEvidence::default();
    };
    let path = transcript::locate(home, &session.cwd, conversation);
    let was_written = files::modified(&path).is_some_and(|at| at >= run.started);
    let closing = if was_written { transcript::closing_lines(&path) } else { Vec::new() };

    let moved = closing.iter().find(|line| line.continued_in_session_id.is_some());
    let moved = moved.filter(|line| line.time().is_some_and(|time| time >= run.started));
    if let Some(job) = moved.and_then(|line| line.continued_in_session_id.as_ref()?.get(..8)) {
        let report = after_move(description, home, session, &Job::read(home, job));
        return ExitEvidence { kind: ExitKind::Clean, report: Some(report) };
    }
    let is_quit = history::last_quit(home, &conversation.id, run.started)
        .is_some_and(|typed| ended_by_exit(&path, typed));
    let mode = last_mode(description, session, run, &path, &closing);
    ExitEvidence {
        kind: if is_quit { ExitKind::Quit } else { ExitKind::Clean },
        report: Some(Report { mode, ..Report::default() }),
    }
}

/// Whether an `/exit` that was typed at that time is what ended the process. It may have been
/// cancelled, left at its question, or typed into another process on the same conversation. A tidy
/// end is the last write to the transcript, which so has its time.
fn ended_by_exit(path: &Path, typed: Timestamp) -> bool {
    files::modified(path).is_none_or(|ended| ended.duration_since(typed) < EXIT_TAKES)
        && !transcript::shows_cancelled_exit(path, typed)
}

/// A tidy end writes the mode down, just before its `cost-state`.
fn last_mode(
    description: &Description,
    session: &Session,
    run: &Run,
    path: &Path,
    closing: &[Line],
) -> Option<String> {
    let prompted = mode::after_prompts(description, Some(session), path, run.started);
    let mut before_cost = closing.iter().skip_while(|line| line.total_duration.is_none());
    let written = before_cost.find_map(|line| line.permission_mode.as_deref());
    // A worker's mode is not in the transcript that the conversation was moved from.
    let written = written.filter(|_| run.worker.is_none());
    mode::narrower(description, prompted.as_deref().or(session.mode.as_deref()), written)
}

/// The last report of a process whose conversation had gone to a worker.
fn after_move(description: &Description, home: &Path, session: &Session, job: &Job) -> Report {
    let mode = job.mode(description);
    match job.conversation(home, &session.cwd, Some(session)) {
        Some(id) => Report {
            conversation: ConversationState::Known(Conversation::new(&id)),
            ready: true,
            activity: session.mid_turn.then_some(Activity::Busy),
            mode,
            ..Report::default()
        },
        None => Report { mode, ..Report::default() },
    }
}
