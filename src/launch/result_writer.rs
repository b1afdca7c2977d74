//! Reports and records the results of launches.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::panes::PaneAllocator;
use crate::context::Context;
use crate::host;
use crate::model::{Event, LaunchResult, Observation, Session, shell};
use crate::store::{Claims, Store};
use crate::sync::notices;

/// Results are saved in batches, since each save writes all the records.
pub const SAVE_INTERVAL: Duration = Duration::from_millis(500);

/// Told how many results there will be: once at the start, and then with each as it arrives.
pub type Progress<'a> = &'a mut dyn FnMut(Option<&LaunchResult>, usize);

pub struct ResultWriter<'a> {
    context: &'a Context,
    is_watched: bool,
    claims: Claims,
    progress: Progress<'a>,
    total: usize,
    pub results: Vec<LaunchResult>,
    /// The sessions that are launched with changes, as they were before those.
    unchanged: Vec<Session>,
    saved: usize,
    last_save: Instant,
}

impl<'a> ResultWriter<'a> {
    pub fn new(context: &'a Context, claims: Claims, progress: Progress<'a>, total: usize) -> Self {
        progress(None, total);
        Self {
            context,
            is_watched: context.has_watcher(),
            claims,
            progress,
            total,
            results: Vec::new(),
            unchanged: Vec::new(),
            saved: 0,
            last_save: Instant::now(),
        }
    }

    /// Has a session keep the flags and variables that it had, if it does not come up with new ones.
    pub fn put_back_on_failure(&mut self, unchanged: Session) {
        self.unchanged.push(unchanged);
    }

    pub fn add(&mut self, mut result: LaunchResult) {
        let session = &mut result.session;
        let old = self.unchanged.iter().find(|old| old.id == session.id && !session.is_live());
        if let Some(old) = old {
            (session.launch, session.choices) = (old.launch.clone(), old.choices.clone());
            (session.mode, session.had_link) = (old.mode.clone(), old.had_link);
            result.command = Some(shell::okaeri("restore", &session.label(), &[]));
        }
        let (clock, machine) = (host::clock(), result.session.machine.clone());
        let new = result.notices(clock.now);
        result.session.notices.extend(new);
        let seen =
            Observation { clock, machine, watched: self.is_watched, ..Observation::default() };
        notices::update(&mut result.session, &seen, &self.context.config.policy());
        (self.progress)(Some(&result), self.total);
        self.results.push(result);
    }

    pub fn is_save_due(&self) -> bool {
        self.last_save.elapsed() >= SAVE_INTERVAL
    }

    /// Saves the new results, and then releases their panes and their claims.
    pub fn save(&mut self, servers: &[&PaneAllocator]) {
        let batch = &self.results[self.saved..];
        if batch.is_empty() {
            return;
        }
        match write(&self.context.store, batch) {
            Ok(()) => servers.iter().for_each(|server| release_panes(server, batch)),
            // Unreleased, a pane still says whose it is, and the next snapshot records it.
            Err(error) => log::warn!("{error:#}"),
        }
        for result in batch {
            self.claims.release(&result.session.id);
        }
        (self.saved, self.last_save) = (self.results.len(), Instant::now());
    }
}

fn write(store: &Store, results: &[LaunchResult]) -> Result<()> {
    let mut edit = store.edit()?;
    let (boot, mut events) = (host::boot_id(), Vec::new());
    for result in results {
        let before = edit.records.get(&result.session.id).and_then(Session::process);
        let after_boot = before.filter(|process| process.boot != boot).map(|_| boot.into());
        events.extend(result.event(Timestamp::now()).map(|event| Event { after_boot, ..event }));
        edit.records.put(result.session.clone())?;
    }
    edit.commit(&events)
}

fn release_panes(server: &PaneAllocator, results: &[LaunchResult]) {
    let runs = results.iter().filter_map(|result| result.session.live_run());
    let launched = runs.filter(|run| run.server == server.server && run.by_okaeri);
    server.tmux.release(&Vec::from_iter(launched.map(|run| (run.pane.clone(), run.dead_pane))));
}
