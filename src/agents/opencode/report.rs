//! From a process, the shared log and its pane to what okaeri wants to know.

use super::mode::Mode;
use super::{arguments, log, screen};
use crate::agents::probe::Probe;
use crate::model::{Activity, Conversation, ConversationState, Report};

pub fn report(probe: &Probe) -> Report {
    let (description, args) = (probe.description, probe.args());
    let requested = description.conversation_in(args);
    if !probe.is_ready() {
        return probe.not_ready(requested.as_deref());
    }
    // It is `OC | title`, with another word in a fork of OpenCode.
    let title = (probe.title)().and_then(|title| Some(title.split_once(" | ")?.1.to_owned()));
    let path = probe.home().join(log::FILE);
    let run = log::ProcessLog::find(probe.process, probe.started(), &path);
    let work = run.as_ref().and_then(log::ProcessLog::last_work);
    let id = work.as_ref().map(|work| work.session.clone()).or(requested);
    let is_forking = arguments::is_fork(description, args) && probe.process.age().as_secs() < 45;
    let recorded = probe.ready_session().map(|session| &session.conversation);
    let conversation = match &id {
        Some(id) => ConversationState::Known(Conversation::new(id)),
        None if is_forking => return Report::default(),
        // The log may have been deleted since.
        None if recorded.is_some_and(|state| state.get().is_some()) => ConversationState::Unseen,
        None if run.is_none() => ConversationState::ambiguous(
            "its lines cannot be found in its log",
            &format!(
                "start it again with `{} --session ID` and the default --log-level",
                description.name
            ),
            Vec::new(),
        ),
        None if recorded.is_some() && !probe.screen_changed => ConversationState::Unseen,
        None if title.is_some()
            || arguments::continues(description, args)
            || (probe.screen)().is_some_and(|screen| screen::shows_a_session(&screen)) =>
        {
            ConversationState::ambiguous(
                "it shows a session that it has not worked on yet, and so has not logged",
                "send it a prompt",
                log::sessions_in(&path, &probe.process.cwd().unwrap_or_default()),
            )
        }
        None => ConversationState::NoneYet,
    };
    let activity = if !work.as_ref().is_some_and(|work| work.goes_on) {
        Activity::Idle
    } else if (probe.screen)().as_deref().and_then(screen::question).is_some() {
        Activity::Asking
    } else {
        Activity::Busy
    };
    Report {
        conversation,
        ready: true,
        drift: (run.is_none() && log::has_unknown_format(&path))
            .then(|| format!("the lines in {} name no run", path.display())),
        activity: run.map(|_| activity),
        title,
        mode: read_mode(probe).map(|mode| mode.to_string()),
        used: work.is_some(),
        last_used: work.map(|work| work.at),
        ..Report::default()
    }
}

fn read_mode(probe: &Probe) -> Option<Mode> {
    if !probe.screen_changed {
        return None;
    }
    let (agent, approves_unasked) = screen::agent(&(probe.screen)()?)?;
    let given = probe.description.options.value(probe.args(), &["--agent"]);
    Some(Mode::shown(&agent, approves_unasked, given.as_deref()))
}
