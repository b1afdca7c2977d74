//! What a live process is asking, what is in its prompt, and what work would end with it.

use std::path::Path;

use super::registry::{self, Entry};
use super::screen::Screen;
use super::worker::Job;
use super::{history, pending, report, transcript};
use crate::agents::adapter::Speaker;
use crate::agents::probe::Probe;
use crate::agents::screen_text;
use crate::model::{Activity, Details, Draft, Input};

pub fn details(probe: &Probe) -> Details {
    let mut details = Details { input: Input::Unknown, ..Details::default() };
    let home = probe.home();
    let Ok(Some(own)) = registry::of(&home, probe.process) else { return details };
    let holder = match &own.parked_job_id {
        None => Some(own),
        Some(job) => Job::read(&home, job).worker.filter(|worker| worker.process().is_some()),
    };
    let Some(holder) = holder else { return details };
    let brief = report::brief(&home, &holder);
    // The pane of a worker that is not watched shows the list of agents, or another of them.
    let screen = if holder.unwatched { None } else { (probe.styled_screen)() };
    let screen = screen.map(|text| Screen::parse(&text));
    if matches!(brief.activity, Some(Activity::Asking | Activity::Dialog)) {
        let shown = screen.as_ref().and_then(Screen::question);
        details.question = shown.or(holder.waiting_for.clone());
    } else if let (Some(_), Some(screen)) = (brief.activity, &screen) {
        details.input = screen.input();
    }

    let recorded = probe.session.and_then(|session| session.conversation.get());
    let cwd = brief.cwd.unwrap_or_default();
    let own = holder.transcript(&home);
    // A worker has taken the scheduled tasks along before it has a transcript.
    let path = match recorded {
        Some(recorded) if !own.exists() => transcript::locate(&home, &cwd, recorded),
        _ => own,
    };
    details.pending = pending::list(&path, &holder);
    if brief.activity == Some(Activity::Asking) {
        details.question = with_whole_call(details.question, transcript::open_call(&path));
    }
    if let (Some(Activity::Idle), Some(screen)) = (brief.activity, screen) {
        details.has_unsaved_rewind = has_unsaved_rewind(&home, &holder, &path, &screen);
    }
    details
}

/// The screen wraps a command and cuts off a long one, so the transcript's takes its place.
fn with_whole_call(shown: Option<String>, call: Option<String>) -> Option<String> {
    let (Some(shown), Some(call)) = (&shown, call) else { return shown };
    // A sub-agent's question is about a call in another transcript.
    if shown.contains(&call) || !screen_text::shows_end_of(shown, &call) {
        return Some(shown.clone());
    }
    let squeezed: String = call.split_whitespace().collect();
    let is_of_call = |line: &&str| squeezed.contains(&line.split_whitespace().collect::<String>());
    let lines: Vec<_> = shown.lines().collect();
    let (first, last) = (lines.iter().position(is_of_call), lines.iter().rposition(is_of_call));
    let (before, after) = (&lines[..first.unwrap_or(0)], &lines[last.map_or(0, |last| last + 1)..]);
    Some([before, &[&call], after].concat().join("\n"))
}

/// Claude Code writes a rewind down only with the next prompt, or at `/exit`.
fn has_unsaved_rewind(home: &Path, entry: &Entry, transcript: &Path, screen: &Screen) -> bool {
    let said = || transcript::said_backwards(transcript, 1 << 20);
    let typed = history::last_typed(home, &entry.session_id, entry.started().unwrap_or_default());
    // A rewind puts the prompt that it has withdrawn back in the box.
    let has_old_prompt = |draft: Draft| {
        said().any(|said| said.speaker == Speaker::User && said.text.trim() == draft.text)
    };
    (typed.is_some_and(|(_, text)| ["/rewind", "/undo", "/checkpoint"].contains(&text.trim()))
        || screen.draft().flatten().is_some_and(has_old_prompt))
        && said().next().is_some_and(|last| !screen_text::shows_end_of(&screen.text(), &last.text))
}
