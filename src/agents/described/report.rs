//! Works out the state of a live agent from its description alone.

use std::io;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::finding::Finding;
use super::follow::{follow, may_be_launcher};
use super::modes;
use super::screen::Screen;
use super::store::{self, Store};
use crate::agents::probe::Probe;
use crate::host::{Process, wait};
use crate::model::{Activity, Conversation, ConversationState, Report, Session, is_valid_id};

/// A younger process may not have drawn its screen or opened its conversation yet.
const START_UP: Duration = Duration::from_secs(30);
/// Time for an agent to finish rewriting a file.
const REWRITE: Duration = Duration::from_millis(100);
/// Time for a launcher to notice that its agent has died.
const LAUNCHER_EXIT: Duration = Duration::from_secs(2);
/// Time for an agent to exit after it has written its conversation a last time.
const EXIT: Duration = Duration::from_secs(3);
const SEARCHED_FOR_A_TURN: u64 = 1 << 20;

pub fn report(probe: &Probe) -> Report {
    let description = probe.description;
    let was_ready = probe.ready_session().is_some();
    let is_starting = !was_ready && probe.process.age() < START_UP;
    let not_ready = || probe.not_ready(description.conversation_in(probe.args()).as_deref());
    let Some(captured) = (probe.screen)() else {
        return Report { ready: was_ready, ..not_ready() };
    };
    let screen = Screen::new(description, &captured);
    let activity = screen.activity();
    let is_recognised = was_ready || activity.is_some();
    if !was_ready && description.dialog_in(&captured).is_some() || !is_recognised && is_starting {
        return not_ready();
    }

    let home = store::home(description, probe.env, probe.given_args(), &probe.cwd());
    let finding = follow_patiently(probe, &screen, &home);
    // The conversation that okaeri has launched it to resume.
    let wanted = match probe.session.map(|session| &session.conversation) {
        Some(ConversationState::Known(wanted)) if !was_ready => Some(&wanted.id),
        _ => None,
    };
    let is_mid_turn = activity.is_some_and(Activity::is_mid_turn);
    let mut report =
        Report { ready: is_recognised, activity, used: is_mid_turn, ..Report::default() };
    report.mode = modes::shown(description, &screen);
    // One that exits on a missing conversation and is still there can only be quoting those words.
    let missing = if description.exits_if_missing { &[][..] } else { &description.missing };
    if let (Some(wanted), Some(text)) = (wanted, screen.find_in_status(missing)) {
        let why = format!("it says \"{text}\"");
        let remedy = "put its files back, and restart it";
        report.conversation = ConversationState::ambiguous(&why, remedy, vec![wanted.to_string()]);
        return report;
    }
    // Some draw their prompt first, and open a new conversation before the one that was asked for.
    let may_yet_change = match &finding {
        Finding::One(id) => wanted.is_some_and(|wanted| wanted != &**id),
        Finding::Empty => wanted.is_some(),
        Finding::Absent(_) => true,
        Finding::Doubt { candidates, .. } => wanted.is_some() && candidates.len() > 1,
        Finding::Unchanged => false,
    };
    if is_starting && may_yet_change {
        return not_ready();
    }

    // A launcher outlives its agent by a moment, and must not be adopted in its place.
    if probe.session.is_none() && may_be_launcher(probe, &home) {
        let has_ended = || Process::identified(&probe.process.id()).is_none().then_some(());
        if wait::poll(LAUNCHER_EXIT, has_ended).is_some() {
            return not_ready();
        }
    }

    let recorded = probe.session.map(|session| &session.conversation);
    match finding {
        Finding::One(id) => {
            let has_said_so =
                description.resumed.is_empty() || screen.find(&description.resumed).is_some();
            report.unverified = wanted.is_some() && !has_said_so;
            read_conversation(probe, &id, &mut report);
        }
        Finding::Unchanged => {
            report.unverified = true;
            let id = recorded.and_then(ConversationState::id).expect("there is one on record");
            read_conversation(probe, id, &mut report);
        }
        // An id that okaeri has assigned is kept for the first prompt.
        Finding::Empty => {
            let unprompted = recorded.filter(|recorded| recorded.is_unprompted()).cloned();
            report.conversation = unprompted.unwrap_or(ConversationState::NoneYet);
        }
        Finding::Doubt { why, remedy, candidates } => {
            report.conversation = ConversationState::ambiguous(&why, &remedy, candidates);
        }
        Finding::Absent(what) => {
            let remedy =
                format!("see what matches with `okaeri agents {} --try PANE`", description.name);
            report.conversation = match recorded {
                Some(known @ ConversationState::Known(_)) => known.clone(),
                _ => ConversationState::ambiguous(&what, &remedy, Vec::new()),
            };
            report.unverified = true;
            report.drift = Some(what);
        }
    }
    if !is_recognised {
        report.drift = Some("its screen has none of the texts that show that it is ready, unless a menu covers them".into());
    }
    if let Some(session) = probe.ready_session() {
        report.last_used = last_turn(session, &report, !description.busy.is_empty());
    }
    report
}

