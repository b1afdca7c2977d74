//! Whether a session that has died was meant to.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Policy, absorb};
use crate::model::{Cause, Death, Event, Observation, Record, Records, State, Trace};

/// Deaths this close to each other have one cause.
const TOGETHER_MS: u64 = 5000;
/// A crash after this long is not part of a loop.
const STABLE: SignedDuration = SignedDuration::from_mins(10);

pub fn settle_all(
    ledger: &mut Records,
    seen: &Observation,
    policy: &Policy,
    events: &mut Vec<Event>,
) {
    let mut dead = Vec::new();
    for (index, record) in ledger.sessions.iter_mut().enumerate() {
        let Some(death) = seen.deaths.get(&record.id).filter(|_| seen.may_change(record)) else {
            continue;
        };
        dead.push((index, death, record.state, record.cause));
        if record.state.is_live() {
            settle(record, death, seen, policy, events);
        } else if record.cause == Some(Cause::Quiet)
            && matches!(death.ending.trace, Trace::Quit | Trace::Crash)
        {
            // Whoever saw it die first could not see how.
            settle(record, death, seen, policy, events);
        }
    }

    let unexplained = |record: &&Record| {
        matches!(record.cause, Some(Cause::Quiet | Cause::Together | Cause::Crashed))
            && record.process().is_some_and(|process| process.boot == seen.clock.boot)
    };
    let endings: Vec<_> = ledger.sessions.iter().filter(unexplained).filter_map(ended).collect();
    for (index, death, state, cause) in dead {
        let record = &mut ledger.sessions[index];
        if record.cause == Some(Cause::Quiet) {
            review_quiet(record, death, &endings, seen, policy);
        }
        if (record.state, record.cause) != (state, cause) {
            events.push(Event::entered(record));
        }
    }
}

fn ended(record: &Record) -> Option<u64> {
    record.run.as_ref()?.ended
}

fn settle(
    record: &mut Record,
    death: &Death,
    seen: &Observation,
    policy: &Policy,
    events: &mut Vec<Event>,
) {
    let now = seen.clock.now;
    if let Some(report) = death.ending.report.as_ref().filter(|report| report.ready) {
        events.extend(absorb(record, report, now));
    }
    let Some(run) = &mut record.run else { return };
    run.ended.get_or_insert(seen.clock.uptime_ms);
    let same_boot = run.process.boot == seen.clock.boot;
    let never_came_up = run.by_okaeri && !run.ready;
    let trace = death.ending.trace;

    let (state, cause, reason) = if trace == Trace::Quit {
        (State::Closed, Cause::Deliberate, "it was told to quit")
    } else if !same_boot {
        (State::Waiting, Cause::Interrupted, "the machine went down")
    } else if seen.stopping {
        (State::Waiting, Cause::Interrupted, "the system was shutting down")
    } else if never_came_up {
        (State::Failed, Cause::LaunchFailed, "it ended before it was ready")
    } else if !seen.watched && death.server_alive && trace == Trace::None {
        (State::Closed, Cause::Deliberate, "it ended tidily while its tmux server ran on")
    } else if !seen.watched {
        (State::Waiting, Cause::Interrupted, "it ended while nothing was watching")
    } else if trace == Trace::Crash {
        return crashed(record, policy.revive_limit, now);
    } else {
        (
            State::Waiting,
            Cause::Quiet,
            "it ended quietly, and will count as closed if it went alone",
        )
    };
    record.enter(state, cause, reason, now);
}

fn review_quiet(
    record: &mut Record,
    death: &Death,
    endings: &[u64],
    seen: &Observation,
    policy: &Policy,
) {
    let at = ended(record).unwrap_or_default();
    let same_boot = record.process().is_some_and(|process| process.boot == seen.clock.boot);
    let company = endings.iter().filter(|other| other.abs_diff(at) <= TOGETHER_MS).count() > 1;
    let (state, cause, reason) = if !same_boot || seen.stopping {
        (State::Waiting, Cause::Interrupted, "it ended just before the machine went down")
    } else if company {
        (State::Waiting, Cause::Together, "it ended together with other sessions")
    } else if !death.server_alive {
        (State::Waiting, Cause::Together, "it ended with its tmux server")
    } else if seen.clock.uptime_ms.saturating_sub(at) >= policy.close_after.as_millis() as u64 {
        (State::Closed, Cause::Deliberate, "it ended quietly and alone")
    } else {
        return;
    };
    record.enter(state, cause, reason, seen.clock.now);
}

/// Counts a crash, and gives up once there have been too many in a row.
pub fn crashed(record: &mut Record, revive_limit: u32, now: Timestamp) {
    let lasted = record.state.is_live()
        && record.run.as_ref().is_some_and(|run| now.duration_since(run.started) > STABLE);
    record.crashes = if lasted { 1 } else { record.crashes + 1 };
    if record.crashes > revive_limit {
        let reason = match record.crashes {
            1 => "it crashed, and reviving is turned off".into(),
            crashes => format!("it crashed {crashes} times in a row"),
        };
        record.enter(State::Failed, Cause::CrashLoop, reason, now);
    } else {
        record.enter(State::Waiting, Cause::Crashed, "it crashed", now);
    }
}

/// None after the first crash, then 1 s, 2 s, 4 s and so on, up to a minute.
pub fn revival_delay(crashes: u32) -> Duration {
    let seconds = crashes.checked_sub(2).map_or(0, |doublings| 2u64.saturating_pow(doublings));
    Duration::from_secs(seconds.min(60))
}
