//! Scans the machine and brings the records up to date, which is how every operation begins.

use std::time::Duration;

use anyhow::Result;

use crate::context::Context;
use crate::environment::Shells;
use crate::host::{self, Process};
use crate::model::reconcile::{self, Changes, Policy};
use crate::model::{Event, Observation, OsText, Records, Session, SessionId, names};
use crate::scan::{self, Changed, Scan, Screens, WatcherInfo};
use crate::store::{Claims, Edit, RecordsVersion};
use crate::workspace::{self, scrollback};
use crate::{backup, examine, wait};

/// A little under the watcher's timer.
const SCROLLBACK_INTERVAL: Duration = Duration::from_secs(55);

/// The records as a scan shows that they should be, and what that changed.
pub struct Snapshot {
    pub records: Records,
    pub scan: Scan,
    pub events: Vec<Event>,
}

/// Sessions that this command alone may act on.
pub struct Claimed {
    pub snapshot: Snapshot,
    pub sessions: Vec<Session>,
    pub claims: Claims,
}

/// What to do when the records cannot be written.
#[derive(Clone, Copy, PartialEq)]
pub enum IfUnsaved {
    Fail,
    Warn,
}

/// Returns the sessions that [`save`] would record, and writes nothing.
pub fn preview(context: &Context) -> Result<Snapshot> {
    preview_from(context, context.store.read()?)
}

pub fn preview_from(context: &Context, mut records: Records) -> Result<Snapshot> {
    let (scan, changes) = update(context, &mut records, &WatcherInfo::from_outside(context))?;
    Ok(Snapshot { records, scan, events: changes.events })
}

/// Records what is running.
pub fn save(context: &Context, watcher: &WatcherInfo) -> Result<Snapshot> {
    let mut edit = context.store.edit()?;
    let (scan, changes) = update(context, &mut edit.records, watcher)?;
    workspace::track(context, &mut edit.records, &scan);
    commit(context, &mut edit, &scan, &changes)?;
    Ok(Snapshot { records: edit.records, scan, events: changes.events })
}

/// Records what is running, and writes little if only turns have changed the records. Also returns
/// the version of the records that the snapshot holds.
pub fn save_for_watcher(
    context: &Context,
    watcher: &WatcherInfo,
) -> Result<(Snapshot, RecordsVersion)> {
    let mut edit = context.store.edit()?;
    let (scan, changes) = update(context, &mut edit.records, watcher)?;
    workspace::track(context, &mut edit.records, &scan);
    edit.commit_turns_apart(&changes.events)?;
    after_commit(context, &edit.records, &scan, &changes);
    let version = context.store.version();
    Ok((Snapshot { records: edit.records, scan, events: changes.events }, version))
}

/// Reads the agents of some sessions again, and records what their turns have changed. False if more
/// than that has changed, which takes a scan.
pub fn refresh(
    context: &Context,
    snapshot: &mut Snapshot,
    version: &mut RecordsVersion,
    ids: &[SessionId],
    changed: Changed,
) -> bool {
    let Snapshot { records, scan, .. } = snapshot;
    let screens = match changed {
        Changed::Pane => Screens::of(scan, ids.iter().filter_map(|id| records.get(id))),
        Changed::Files => Screens::default(),
    };
    let mut to_save = Vec::new();
    for id in ids {
        let Some(session) = records.get_mut(id).filter(|s| scan.observation.may_change(s)) else {
            continue;
        };
        let Some(live) = scan.read_again(session, changed, &screens) else { return false };
        if scan.live_agent(session).is_some_and(|before| before.report.name != live.report.name) {
            return false;
        }
        let (clock, machine) = (host::clock(), context.machine.clone());
        let seen = Observation { clock, machine, live: vec![live], ..Observation::default() };
        let mut alone = Records { sessions: vec![session.clone()], ..Records::default() };
        let changes = reconcile_by_config(context, &mut alone, &seen);
        let [after] = &alone.sessions[..] else { return false };
        let mut with_turn = session.clone();
        with_turn.set_turn_state(after.turn_state());
        if with_turn != *after || !changes.events.is_empty() {
            return false;
        }
        if after.turn_state().differs_from(&session.turn_state()) {
            to_save.push(id);
        }
        *session = with_turn;
        seen.live.into_iter().for_each(|live| scan.replace_live_agent(live));
    }
    let sessions: Vec<_> = to_save.into_iter().filter_map(|id| records.get(id)).collect();
    if !sessions.is_empty() {
        let Some(saved) = context.store.save_turns(records, *version, &sessions) else {
            return false;
        };
        *version = saved;
    }
    true
}

/// Records what is running, and copies its conversations.
pub fn save_and_back_up(context: &Context) -> Result<Snapshot> {
    save_and_back_up_with(context, &Shells::at_boot(context))
}

/// The same, for a caller that has more to ask the shell.
pub fn save_and_back_up_with(context: &Context, shells: &Shells) -> Result<Snapshot> {
    let mut snapshot = save(context, &WatcherInfo::from_outside(context))?;
    backup::back_up_all(context, &snapshot.records);
    examine::trace_new_sessions(context, &mut snapshot.records, shells)?;
    if context.config.workspace.scrollback {
        let edit = context.store.edit()?;
        scrollback::save_all(context, &edit.records, &snapshot.scan, Duration::ZERO);
    }
    Ok(snapshot)
}