/// When it last took a turn, if that is later than the record says. The time of its files, which the
/// report has, is not enough: some agents write nothing until a turn is over, and some write as they quit.
fn last_turn(session: &Session, report: &Report, shows_turns: bool) -> Option<Timestamp> {
    let written = report.last_used.filter(|written| *written > session.last_used);
    let now = Timestamp::now();
    match (session.mid_turn, report.activity.is_some_and(Activity::is_mid_turn)) {
        (false, true) => Some(now),
        (false, false) if shows_turns => written.filter(|written| *written + EXIT < now),
        _ => written,
    }
}

/// Follows the tie, and once more if a conversation on record seems to have vanished.
fn follow_patiently(probe: &Probe, screen: &Screen, home: &Path) -> Finding {
    let attempt = || match follow(probe, screen, home) {
        Ok(Finding::One(id)) if !is_valid_id(&id) => {
            Finding::Absent("its conversation's id is longer than okaeri allows".into())
        }
        Ok(finding) => finding,
        Err(error) => Finding::Absent(error.to_string()),
    };
    let finding = attempt();
    if matches!(finding, Finding::Absent(_)) && probe.ready_session().is_some() {
        std::thread::sleep(REWRITE);
        return attempt();
    }
    finding
}

/// Adds the conversation to a report, with what its files say.
fn read_conversation(probe: &Probe, id: &str, report: &mut Report) {
    report.conversation = ConversationState::Known(Conversation::new(id));
    let Some(store) = Store::of_process(probe) else { return };
    let may_be_unprompted = !report.used && !probe.is_known_prompted(id);
    let mut read = || -> io::Result<()> {
        if let Some(path) = store.find(id)? {
            let is_unprompted =
                may_be_unprompted && !has_turn(probe.description.turn.as_deref(), &path)?;
            let conversation = Conversation::at(id, Some(&path));
            report.conversation = ConversationState::identified(conversation, is_unprompted);
            report.last_used = store::modified(&path).filter(|time| *time >= probe.started());
        } else if let Some(path) = store.find_misplaced(id) {
            let expected = store.pattern.source();
            report.drift = Some(format!("it stores {} and not {expected}", path.display()));
        } else if may_be_unprompted {
            report.conversation = ConversationState::Unprompted(Conversation::new(id));
        } else if report.activity == Some(Activity::Idle) && !was_stored(probe, id) {
            let expected = store.pattern.source();
            report.drift = Some(format!("it has had a turn, and has stored nothing in {expected}"));
        }
        Ok(())
    };
    if let Err(error) = read() {
        report.drift = Some(error.to_string());
    }
}

/// Whether the conversation's files have ever been seen, so that their absence is a deletion.
fn was_stored(probe: &Probe, id: &str) -> bool {
    let conversation = probe.session_in(id).and_then(|session| session.conversation.get());
    conversation.is_some_and(|conversation| conversation.transcript.is_some())
}

/// Whether a stored conversation holds a turn. Without a text that tells, any does.
pub fn has_turn(text: Option<&str>, path: &Path) -> io::Result<bool> {
    let Some(text) = text else { return Ok(true) };
    let tail = store::tail(path, SEARCHED_FOR_A_TURN)?;
    Ok(tail.contains(text) || tail.len() as u64 >= SEARCHED_FOR_A_TURN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples;

    #[test]
    fn a_write_between_turns_counts_once_the_agent_has_outlived_it() {
        let last = |mid_turn, written, shows_turns| {
            let mut session = samples::session("app");
            session.mid_turn = mid_turn;
            let report = Report { last_used: Some(written), ..Report::default() };
            last_turn(&session, &report, shows_turns)
        };
        let (old, fresh) = (Timestamp::now() - 2 * EXIT, Timestamp::now() + 100 * EXIT);
        assert_eq!(last(false, fresh, true), None);
        assert_eq!(last(false, old, true), Some(old));
        assert_eq!(last(true, fresh, true), Some(fresh));
        assert_eq!(last(false, fresh, false), Some(fresh));
        assert_eq!(last(true, Timestamp::MIN, true), None);
    }
}
