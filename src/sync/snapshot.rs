//! Scans the machine and brings the records up to date, which is how every operation begins.

use std::time::Duration;

use anyhow::Result;
use rustix::process::Signal;

use super::{examine, expiry, notices};
use crate::context::Context;
use crate::copies;
use crate::environment::Shells;
use crate::host::{self, Process};
use crate::model::reconcile::{self, Changes};
use crate::model::{Event, Observation, OsText, Records, SessionId, names};
use crate::scan::{self, Changed, Scan, Sightings};
use crate::store::{Edit, RecordsVersion};
use crate::workspace::{self, scrollback};

/// A little under the watcher's timer.
const SCROLLBACK_INTERVAL: Duration = Duration::from_secs(55);

/// The records as a scan shows that they should be, and what that changed.
pub struct Snapshot {
    pub records: Records,
    pub scan: Scan,
    pub events: Vec<Event>,
}

/// Returns the sessions that [`save`] would record, and writes nothing.
pub fn preview(context: &Context) -> Result<Snapshot> {
    preview_from(context, context.store.read()?)
}

pub fn preview_from(context: &Context, mut records: Records) -> Result<Snapshot> {
    let (scan, events) = update(context, &mut records, &Sightings::default())?;
    Ok(Snapshot { records, scan, events })
}

/// Records what is running.
pub fn save(context: &Context) -> Result<Snapshot> {
    save_by(context, None).map(|(snapshot, _)| snapshot)
}

/// The same, with the version of the records that the snapshot holds. A watcher gives what it has
/// seen, and writes little if only turns have changed the records.
pub fn save_by(
    context: &Context,
    watcher: Option<&Sightings>,
) -> Result<(Snapshot, RecordsVersion)> {
    let mut edit = context.store.edit()?;
    let (scan, events) =
        update(context, &mut edit.records, watcher.unwrap_or(&Sightings::default()))?;
    workspace::track(context, &mut edit.records, &scan);
    let write = if watcher.is_some() { Edit::commit_turns_apart } else { Edit::commit };
    commit(context, &mut edit, &scan, |edit| write(edit, &events))?;
    let version = context.store.version();
    Ok((Snapshot { records: edit.records, scan, events }, version))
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

    let mut to_save = Vec::new();
    for id in ids {
        let Some(session) = records.get_mut(id).filter(|s| scan.observation.may_change(s)) else {
            continue;
        };
        let Some(live) = scan.read_again(session, changed) else { return false };
        if scan.live_agent(session).is_some_and(|before| before.report.name != live.report.name) {
            return false;
        }
        let seen = Observation {
            clock: host::clock(),
            machine: context.machine.clone(),
            live: vec![live],
            watched: true,
            ..Observation::default()
        };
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
    let mut snapshot = save(context)?;
    copies::back_up_all(context, &snapshot.records);
    examine::trace_new_sessions(context, &mut snapshot.records, shells)?;
    expiry::erase_expired(context, &mut snapshot.records)?;
    if context.config.workspace.scrollback {
        let edit = context.store.edit()?;
        scrollback::save_all(context, &edit.records, &snapshot.scan, Duration::ZERO);
    }
    Ok(snapshot)
}

pub(super) fn update(
    context: &Context,
    records: &mut Records,
    sightings: &Sightings,
) -> Result<(Scan, Vec<Event>)> {
    let mut scan = scan::scan(context, records, sightings)?;
    let mut changes = reconcile_by_config(context, records, &scan.observation);
    changes.events.extend(names::make_way(records, scan.observation.clock.now));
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
    Ok((scan, changes.events))
}

fn reconcile_by_config(context: &Context, records: &mut Records, seen: &Observation) -> Changes {
    let (config, policy) = (&context.config, context.config.policy());
    let is_ignored = |name: &str, cwd: &OsText| config.ignore.covers(name, cwd.path());
    let changes = reconcile::reconcile(records, seen, &policy, &is_ignored);
    for session in records.sessions.iter_mut().filter(|session| session.machine == seen.machine) {
        notices::update(session, seen, &policy);
    }
    changes
}

/// Saves the records with `write`, and does to the panes what follows from them.
pub(super) fn commit<'s>(
    context: &Context,
    edit: &mut Edit<'s>,
    scan: &Scan,
    write: impl FnOnce(&mut Edit<'s>) -> Result<()>,
) -> Result<()> {
    let finish_panes = workspace::hold_panes(scan, &mut edit.records);
    write(edit)?;
    finish_panes();
    // An agent that is its pane's own command has no shell from which to bring it back after Ctrl-Z.
    for live in scan.observation.live.iter().filter(|live| live.report.suspended) {
        if scan.processes.identified(&live.process).is_some_and(Process::reads_its_terminal) {
            _ = Process::signal(&live.process, Signal::CONT);
        }
    }
    scrollback::save_all(context, &edit.records, scan, SCROLLBACK_INTERVAL);
    Ok(())
}
