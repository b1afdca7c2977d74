//! From a process, the shared log and its pane to what okaeri wants to know.

use std::path::Path;
use std::time::Duration;

use super::log::{self, ProcessLog, Work};
use super::mode::Mode;
use super::screen;
use crate::agents::probe::Probe;
use crate::host::wait;
use crate::model::{Activity, Conversation, ConversationState, Report, Session};

/// A line has reached the log within this time.
const LOG_DELAY: Duration = Duration::from_secs(3);

pub fn report(probe: &Probe) -> Report {
    let name = &probe.description.name;
    let requested = probe.description.conversation_in(probe.args());
    if !probe.is_ready() {
        return probe.not_ready(requested.as_deref());
    }
    // It is `OC | title`, with another word in a fork of OpenCode.
    let title = (probe.title)().and_then(|title| Some(title.split_once(" | ")?.1.to_owned()));
    let path = probe.home().join(log::FILE);
    let (run, work) = read_log(probe, &path, title.as_deref());
    let id = work.as_ref().map(|work| work.session.clone()).or(requested);
    let goes_on = work.as_ref().map(|work| work.goes_on);
    let is_forking = probe.has_option(&["--fork"]) && probe.process.age().as_secs() < 45;
    let recorded = probe.ready_session().map(|session| &session.conversation);
    // `/new` logs nothing, and goes back to the home screen.
    let is_at_home = || match probe.screen_changed {
        true => (probe.screen)().is_some_and(|screen| screen::is_home(&screen)),
        false => recorded == Some(&ConversationState::NoneYet),
    };
    let may_have_switched = |session: &Session| {
        let has_other_title =
            session.title.as_ref().zip(title.as_ref()).is_some_and(|(was, now)| was != now);
        work.as_ref().is_none_or(|work| !work.goes_on && work.at <= session.last_used)
            && (has_other_title || session.conversation.doubt().is_some())
    };
    let conversation = match &id {
        Some(_) if title.is_none() && goes_on == Some(false) && is_at_home() => {
            // A fork is in the log before it is on the screen.
            if is_forking && recorded.is_none() {
                return Report::default();
            }
            ConversationState::NoneYet
        }
        // `/sessions` logs nothing, and changes the title just as a rename does.
        Some(id) if probe.ready_session().is_some_and(may_have_switched) => {
            ConversationState::ambiguous(
                "its title has changed without a prompt, so it may show another session now",
                "send it a prompt",
                [vec![id.clone()], log::sessions_in(&path, &probe.cwd())].concat(),
            )
        }
        Some(id) => ConversationState::Known(Conversation::new(id)),
        None if is_forking => return Report::default(),
        // The log may have been deleted since.
        None if recorded.is_some_and(|state| state.get().is_some()) => ConversationState::Unseen,
        None if run.is_none() => ConversationState::ambiguous(
            "its lines cannot be found in its log",
            &format!("start it again with `{name} --session ID` and the default --log-level"),
            Vec::new(),
        ),
        None if recorded.is_some() && !probe.screen_changed => ConversationState::Unseen,
        None if title.is_some()
            || probe.has_option(&["-c", "--continue"])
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
    let activity = if goes_on != Some(true) {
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

/// The log lags behind the screen. So if the pane seems to have moved to another session than the
/// one on record, the log gets time to say so.
fn read_log(probe: &Probe, path: &Path, title: Option<&str>) -> (Option<ProcessLog>, Option<Work>) {
    let read = || {
        let run = ProcessLog::find(probe.process, probe.started(), path);
        let work = run.as_ref().and_then(ProcessLog::last_work);
        (run, work)
    };
    let has_left = |session: &&Session| {
        session.title.as_deref().is_some_and(|recorded| Some(recorded) != title)
            && (title.is_some()
                || probe.changed_screen().is_some_and(|screen| screen::shows_a_session(&screen)))
    };
    let Some(left) = probe.ready_session().filter(has_left) else { return read() };
    let is_another = |work: &Work| !left.conversation.is(&work.session);
    let moved = || Some(read()).filter(|(_, work)| work.as_ref().is_some_and(is_another));
    wait::poll(LOG_DELAY, moved).unwrap_or_else(read)
}

fn read_mode(probe: &Probe) -> Option<Mode> {
    let (agent, approves_unasked) = screen::agent(&probe.changed_screen()?)?;
    let given = probe.description.options.value(probe.args(), &["--agent"]);
    Some(Mode::shown(&agent, approves_unasked, given.as_deref()))
}