/// Claims the sessions that `choose` returns, after waiting for any command that has one of them.
/// What `choose` changes is saved.
pub fn claim(
    context: &Context,
    if_unsaved: IfUnsaved,
    mut choose: impl FnMut(&mut Records, &Scan, &mut Vec<Event>) -> Result<Vec<SessionId>>,
) -> Result<Claimed> {
    let mut is_first_try = true;
    loop {
        let mut edit = context.store.edit()?;
        let watcher = WatcherInfo::from_outside(context);
        let (scan, mut changes) = update(context, &mut edit.records, &watcher)?;
        // An agent whose pane has just been killed takes a moment to follow it.
        if std::mem::take(&mut is_first_try) && !scan.paneless.is_empty() {
            drop(edit);
            let all_gone = || scan.paneless.iter().all(|id| Process::identified(id).is_none());
            wait::until(Duration::from_secs(5), all_gone);
            continue;
        }
        workspace::track(context, &mut edit.records, &scan);
        let ids = choose(&mut edit.records, &scan, &mut changes.events)?;
        if ids.iter().any(|id| scan.observation.claimed.contains(id)) {
            drop(edit);
            wait_until_unclaimed(context, &ids);
            continue;
        }
        let chosen = edit.records.sessions.iter().filter(|session| ids.contains(&session.id));
        let sessions = chosen.cloned().collect();
        let claims = context.store.claim(&edit, ids)?;
        match commit(context, &mut edit, &scan, &changes) {
            Err(error) if if_unsaved == IfUnsaved::Warn => log::warn!("{error:#}"),
            committed => committed?,
        }
        let snapshot = Snapshot { records: edit.records, scan, events: changes.events };
        return Ok(Claimed { snapshot, sessions, claims });
    }
}

fn wait_until_unclaimed(context: &Context, ids: &[SessionId]) {
    // A failure to look is reported by the next scan.
    let are_free = || {
        let claimed = context.store.claimed().unwrap_or_default();
        !ids.iter().any(|id| claimed.contains(id))
    };
    if !wait::until(Duration::from_secs(2), are_free) {
        log::info!("waiting for another okaeri that is working on the same sessions");
        wait::until(Duration::MAX, are_free);
    }
}

fn update(
    context: &Context,
    records: &mut Records,
    watcher: &WatcherInfo,
) -> Result<(Scan, Changes)> {
    let mut scan = scan::scan(context, records, watcher)?;
    let mut changes = reconcile_by_config(context, records, &scan.observation);
    names::assign_subnames(records, |session| {
        let pane = session.live_run().and_then(|run| scan.pane(run));
        let window = pane.filter(|pane| !pane.window_automatic).map(|pane| &pane.window_name);
        let own = scan.live_agent(session).and_then(|live| live.report.name.as_ref());
        window.into_iter().chain(own).cloned().collect()
    });
    for event in &mut changes.events {
        if let Some(session) = records.get(&event.id).filter(|session| session.name == event.name) {
            event.name = session.label();
        }
    }
    for (pid, why) in &changes.skipped {
        log::debug!("process {pid} is not adopted: {why}");
    }
    for event in &changes.events {
        log::debug!("{}: {} ({})", event.name, event.what, event.why);
    }
    // Those of another boot may be another machine's, and alive.
    let boot = &scan.observation.clock.boot;
    records.forgotten.retain(|id| id.boot != *boot || scan.processes.identified(id).is_some());
    records.forgotten.drain(..records.forgotten.len().saturating_sub(100));
    scan.problems.append(&mut changes.problems);
    Ok((scan, changes))
}

fn reconcile_by_config(context: &Context, records: &mut Records, seen: &Observation) -> Changes {
    let config = &context.config;
    let policy = Policy {
        close_after: config.watch.close_after.0,
        revive_limit: config.watch.revive_limit,
        is_ignored: &|name: &str, cwd: &OsText| config.ignore.covers(name, cwd.path()),
    };
    reconcile::reconcile(records, seen, &policy)
}

fn commit(context: &Context, edit: &mut Edit, scan: &Scan, changes: &Changes) -> Result<()> {
    edit.commit(&changes.events)?;
    after_commit(context, &edit.records, scan, changes);
    Ok(())
}

fn after_commit(context: &Context, records: &Records, scan: &Scan, changes: &Changes) {
    backup::erase(context, &changes.expired, records);
    release_recorded_panes(scan, records);
    scrollback::save_all(context, records, scan, SCROLLBACK_INTERVAL);
}

/// Releases the panes of a restore that was killed, which would stay when their agents quit.
fn release_recorded_panes(scan: &Scan, records: &Records) {
    for server in &scan.servers {
        let mut panes = Vec::new();
        for pane in server.listed() {
            if let Some(session) = pane.launched_for.as_ref().and_then(|id| records.get(id))
                && !scan.observation.claimed.contains(&session.id)
                && session.live_run().is_some_and(|r| r.server == server.id && r.pane == pane.id)
            {
                panes.push((pane.id.clone(), scan::needs_dead_pane(session)));
            }
        }
        server.tmux.release(&panes);
    }
}
