//! Reporting and recording verdicts.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::{Desks, Progress};
use crate::keeper::Keeper;
use crate::keeper::observe::look;
use crate::model::{Event, LaunchResult, Outcome};
use crate::store::Claims;

pub const SAVE_INTERVAL: Duration = Duration::from_millis(250);

/// The verdicts so far. They are saved in batches, since each save writes all the records.
pub struct Tally<'a> {
    keeper: &'a Keeper,
    claims: Claims,
    progress: Progress<'a>,
    total: usize,
    pub verdicts: Vec<LaunchResult>,
    saved: usize,
    next_save: Instant,
}

impl<'a> Tally<'a> {
    pub fn new(keeper: &'a Keeper, claims: Claims, progress: Progress<'a>, total: usize) -> Self {
        Self {
            keeper,
            claims,
            progress,
            total,
            verdicts: Vec::new(),
            saved: 0,
            next_save: Instant::now() + SAVE_INTERVAL,
        }
    }

    pub fn save_if_due(&mut self, desks: &Desks) {
        if Instant::now() >= self.next_save {
            self.save(desks);
        }
    }

    pub fn add(&mut self, verdict: LaunchResult) {
        (self.progress)(Some(&verdict), self.total);
        self.verdicts.push(verdict);
    }

    pub fn save(&mut self, desks: &Desks) {
        let began = Instant::now();
        let batch = &self.verdicts[self.saved..];
        self.saved = self.verdicts.len();
        let write = || -> Result<()> {
            let mut edit = self.keeper.store.edit()?;
            let mut events = Vec::new();
            for verdict in batch {
                edit.ledger.put(verdict.record.clone())?;
                if verdict.outcome != Outcome::Running {
                    let event = Event::new(
                        &verdict.record,
                        verdict.outcome.word(),
                        verdict.explanation(),
                        Timestamp::now(),
                    );
                    events.push(Event { cause: verdict.record.cause, ..event });
                }
            }
            edit.commit(&events)
        };
        if batch.is_empty() {
            return;
        }
        // Unreleased, a pane still says whose it is, and the next snapshot records it.
        match write() {
            Err(error) => log::warn!("{error:#}"),
            Ok(()) => {
                for desk in desks.values().flatten() {
                    let here = |verdict: &LaunchResult| {
                        let run = verdict
                            .record
                            .live_run()
                            .filter(|run| run.server == desk.server && run.by_okaeri)?;
                        Some((run.pane.clone(), look::shows_crash_by_pane(&verdict.record)))
                    };
                    desk.tmux.release(&batch.iter().filter_map(here).collect::<Vec<_>>());
                }
            }
        }
        batch.iter().for_each(|verdict| self.claims.release(&verdict.record.id));
        // Nothing is launched during a save, so with many records it is done less often.
        let pause = (began.elapsed() * 20).clamp(SAVE_INTERVAL, SAVE_INTERVAL * 8);
        self.next_save = Instant::now() + pause;
    }
}
