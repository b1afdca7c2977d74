//! What a dead process left behind.

use std::path::Path;

use super::line::Line;
use super::worker::Job;
use super::{history, mode, registry, report, transcript};
use crate::agents::description::Description;
use crate::agents::files;
use crate::model::{
    Activity, Conversation, ConversationState, ExitEvidence, ExitKind, Report, Run, Session,
};

/// The two `cost-state` lines of one `/exit` are at most this far apart.
const ONE_EXIT_MS: u64 = 1500;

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
    let is_quit = history::ends_in_quit(home, &conversation.id, run.started)
        && (ends_in_exit(&closing) || !transcript::has_turns(&path));
    let mode = last_mode(description, session, run, &path, &closing);
    ExitEvidence {
        kind: if is_quit { ExitKind::Quit } else { ExitKind::Clean },
        report: Some(Report { mode, ..Report::default() }),
    }
}

/// Whether the last process to leave a conversation did so by `/exit`, which writes `cost-state`
/// twice where a signal writes it once. So an `/exit` that was cancelled, is still at its question,
/// or ended another process earlier, does not count.
fn ends_in_exit(closing: &[Line]) -> bool {
    let mut costs = closing.iter().filter_map(|line| line.start_time.zip(line.total_duration));
    match (costs.next(), costs.next()) {
        (Some(last), Some(before)) => last.0 == before.0 && last.1.abs_diff(before.1) < ONE_EXIT_MS,
        _ => false,
    }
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
