//! What is due now, and when the next thing will be.

use std::time::Duration;

use jiff::Timestamp;

use crate::background_task::BackgroundTask;
use crate::context::Context;
use crate::host;
use crate::model::{Activity, ProblemKind, Session, State, Status, WaitCause, reconcile};
use crate::snapshot::Snapshot;

/// No file changes when an agent stops at a dialog, so one that is starting is looked at again.
const START_UP: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Schedule {
    pub due: Vec<BackgroundTask>,
    pub next: Option<Duration>,
}

impl Schedule {
    pub fn add(&mut self, task: BackgroundTask, wait: Duration) {
        match (task, self.due.iter_mut().find(|due| matches!(due, BackgroundTask::Revive { .. }))) {
            _ if !wait.is_zero() => self.scan_in(wait),
            // Together, so that they are paced.
            (BackgroundTask::Revive { ids }, Some(BackgroundTask::Revive { ids: others })) => {
                others.extend(ids)
            }
            (task, _) => self.due.push(task),
        }
    }

    pub fn scan_in(&mut self, wait: Duration) {
        self.next = Some(self.next.map_or(wait, |next| next.min(wait)));
    }
}

fn since(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}

pub fn next_tasks(context: &Context, snapshot: &Snapshot) -> Schedule {
    let (seen, config) = (&snapshot.scan.observation, &context.config);
    let mut schedule = Schedule::default();
    for live in seen.live.iter().filter(|live| live.is_starting()) {
        let age = since(live.started, seen.clock.now);
        if age < START_UP {
            schedule.scan_in((age / 4).max(Duration::from_millis(400)));
        }
    }
    if seen.stopping {
        return schedule;
    }
    for session in snapshot
        .records
        .sessions
        .iter()
        .filter(|r| r.machine == context.machine && !seen.claimed.contains(&r.id))
    {
        let ended = session.run().and_then(|run| run.ended).unwrap_or_default();
        let dead_for = Duration::from_millis(seen.clock.uptime_ms.saturating_sub(ended));
        let id = session.id.clone();
        match session.status() {
            Status::Waiting { cause: WaitCause::EndedQuietly, .. } => {
                schedule.scan_in(config.watch.close_after.0.saturating_sub(dead_for))
            }
            Status::Waiting { cause: WaitCause::Crashed, .. } => schedule.add(
                BackgroundTask::Revive { ids: vec![id] },
                reconcile::revival_delay(session.crashes).saturating_sub(dead_for),
            ),
            _ if session.failed_because(ProblemKind::Tmux)
                && snapshot.scan.problems.is_empty()
                && session.tmux_failures <= config.watch.revive_limit =>
            {
                let delay = reconcile::revival_delay(session.tmux_failures + 2);
                schedule.add(
                    BackgroundTask::Revive { ids: vec![id] },
                    delay.saturating_sub(since(session.since(), seen.clock.now)),
                );
            }
            _ if session.failed_because(ProblemKind::Directory) && session.cwd.path().is_dir() => {
                schedule.add(BackgroundTask::Revive { ids: vec![id] }, Duration::ZERO)
            }
            _ => {
                if let Some(wait) = time_to_relink(context, session, snapshot) {
                    schedule.add(BackgroundTask::Relink { id }, wait);
                } else if let Some(wait) = time_to_park(context, session, snapshot) {
                    // One at a time: each may be what keeps another from being the last.
                    if !schedule.due.iter().any(|due| matches!(due, BackgroundTask::Park { .. })) {
                        schedule.add(BackgroundTask::Park { id }, wait);
                    }
                }
            }
        }
    }
    schedule
}

/// Only a process that okaeri launched, that nobody has used, and that should have had a link.
pub fn time_to_relink(
    context: &Context,
    session: &Session,
    snapshot: &Snapshot,
) -> Option<Duration> {
    let run = session
        .live_run()
        .filter(|run| run.by_okaeri && run.ready && !run.used && !run.was_linked)?;
    let idle = snapshot.scan.activity(session) == Some(Activity::Idle);
    let attended = snapshot.scan.pane(run)?.session_attached;
    if !session.had_link
        || session.relinks >= context.config.watch.relink_limit
        || !idle
        || attended
    {
        return None;
    }
    // Without a network an attempt would be wasted.
    if !context.config.restore.network_wait.0.is_zero() && !host::has_default_route() {
        return None;
    }
    let delay = context.config.watch.relink_after.0 * 2u32.pow(session.relinks.min(8));
    Some(delay.saturating_sub(since(session.since(), snapshot.scan.observation.clock.now)))
}

/// Never a busy session, one that somebody is looking at, or the last that a phone can reach.
pub fn time_to_park(context: &Context, session: &Session, snapshot: &Snapshot) -> Option<Duration> {
    let after = context.config.watch.park_after?.0;
    let (scan, run) = (&snapshot.scan, session.live_run()?);
    let running = || {
        snapshot
            .records
            .sessions
            .iter()
            .filter(|r| r.state() == State::Running && r.machine == context.machine)
    };
    let is_linked =
        |session: &Session| scan.live_agent(session).is_some_and(|live| live.report.is_linked());
    // Where no link shows, any session may be the one that is reached.
    let any_linked = running().any(is_linked);
    let last_reachable =
        running().filter(|r| is_linked(r) || !any_linked).max_by_key(|r| r.last_used)?;
    let spared = last_reachable.id == session.id
        || scan.pane(run)?.session_attached
        || session.conversation.doubt().is_some();
    let idle = session.state() == State::Running && scan.activity(session) == Some(Activity::Idle);
    (idle && !spared).then(|| {
        after.saturating_sub(since(
            session.last_used.max(session.since()),
            scan.observation.clock.now,
        ))
    })
}
