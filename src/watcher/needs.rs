//! The tasks that the state of the sessions calls for, now or after a wait.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::schedule::{Kind, Need, Task};
use crate::config::Config;
use crate::context::Context;
use crate::model::{
    Activity, Link, ProblemKind, ProcessId, Session, State, Status, WaitCause, reconcile,
};
use crate::snapshot::Snapshot;
use crate::{agents, examine, host, view};

/// Sessions that start together are examined together.
const EXAMINE_AFTER: Duration = Duration::from_secs(1);
/// How many times `watch.relink_after` a used session gets to regain its link by itself.
const RELINK_USED_FACTOR: u32 = 20;
/// The agent's idea of when a limit ends is not exact.
const LIMIT_MARGIN: Duration = Duration::from_secs(60);
/// A session that was used more recently than this may be about to be used again.
const IDLE_BEFORE_RESTART: Duration = Duration::from_secs(5 * 60);

/// Since when each live agent has been seen without a link.
#[derive(Default)]
pub struct Unlinked(HashMap<ProcessId, Instant>);

impl Unlinked {
    pub fn update(&mut self, snapshot: &Snapshot) {
        let live = snapshot.scan.observation.live.iter();
        let unlinked = live.filter(|live| live.report.link == Link::None);
        let since = |id: &ProcessId| self.0.get(id).copied().unwrap_or_else(Instant::now);
        self.0 = unlinked.map(|live| (live.process.clone(), since(&live.process))).collect();
    }
}

/// Lists what each session needs. Without `unlinked`, a missing link counts as long lost.
pub fn of_sessions(
    context: &Context,
    snapshot: &Snapshot,
    unlinked: Option<&Unlinked>,
) -> Vec<Need> {
    let (seen, config) = (&snapshot.scan.observation, &context.config);
    let mut needs = Vec::new();
    if seen.stopping {
        return needs;
    }
    let unclaimed = || snapshot.records.sessions.iter().filter(|session| seen.may_change(session));
    let new = unclaimed().filter(|session| examine::is_due(context, session));
    if let Some(latest) = new.map(Session::since).max() {
        let wait = EXAMINE_AFTER.saturating_sub(since(latest, snapshot));
        // A time that lies ahead would keep it waiting for as long as the clock was set back.
        let wait = if latest > seen.clock.now { Duration::ZERO } else { wait };
        needs.push(Need { task: Task { kind: Kind::Examine, session: None }, wait });
    }
    let last_reachable = LazyCell::new(|| last_reachable(context, snapshot));
    // Without a network an attempt to regain a link would be wasted.
    let is_online =
        LazyCell::new(|| config.restore.network_wait.0.is_zero() || host::has_default_route());
    for session in unclaimed() {
        let mut add = |kind, wait: Option<Duration>| {
            let task = || Task { kind, session: Some(session.id.clone()) };
            needs.extend(wait.map(|wait| Need { task: task(), wait }));
        };
        if !session.is_live() {
            let is_server = session.conversation.served().is_some();
            let kind = if is_server { Kind::Serve } else { Kind::Revive };
            add(kind, time_to_revive(config, session, snapshot));
            continue;
        }
        if !is_idle_and_unattended(session, snapshot) {
            continue;
        }
        let relink = time_to_relink(config, session, snapshot, unlinked).filter(|_| *is_online);
        if let Some((kind, wait)) = relink {
            add(kind, Some(wait));
        }
        // A session that has never been used is relinked soon, and may then be the last reachable.
        if let Some(after) = config.watch.park_after
            && !matches!(relink, Some((Kind::Relink, _)))
            && last_reachable.is_some_and(|last| last.id != session.id)
            && session.conversation.doubt().is_none()
        {
            add(Kind::Park, Some(after.0.saturating_sub(idle_for(session, snapshot))));
        }
        add(Kind::Continue, time_to_continue(config, session, snapshot));
        add(Kind::FreeMemory, time_to_free_memory(config, session, snapshot));
    }
    needs
}

/// The time until a scan is due though nothing happens, if one is.
pub fn time_to_scan(config: &Config, snapshot: &Snapshot) -> Option<Duration> {
    // No file changes when an agent stops at a dialog, so one that is starting is read again.
    const START_UP: Duration = Duration::from_secs(30);
    let seen = &snapshot.scan.observation;
    let mut waits = Vec::new();
    for live in seen.live.iter().filter(|live| live.is_starting()) {
        let age = snapshot.scan.processes.identified(&live.process).map(|process| process.age());
        let age = age.filter(|age| *age < START_UP);
        waits.extend(age.map(|age| (age / 4).max(Duration::from_millis(400))));
    }
    for session in &snapshot.records.sessions {
        if session.waits_because(WaitCause::EndedQuietly) && seen.may_change(session) {
            let left = config.watch.close_after.0.checked_sub(dead_for(session, snapshot));
            waits.extend(left);
        }
    }
    waits.into_iter().min()
}

