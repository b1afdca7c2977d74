//! The jobs that the state of the sessions calls for, now or after a wait.

use std::time::Duration;

use super::pace::{SEARCH_INTERVAL, START_UP};
use super::schedule::{Job, Need};
use crate::context::Context;
use crate::model::lifecycle::{Step, Task, next_step};
use crate::model::{IdleFacts, ProblemKind, Session, State};
use crate::ops::transfer::backup;
use crate::scan::{Scan, tmux_servers};
use crate::sync::snapshot::Snapshot;
use crate::sync::{examine, expiry};
use crate::{host, notify};

/// Sessions that start together are examined together.
const EXAMINE_AFTER: Duration = Duration::from_secs(1);

/// Lists the jobs that are needed, with the next step of each session among them.
pub fn list(context: &Context, snapshot: &mut Snapshot) -> Vec<Need> {
    snapshot.scan.observation.idle = Some(idle_facts(context, snapshot));
    let (seen, policy) = (&snapshot.scan.observation, context.config.policy());
    if seen.stopping {
        return Vec::new();
    }
    let mut needs = Vec::new();
    for (task, wait) in [
        (Task::Expire, expiry::is_due(context).then_some(Duration::ZERO)),
        (Task::Backup, backup::due_in(context)),
        (Task::Heartbeat, notify::heartbeat::due_in(context)),
    ] {
        needs.extend(wait.map(|wait| Need { job: Job::new(task), wait }));
    }
    let unattended =
        || snapshot.records.on(&context.machine).filter(|session| !seen.is_attended(session));
    let new = unattended().filter(|session| examine::is_due(context, session));
    if let Some(latest) = new.map(Session::since).max() {
        let wait = EXAMINE_AFTER.saturating_sub(seen.clock.age_of(latest));
        // A time that lies ahead would keep it waiting for as long as the clock was set back.
        let wait = if latest > seen.clock.now { Duration::ZERO } else { wait };
        needs.push(Need { job: Job::new(Task::Examine), wait });
    }
    for session in unattended() {
        let (task, wait) = match next_step(session, seen, &policy) {
            Step::Start { after } if session.is_agent_server() => (Task::Serve, after),
            Step::Start { after } => (Task::Revive, after),
            Step::Act { task, after } => (task, after),
            Step::Leave { .. } | Step::Hold(_) | Step::Nothing => continue,
        };
        let asked = session.wish.request.as_ref().map(|request| request.asked.uptime_ms);
        needs.push(Need { job: Job { task, session: Some(session.id.clone()), asked }, wait });
    }
    needs
}

fn idle_facts(context: &Context, Snapshot { records, scan, .. }: &Snapshot) -> IdleFacts {
    let config = &context.config;
    let running =
        || records.on(&context.machine).filter(|session| session.state() == State::Running);
    let is_linked = |session| scan.live_agent(session).is_some_and(|live| live.report.is_linked());
    let measured = running().filter(|_| config.watch.restart_above_mb.is_some());
    IdleFacts {
        is_online: config.restore.network_wait.0.is_zero()
            || running().all(|session| !session.had_link || is_linked(session))
            || host::has_default_route(),
        // Where no link shows, any session may be the one that is reached.
        last_reachable: running()
            .max_by_key(|session| (is_linked(session), session.last_used))
            .map(|last| last.id.clone()),
        memory: measured
            .filter_map(|session| Some((session.id.clone(), scan.memory_bytes(session)?)))
            .collect(),
    }
}

/// The time until a scan is due though nothing happens, if one is.
pub fn time_to_scan(context: &Context, snapshot: &Snapshot) -> Option<Duration> {
    let (seen, policy) = (&snapshot.scan.observation, context.config.policy());
    let mut waits = Vec::from_iter(has_unlisted_server(&snapshot.scan).then_some(SEARCH_INTERVAL));
    // No file changes when an agent stops at a dialog, so one that is starting is read again.
    for live in seen.live.iter().filter(|live| live.is_starting()) {
        let age = snapshot.scan.processes.identified(&live.process).map(|process| process.age());
        let age = age.filter(|age| *age < START_UP);
        waits.extend(age.map(|age| (age / 4).max(Duration::from_millis(400))));
    }
    let down = snapshot.records.sessions.iter().filter(|session| session.is_down());
    for session in down.filter(|session| seen.may_change(session)) {
        if let Step::Leave { after, .. } = next_step(session, seen, &policy) {
            waits.push(after);
        }
        // No event says that an agent which is not kept has let go of a conversation.
        waits.extend(session.failed_because(ProblemKind::Stray).then_some(Duration::from_secs(5)));
    }
    waits.into_iter().min()
}

/// Whether a tmux server is so new that the scan could not yet tell its socket.
fn has_unlisted_server(scan: &Scan) -> bool {
    scan.processes.iter().any(|process| {
        tmux_servers::is_tmux_server(process)
            && scan.server(&process.id()).is_none()
            && process.age() < Duration::from_secs(2)
            && tmux_servers::shares_home(process)
    })
}
