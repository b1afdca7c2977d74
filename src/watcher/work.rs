//! What the watcher does when it wakes up. Only a scan reads the whole machine; the rest reads what
//! has changed, and says when that is more than it can record.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::needs;
use super::paths::{AgentPaths, FileChanges};
use super::schedule::{Job, Need};
use crate::context::Context;
use crate::host::{self, WatchList};
use crate::launch::menu;
use crate::model::lifecycle::Task;
use crate::model::{Records, Session, SessionId, State};
use crate::scan::{self, Changed, Sightings};
use crate::store::RecordsVersion;
use crate::sync::snapshot::{self, Snapshot};
use crate::{agents, copies, notify};

/// What the last scan found, kept up to date since.
pub struct Known {
    pub snapshot: Snapshot,
    /// The stored records that the snapshot holds.
    version: RecordsVersion,
    pub paths: AgentPaths,
    pub watch_list: WatchList,
}

/// The result of reading some agents again.
#[derive(PartialEq)]
pub enum Reading {
    NothingDue,
    /// A task or a notification may be due now.
    NeedsPlan,
    NeedsScan,
}

impl Known {
    /// Scans the machine and saves the records.
    pub fn scan(context: &Context, sightings: &Sightings) -> Result<Self> {
        let (snapshot, version) = snapshot::save_by(context, Some(sightings))?;
        snapshot.scan.problems.iter().for_each(|problem| log::warn!("{problem}"));
        for event in &snapshot.events {
            log::info!("{}: {} ({})", event.name, event.what, event.why);
        }
        answer_late_menus(context, &snapshot);
        let paths = AgentPaths::new(context, &snapshot);
        let mut watch_list = scan::watch_list(context, &snapshot.records, &snapshot.scan);
        watch_list.changes.extend(paths.of_conversations());
        Ok(Self { snapshot, version, paths, watch_list })
    }

    /// Whether no command has changed the records since.
    pub fn is_current(&self, context: &Context) -> bool {
        context.store.version() == self.version
    }

    /// Copies the conversations of the sessions that have started, ended or moved to another.
    pub fn back_up_changed_sessions(&self, context: &Context, before: &Records) {
        let before: HashMap<_, _> = before.sessions.iter().map(|old| (&old.id, old)).collect();
        let is_same = |old: &Session, new: &Session| {
            (old.process(), old.state(), &old.conversation, &old.cwd)
                == (new.process(), new.state(), &new.conversation, &new.cwd)
        };
        for session in self.snapshot.records.on(&context.machine) {
            if !before.get(&session.id).is_some_and(|old| is_same(old, session)) {
                copies::back_up(context, session);
            }
        }
    }

    /// Copies the files that have changed, unless the records cannot be read.
    pub fn copy(&self, context: &Context, changes: &mut FileChanges) {
        // A command may have forgotten a session since the scan, and erased its copy.
        let is_stale = !changes.to_copy.is_empty() && !self.is_current(context);
        let Ok(stored) = is_stale.then(|| context.store.read()).transpose() else { return };
        let records = stored.as_ref().unwrap_or(&self.snapshot.records);
        for (id, paths) in changes.to_copy.drain() {
            if let Some(session) = records.get(&id) {
                copies::back_up_changed(context, session, &Vec::from_iter(paths));
            }
        }
    }

    /// Adds the directories that have appeared among a conversation's side files to the watch list.
    pub fn add_directories_at(&mut self, path: &Path) {
        for directory in self.paths.directories_at(path) {
            if !self.watch_list.changes.contains(&directory) {
                self.watch_list.changes.push(directory);
            }
        }
    }

    pub fn read_again(
        &mut self,
        context: &Context,
        ids: &[SessionId],
        changed: Changed,
    ) -> Reading {
        let outline = |Snapshot { records, scan, .. }: &Snapshot| -> Vec<_> {
            let live = ids.iter().filter_map(|id| scan.live_agent(records.get(id)?));
            let reports = live.map(|live| &live.report);
            let outline = reports.map(|report| {
                let drift = report.drift.is_some();
                (report.activity, report.link.clone(), report.limit, report.logged_out, drift)
            });
            outline.collect()
        };
        let before = outline(&self.snapshot);
        if !snapshot::refresh(context, &mut self.snapshot, &mut self.version, ids, changed) {
            Reading::NeedsScan
        } else if outline(&self.snapshot) != before {
            Reading::NeedsPlan
        } else {
            Reading::NothingDue
        }
    }

    /// Posts the notifications that are due, and lists the tasks that are needed.
    pub fn needs(&mut self, context: &Context) -> Vec<Need> {
        let snapshot = &mut self.snapshot;
        snapshot.scan.observation.clock = host::clock();
        let mut needs = needs::list(context, snapshot);
        if let Some(wait) = notify::after_scan(context, snapshot) {
            needs.push(Need { job: Job::new(Task::Deliver), wait });
        }
        snapshot.events.clear();
        needs
    }
}

/// The menu may open just after the agent has called itself ready.
fn answer_late_menus(context: &Context, Snapshot { records, scan, .. }: &Snapshot) {
    let unclaimed = records.sessions.iter().filter(|session| scan.observation.may_change(session));
    for session in unclaimed.filter(|session| session.state() == State::Blocked) {
        if let Some(run) = session.live_run().filter(|run| run.by_okaeri && !run.used)
            && let (Ok(agent), Some(tmux)) = (agents::named(&session.agent), scan.tmux(session))
            && scan.pane(run).is_some_and(|pane| !pane.session_attached)
            && scan.activity(session).is_some()
            && let Some(note) =
                menu::answer(agent, context.config.restore.resume_menu, tmux, &run.pane)
        {
            log::info!("{}: {note}", session.label());
        }
    }
}
