//! Records how processes have ended, and closes the sessions that a person ended.

use std::time::Duration;

use jiff::Timestamp;

use super::reports::apply_report;
use crate::model::clock::Clock;
use crate::model::conversation::ConversationState;
use crate::model::ending::{Ending, Meaning, Trace};
use crate::model::event::Event;
use crate::model::ids::SessionId;
use crate::model::lifecycle::windows::STABLE_RUN;
use crate::model::lifecycle::{Policy, Step, next_step};
use crate::model::observation::{Observation, Report};
use crate::model::problem::{Problem, ProblemKind};
use crate::model::records::Records;
use crate::model::run::Failure;
use crate::model::session::Session;
use crate::model::wish::{Want, When, Wish};

pub fn apply_all(records: &mut Records, seen: &Observation, policy: &Policy) -> Vec<Event> {
    let mut events = Vec::new();
    let now = seen.clock.now;
    let visitors = visitors(records, seen);
    for session in records.sessions.iter_mut().filter(|session| seen.may_change(session)) {
        let (before, mut event) = (session.reason(), None);
        if let Some(dead) = seen.dead.get(&session.id) {
            let is_visitor = visitors.contains(&session.id);
            let (report, trace) = (dead.report.as_ref(), dead.ending.evidence.trace);
            events.extend(apply_last_report(session, report, trace, is_visitor, now));
            event = if session.is_parked_from_outside() {
                close_if_quit(session, &dead.ending)
            } else {
                Some(record_ending(session, dead.ending.clone(), policy))
            };
        }
        if !session.is_live()
            && let Step::Leave { want, why, after: Duration::ZERO } =
                next_step(session, seen, policy)
        {
            event = Some(session.set_wish(Wish::new(want, why), now));
        }
        events.extend(event.filter(|_| session.reason() != before));
    }
    events
}

/// Takes in what a dead agent has left behind. Of a visitor to another's conversation, only the mode.
pub fn apply_last_report(
    session: &mut Session,
    report: Option<&Report>,
    trace: Trace,
    is_visitor: bool,
    now: Timestamp,
) -> Option<Event> {
    let report = report?;
    session.mode = report.mode.clone().or(session.mode.take());
    // A tidy end writes the mode down, whatever keys came before it.
    if let Some(terminal) = session.terminal_mut()
        && report.mode.is_some()
        && matches!(trace, Trace::Tidy | Trace::Quit)
    {
        terminal.last_prompt = now;
    }
    (report.ready && !is_visitor).then(|| apply_report(session, report, now))?
}

/// Records that a session's process has ended, or adds to what is known of that.
pub fn record_ending(session: &mut Session, mut ending: Ending, policy: &Policy) -> Event {
    let clock = ending.found.clone();
    session.change(clock.now, |session| {
        let Some(run) = &mut session.run else { return };
        ending.evidence.requested = session.wish.has_begun() && run.ending.is_none();
        ending.evidence.set_aside = ending.evidence.requested
            && session.wish.want != Want::Up
            && session.wish.request.as_ref().is_some_and(|request| request.names_losses);
        let has_nothing = session.conversation == ConversationState::Unseen
            || session.conversation.is_unprompted()
            || session.conversation.doubt().is_some_and(|doubt| doubt.candidates.is_empty());
        ending.evidence.at_first_dialog =
            !run.by_okaeri && !run.ready && (run.blocked.is_some() || has_nothing);
        if let Some(mut known) = run.ending.take() {
            known.complete(&ending);
            ending = known;
        }
        let (meaning, was_never_ready) = (ending.meaning(), run.by_okaeri && !run.ready);
        let was_stable = clock.age_of(run.started) > STABLE_RUN;
        let is_outside = run.outside.is_some();
        run.ending = Some(ending);
        match meaning {
            _ if session.wish.want != Want::Up => {
                (session.mid_turn, session.activity) = (false, None)
            }
            // A restart that was still waiting for its moment is called off by a quit.
            Meaning::Meant(_) | Meaning::MaybeMeant => session.wish.request = None,
            // The command may be waiting for another session, so the watcher starts this one.
            _ if let Some(request) = &mut session.wish.request => {
                request.by.take_if(|_| request.when == When::OnceIdle);
            }
            _ if is_outside => {}
            Meaning::Crash | Meaning::Unknown(_) if was_never_ready => {
                let problem = Problem::new(ProblemKind::Launch, "it ended before it was ready", "");
                session.failure.get_or_insert(Failure::new(problem, clock.clone()));
            }
            Meaning::Crash => {
                session.crashes *= u32::from(!was_stable);
                session.failure = count_crash(session, policy, &clock);
            }
            Meaning::WentDown | Meaning::Unknown(_) => {}
        }
    })
}

/// An agent outside tmux is parked as soon as it is found dead, which may be before the watcher has
/// heard of the keys that quit it.
fn close_if_quit(session: &mut Session, later: &Ending) -> Option<Event> {
    let is_on_terminal = session.terminal_mut().is_some();
    let ending = session.run.as_mut()?.ending.as_mut()?;
    ending.complete(later);
    let Meaning::Meant(why) = ending.meaning() else { return None };
    (is_on_terminal && session.wish.moved.is_none())
        .then(|| session.set_wish(Wish::new(Want::Closed, why), later.found.now))
}

/// The dead sessions that had another's conversation open too. It stays the other's, as it did
/// while both ran.
fn visitors(records: &Records, seen: &Observation) -> Vec<SessionId> {
    let last_open = |session: &Session| {
        let report = seen.dead.get(&session.id)?.report.as_ref()?;
        report.conversation.id().cloned()
    };
    let is_visitor = |session: &&Session| {
        let Some(id) = last_open(session) else { return false };
        let mut owners =
            records.sessions.iter().filter(|s| !s.is_closed() && s.conversation.is(&id));
        owners.any(|owner| last_open(owner).is_none_or(|last| last == id))
    };
    let in_doubt = records.sessions.iter().filter(|s| s.conversation.doubt().is_some());
    in_doubt.filter(is_visitor).map(|session| session.id.clone()).collect()
}

/// Counts a crash. Returns a failure if that makes too many in a row.
pub fn count_crash(session: &mut Session, policy: &Policy, clock: &Clock) -> Option<Failure> {
    session.crashes += 1;
    let what = match session.crashes {
        // An agent's server exits whenever the network is gone for long, so it is never given up.
        _ if session.is_agent_server() && policy.revive_limit > 0 => return None,
        crashes if crashes <= policy.revive_limit => return None,
        1 => "it crashed, and reviving is turned off".into(),
        crashes => format!("it crashed {crashes} times in a row"),
    };
    Some(Failure::new(Problem::new(ProblemKind::CrashLoop, what, ""), clock.clone()))
}
