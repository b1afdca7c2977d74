//! Decides whether a session whose process is gone was meant to end.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::policy::Policy;
use super::reports::apply_report;
use crate::model::event::Event;
use crate::model::ids::SessionId;
use crate::model::observation::{DeadAgent, ExitKind, Observation};
use crate::model::problem::{Problem, ProblemKind};
use crate::model::records::Records;
use crate::model::session::Session;
use crate::model::status::{Transition, WaitCause};

/// Exits this close to each other have one cause.
const TOGETHER_MS: u64 = 5000;
/// A crash after this long is not part of a loop.
const STABLE: SignedDuration = SignedDuration::from_mins(10);

pub fn apply_all(
    records: &mut Records,
    seen: &Observation,
    policy: &Policy,
    events: &mut Vec<Event>,
) {
    let now = seen.clock.now;
    let mut exited = Vec::new();
    let visitors = visitors(records, seen);
    for (index, session) in records.sessions.iter_mut().enumerate() {
        let Some(dead) = seen.dead.get(&session.id) else { continue };
        if !seen.may_change(session) {
            continue;
        }
        exited.push((index, dead, session.status().clone()));
        // Whoever saw it end first may not have been able to see how.
        let is_explained_now = session.waits_because(WaitCause::EndedQuietly)
            && matches!(dead.evidence.kind, ExitKind::Quit | ExitKind::Crash);
        if session.is_live() || is_explained_now {
            match &dead.evidence.report {
                Some(report) if report.ready && !visitors.contains(&session.id) => {
                    events.extend(apply_report(session, report, now))
                }
                Some(report) => session.mode = report.mode.clone().or(session.mode.take()),
                None => {}
            }
            if let Some(run) = session.run_mut() {
                run.ended.get_or_insert(seen.clock.uptime_ms);
            }
            let transition = after_exit(session, dead, seen, policy);
            session.apply(transition, now);
        }
    }

    let is_unexplained = |session: &&Session| {
        let causes = [WaitCause::EndedQuietly, WaitCause::EndedTogether, WaitCause::Crashed];
        causes.iter().any(|&cause| session.waits_because(cause)) && seen.ran_in_this_boot(session)
    };
    let unexplained = records.sessions.iter().filter(is_unexplained);
    let exit_times: Vec<_> = unexplained.filter_map(|session| session.run()?.ended).collect();
    for (index, dead, before) in exited {
        let session = &mut records.sessions[index];
        if session.waits_because(WaitCause::EndedQuietly)
            && let Some(transition) = after_quiet_exit(session, dead, &exit_times, seen, policy)
        {
            session.apply(transition, now);
        }
        if *session.status() != before {
            events.push(session.status_event());
        }
    }
}

/// The dead sessions that had another's conversation open too. It stays the other's, as it did
/// while both ran.
fn visitors(records: &Records, seen: &Observation) -> Vec<SessionId> {
    let last_open = |session: &Session| {
        let report = seen.dead.get(&session.id)?.evidence.report.as_ref()?;
        report.conversation.id().cloned()
    };
    let mut visitors = Vec::new();
    for session in records.sessions.iter().filter(|s| s.conversation.doubt().is_some()) {
        let Some(id) = last_open(session) else { continue };
        let is_owner = |other: &Session| {
            !other.is_closed()
                && other.conversation.is(&id)
                && last_open(other).is_none_or(|last| last == id)
        };
        if records.sessions.iter().any(is_owner) {
            visitors.push(session.id.clone());
        }
    }
    visitors
}

fn wait(cause: WaitCause, reason: &str) -> Transition {
    Transition::Wait(cause, reason.into())
}

/// What becomes of a session when its exit is first seen.
fn after_exit(
    session: &mut Session,
    dead: &DeadAgent,
    seen: &Observation,
    policy: &Policy,
) -> Transition {
    let kind = dead.evidence.kind;
    if kind == ExitKind::Quit {
        Transition::Close("it was told to quit".into())
    } else if !seen.ran_in_this_boot(session) {
        wait(WaitCause::Interrupted, "the machine went down")
    } else if seen.stopping {
        wait(WaitCause::Interrupted, "the system was shutting down")
    } else if session.run().is_some_and(|run| run.by_okaeri && !run.ready) {
        Transition::Fail(Problem::new(ProblemKind::Launch, "it ended before it was ready", ""))
    } else if !seen.watched && dead.server_alive && kind == ExitKind::Clean {
        Transition::Close("it exited normally while its tmux server kept running".into())
    } else if !seen.watched {
        wait(WaitCause::Interrupted, "it ended while nothing was watching")
    } else if kind == ExitKind::Crash {
        count_crash(session, policy.revive_limit, seen.clock.now)
    } else {
        let reason = "it exited, and will count as closed unless others exit with it";
        wait(WaitCause::EndedQuietly, reason)
    }
}

/// What becomes of a session during the grace period after a quiet exit.
fn after_quiet_exit(
    session: &Session,
    dead: &DeadAgent,
    exit_times: &[u64],
    seen: &Observation,
    policy: &Policy,
) -> Option<Transition> {
    let at = session.run().and_then(|run| run.ended).unwrap_or_default();
    let close_by = exit_times.iter().filter(|other| other.abs_diff(at) <= TOGETHER_MS).count();
    if !seen.ran_in_this_boot(session) || seen.stopping {
        Some(wait(WaitCause::Interrupted, "it ended just before the machine went down"))
    } else if close_by > 1 {
        Some(wait(WaitCause::EndedTogether, "it ended together with other sessions"))
    } else if !dead.server_alive {
        Some(wait(WaitCause::EndedTogether, "it ended with its tmux server"))
    } else if seen.clock.uptime_ms.saturating_sub(at) >= policy.close_after.as_millis() as u64 {
        Some(Transition::Close("it exited, and no other session did".into()))
    } else {
        None
    }
}

/// Counts a crash. The session waits to be revived, or fails after too many in a row.
pub fn count_crash(session: &mut Session, revive_limit: u32, now: Timestamp) -> Transition {
    let was_stable = session.live_run().is_some_and(|run| now.duration_since(run.started) > STABLE);
    session.crashes = if was_stable { 1 } else { session.crashes + 1 };
    // A server exits whenever the network is gone for long, so it is never given up.
    if session.is_server() && revive_limit > 0 {
        return wait(WaitCause::Crashed, "it exited, though nobody asked it to");
    }
    let what = match session.crashes {
        crashes if crashes <= revive_limit => return wait(WaitCause::Crashed, "it crashed"),
        1 => "it crashed, and reviving is turned off".into(),
        crashes => format!("it crashed {crashes} times in a row"),
    };
    Transition::Fail(Problem::new(ProblemKind::CrashLoop, what, ""))
}

/// The wait before a revival: none after the first crash, then 1 s, 2 s, 4 s… up to a minute.
pub fn revival_delay(crashes: u32) -> Duration {
    let seconds = crashes.checked_sub(2).map_or(0, |doublings| 2u64.saturating_pow(doublings));
    Duration::from_secs(seconds.min(60))
}
