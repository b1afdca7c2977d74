//! From a process, its log and its pane to what okaeri wants to know.

use super::mode::{self, Mode};
use super::state::{self, SessionState};
use super::{log, screen};
use crate::agents::probe::Probe;
use crate::agents::{files, screen_text};
use crate::model::{Activity, Conversation, ConversationState, Report};

pub fn report(probe: &Probe) -> Report {
    let ready = probe.is_ready();
    let mode = if ready { read_mode(probe).map(|mode| mode.to_string()) } else { None };
    let id = match shown(probe) {
        Ok(id) if ready || probe.session.is_none() => id,
        Err(candidates) if ready => {
            let why = "its log does not say which session is on the screen";
            let remedy = "start it again with `copilot --resume` and the default --log-level";
            let conversation = ConversationState::ambiguous(why, remedy, candidates);
            return Report { conversation, ready, mode, ..Report::default() };
        }
        _ => return Report::default(),
    };
    let state = SessionState::new(&probe.home(), &id);
    let events = state.events();
    let written = files::modified(&events);
    let last_used = state.last_turn_event().filter(|at| *at >= probe.started());
    let is_unprompted =
        !files::may_exist(&events) && !state.was_prompted() && !probe.is_known_prompted(&id);
    let conversation = Conversation::at(&id, written.map(|_| events.as_path()));
    Report {
        conversation: ConversationState::identified(conversation, is_unprompted),
        ready,
        activity: ready.then(|| activity(probe, &state)),
        title: state.field("name"),
        mode,
        drift: (state.has_unknown_format())
            .then(|| format!("{} does not begin with an event", events.display())),
        used: last_used.is_some(),
        last_used,
        ..Report::default()
    }
}

/// The session on the screen, or else those that it may be.
fn shown(probe: &Probe) -> Result<String, Vec<String>> {
    let process = probe.process;
    let open = process.open_files();
    let mut logs = open.iter().filter(|path| log::is_of(path, process.inner_pid()));
    if let Some(foreground) = logs.find_map(|path| log::foreground(path)) {
        return Ok(foreground.id);
    }
    // With `--log-level none` there are only the locks, which a resume takes at its first prompt.
    let mut held: Vec<_> = open.iter().filter_map(|path| state::held_through(path)).collect();
    if held.is_empty() {
        held.extend(probe.description.conversation_in(probe.args()));
    }
    if held.len() == 1 { Ok(held.remove(0)) } else { Err(held) }
}

fn activity(probe: &Probe, state: &SessionState) -> Activity {
    if !state.is_working(&probe.home()) {
        Activity::Idle
    } else if (probe.screen)().as_deref().and_then(screen_text::boxed_question).is_some() {
        Activity::Asking
    } else {
        Activity::Busy
    }
}

fn read_mode(probe: &Probe) -> Option<Mode> {
    let screen = probe.changed_screen()?;
    let arguments = probe.description.options.parse(probe.args());
    let before = probe.ready_session().and_then(|session| Mode::parse(session.mode.as_deref()?));
    let allows_some = mode::allows_some(&arguments, probe.process.env())
        && !(before.is_none() && may_have_been_turned_off(probe));
    screen::mode(&screen, allows_some, before)
}

/// Whether `/allow-all off` may have been typed into it before okaeri first saw its screen. The
/// history of typed lines is shared, and has no times.
fn may_have_been_turned_off(probe: &Probe) -> bool {
    let history = probe.home().join("command-history-state.json");
    let has_command =
        |text: String| ["/allow-all off", "/yolo off"].iter().any(|typed| text.contains(typed));
    probe.session.is_none()
        && files::modified(&history) > Some(probe.started())
        && std::fs::read_to_string(history).is_ok_and(has_command)
}