fn since(then: Timestamp, snapshot: &Snapshot) -> Duration {
    snapshot.scan.observation.clock.now.duration_since(then).try_into().unwrap_or_default()
}

fn dead_for(session: &Session, snapshot: &Snapshot) -> Duration {
    let ended = session.run().and_then(|run| run.ended).unwrap_or_default();
    Duration::from_millis(snapshot.scan.observation.clock.uptime_ms.saturating_sub(ended))
}

fn idle_for(session: &Session, snapshot: &Snapshot) -> Duration {
    since(session.last_used.max(session.since()), snapshot)
}

fn is_idle_and_unattended(session: &Session, snapshot: &Snapshot) -> bool {
    let scan = &snapshot.scan;
    let pane = || scan.pane(session.live_run()?);
    session.state() == State::Running
        && scan.activity(session) == Some(Activity::Idle)
        && pane().is_some_and(|pane| !pane.session_attached)
}

fn time_to_revive(config: &Config, session: &Session, snapshot: &Snapshot) -> Option<Duration> {
    match session.status() {
        Status::Waiting { cause: WaitCause::Crashed, .. } => {
            let delay = reconcile::revival_delay(session.crashes);
            Some(delay.saturating_sub(dead_for(session, snapshot)))
        }
        _ if session.failed_because(ProblemKind::Tmux)
            && snapshot.scan.problems.is_empty()
            && session.tmux_failures <= config.watch.revive_limit =>
        {
            let delay = reconcile::revival_delay(session.tmux_failures + 2);
            Some(delay.saturating_sub(since(session.since(), snapshot)))
        }
        _ if session.failed_because(ProblemKind::Directory) && session.cwd.path().is_dir() => {
            Some(Duration::ZERO)
        }
        _ => None,
    }
}

/// For a session that should have a link and has none, unless the user has turned it off.
fn time_to_relink(
    config: &Config,
    session: &Session,
    snapshot: &Snapshot,
    unlinked: Option<&Unlinked>,
) -> Option<(Kind, Duration)> {
    let (run, live) = (session.live_run()?, snapshot.scan.live_agent(session)?);
    let has_attempts_left = session.relinks < config.watch.relink_limit;
    if !session.had_link || !run.ready || live.report.link != Link::None || !has_attempts_left {
        return None;
    }
    let after = config.watch.relink_after.0;
    if run.by_okaeri && !run.used && !run.was_linked {
        let delay = after * 2u32.pow(session.relinks.min(8));
        return Some((Kind::Relink, delay.saturating_sub(since(session.since(), snapshot))));
    }
    // One that was opened by hand without a link was meant to have none.
    if !config.watch.relink_used || !(run.was_linked || run.by_okaeri) {
        return None;
    }
    let lost_for = match unlinked {
        Some(unlinked) => unlinked.0.get(&run.process)?.elapsed(),
        None => Duration::MAX,
    };
    Some((Kind::RelinkUsed, (after * RELINK_USED_FACTOR).saturating_sub(lost_for)))
}

/// The session that is never parked, so that a phone can still reach the machine.
fn last_reachable<'a>(context: &'a Context, snapshot: &'a Snapshot) -> Option<&'a Session> {
    let running = snapshot.records.on(&context.machine).filter(|s| s.state() == State::Running);
    let is_linked =
        |session| snapshot.scan.live_agent(session).is_some_and(|live| live.report.is_linked());
    // Where no link shows, any session may be the one that is reached.
    running.max_by_key(|session| (is_linked(session), session.last_used))
}

fn time_to_continue(config: &Config, session: &Session, snapshot: &Snapshot) -> Option<Duration> {
    config.watch.continue_after_limit.as_ref()?;
    // An agent that is known only by its description never gets a prompt from okaeri.
    agents::entry(&session.agent).ok()?.code?;
    let until = snapshot.scan.live_agent(session)?.report.limit?.until?;
    let left = (until + LIMIT_MARGIN).duration_since(snapshot.scan.observation.clock.now);
    Some(left.try_into().unwrap_or_default())
}

fn time_to_free_memory(
    config: &Config,
    session: &Session,
    snapshot: &Snapshot,
) -> Option<Duration> {
    let limit = u64::from(config.watch.restart_above_mb?) << 20;
    // One that has not been used since its start would come back just as large.
    if !session.live_run()?.used || view::memory_bytes(&snapshot.scan, session)? <= limit {
        return None;
    }
    Some(IDLE_BEFORE_RESTART.saturating_sub(since(session.last_used, snapshot)))
}
