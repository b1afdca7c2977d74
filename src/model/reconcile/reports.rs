//! Writes what is known of a process into its session.

use jiff::Timestamp;

use crate::model::activity::Activity;
use crate::model::conversation::ConversationState;
use crate::model::event::{Event, EventKind};
use crate::model::observation::{LiveAgent, PaneLocation, Report};
use crate::model::problem::ProblemKind;
use crate::model::run::Run;
use crate::model::session::Session;
use crate::model::wish::Wish;

/// Makes a live process the session's own.
pub fn bind_process(session: &mut Session, agent: &LiveAgent, by_okaeri: bool, now: Timestamp) {
    let run = Run {
        process: agent.process.clone(),
        started: agent.started,
        by_okaeri,
        outside: agent.outside.clone(),
        ..Run::default()
    };
    session.change(now, |session| {
        (session.run, session.wish) = (Some(run), Wish::default());
        (session.failure, session.arrival, session.tmux_failures) = (None, None, 0);
    });
    if let Some(location) = &agent.location {
        set_location(session, location);
    }
}

pub fn set_location(session: &mut Session, location: &PaneLocation) {
    session.name.clone_from(&location.name);
    session.place.socket.clone_from(&location.socket);
    (session.place.window, session.place.pane) = (location.window_index, location.pane_index);
    if let Some(run) = session.run.as_mut() {
        run.server.clone_from(&location.server);
        run.session.clone_from(&location.session);
        run.pane.clone_from(&location.pane);
        (run.is_pane_command, run.dead_pane) = (location.is_pane_command, location.dead_pane);
    }
}

/// Updates a session from its agent's report. Returns an event if the conversation has changed.
pub fn apply_report(session: &mut Session, report: &Report, now: Timestamp) -> Option<Event> {
    let before = session.conversation.id().cloned();
    match &report.conversation {
        ConversationState::Unseen => {}
        // Before it is ready, an agent may not have opened the conversation that it was given.
        next if next.is_unprompted()
            && !report.ready
            && session.conversation != ConversationState::Unseen => {}
        // A server's sessions end before it does, so they stay its own for as long as it runs.
        ConversationState::Serving { served }
            if session.run.as_ref().is_some_and(|run| run.ready) =>
        {
            let mut all = session.conversation.served().unwrap_or_default().to_vec();
            all.retain(|known| !report.conversation.serves(&known.id));
            all.extend_from_slice(served);
            all.sort_by(|a, b| a.id.cmp(&b.id));
            session.switch_conversation(ConversationState::Serving { served: all }, false);
        }
        next => {
            // A change before the process was ever ready was not the user's doing.
            let displaced =
                next.doubt().is_some() || session.run.as_ref().is_some_and(|run| !run.ready);
            session.switch_conversation(next.clone(), displaced);
        }
    }
    if report.ready {
        session.mid_turn = report.activity.is_some_and(Activity::is_mid_turn);
        session.activity = report.activity;
        if report.used && report.activity == Some(Activity::Idle) {
            session.continuations = 0;
        }
    }
    if let Some(draft) = &report.draft {
        session.draft.clone_from(draft);
    }
    if let Some(cwd) = &report.cwd {
        if report.moved_from.is_some() && session.launch.directory == session.cwd {
            session.launch.directory.clone_from(cwd);
        }
        session.cwd.clone_from(cwd);
    }
    session.mode = report.mode.clone().or(session.mode.take());
    report.choices.iter().for_each(|choices| session.choices.clone_from(choices));
    session.title = report.title.clone().or(session.title.take());
    // The remedy may have been followed since, which only the shell can tell.
    let is_at_risk = session.notices.iter().any(|notice| notice.kind == ProblemKind::AtRisk);
    session.launch.examined &= !(is_at_risk && report.last_used > Some(session.last_used));
    session.last_used = report.last_used.unwrap_or(session.last_used);
    let prompted = report.prompted.or(report.last_used);
    if let Some(prompted) = prompted.filter(|_| report.used) {
        session.notices.retain(|notice| notice.outlasts_prompts() || notice.since >= prompted);
    }
    if report.is_linked() {
        (session.had_link, session.relinks) = (true, 0);
    }
    if let Some(terminal) = session.terminal_mut() {
        terminal.last_prompt = terminal.last_prompt.max(prompted.unwrap_or_default());
    }
    if let Some(run) = session.run.as_mut() {
        run.ready |= report.ready;
        if report.ready {
            run.worker.clone_from(&report.worker);
        }
        run.used |= report.used;
        run.moved_from = report.moved_from.clone().or(run.moved_from.take());
        run.was_linked |= report.is_linked();
        run.version = report.version.clone().or(run.version.take());
    }
    let before = before.filter(|before| !session.conversation.is(before))?;
    for earlier in session.previous_conversations.iter_mut().filter(|old| old.id == before) {
        earlier.left = Some(now);
    }
    let after = session.conversation.id().map_or("none", |id| id);
    Some(session.event(EventKind::Switched, format!("from {before} to {after}"), now))
}
