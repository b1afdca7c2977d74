//! Observe, decide, act: where agents, tmux, the host and the store meet.

pub mod check;
pub mod chores;
mod halt;
mod later;
mod launch;
mod observe;
pub mod paste;
mod restart;
mod restore;
mod start;
mod transcripts;
mod transfer;
pub mod watch;
mod workspace;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
pub use later::Halt;
pub use launch::handoff;
pub use observe::look::Look;
pub use restore::selection::Selection;
pub use start::NewSession;
pub use transfer::Transfer;

use crate::config::Config;
use crate::host::{self, Process};
use crate::model::life_cycle::{self, Changes, Policy};
use crate::model::{Event, OsText, ProcessId, Record, Records};
use crate::store::{Claims, Edit, Store};
use crate::{agents, tmux, wait};

/// A little under the watcher's timer.
const SCROLLBACK_INTERVAL: Duration = Duration::from_secs(55);

pub struct Keeper {
    pub store: Store,
    pub config: Config,
    pub machine: String,
}

/// The records, made true by a look at the machine.
pub struct Survey {
    pub ledger: Records,
    pub look: Look,
    pub events: Vec<Event>,
}

/// Records that this command alone may act on.
struct Taken {
    survey: Survey,
    records: Vec<Record>,
    claims: Claims,
}

/// What a watcher knows that a look does not show.
#[derive(Default)]
struct Vantage {
    watched: bool,
    fatal_signals: Vec<(ProcessId, i32)>,
}

impl Keeper {
    pub fn open() -> Result<Self> {
        Ok(Self {
            store: Store::open(host::boot_id())?,
            config: Config::load(&agents::names()),
            machine: host::machine_id(),
        })
    }

    pub fn has_watcher(&self) -> bool {
        self.store.has_watcher(&self.machine)
    }

    fn vantage(&self) -> Vantage {
        Vantage { watched: self.has_watcher(), ..Vantage::default() }
    }

    pub fn tmux_program(&self, ledger: &Records) -> Result<PathBuf> {
        tmux::locate(ledger.sessions.iter().filter_map(|record| record.launch.env.get("PATH")))
    }

    /// What a snapshot would record. Nothing is written.
    pub fn preview(&self, mut ledger: Records) -> Result<Survey> {
        let (look, changes) = self.reconcile(&mut ledger, &self.vantage())?;
        Ok(Survey { ledger, look, events: changes.events })
    }

    /// The recorded sessions as they are now, and how many agents have no record yet.
    pub fn status(&self) -> Result<(Survey, usize)> {
        let ledger = self.store.read()?;
        let recorded: HashSet<_> = ledger.sessions.iter().map(|record| record.id.clone()).collect();
        let mut survey = self.preview(ledger)?;
        let unrecorded =
            survey.ledger.sessions.extract_if(.., |record| !recorded.contains(&record.id)).count();
        Ok((survey, unrecorded))
    }

    /// Records what is running, and copies its conversations.
    pub fn snapshot(&self) -> Result<Survey> {
        let survey = self.record(&self.vantage())?;
        self.secure_all(&survey.ledger);
        if self.config.workspace.scrollback {
            let edit = self.store.edit()?;
            self.keep_scrollback(&edit.ledger, &survey.look, Duration::ZERO);
        }
        Ok(survey)
    }

    fn record(&self, vantage: &Vantage) -> Result<Survey> {
        let mut edit = self.store.edit()?;
        let (look, changes) = self.reconcile(&mut edit.ledger, vantage)?;
        self.commit(&mut edit, &look, &changes)?;
        Ok(Survey { ledger: edit.ledger, look, events: changes.events })
    }

    fn reconcile(&self, ledger: &mut Records, vantage: &Vantage) -> Result<(Look, Changes)> {
        let mut look = self.observe(ledger, vantage)?;
        let policy = Policy {
            close_after: self.config.watch.close_after.0,
            revive_limit: self.config.watch.revive_limit,
            is_ignored: &|name: &str, cwd: &OsText| self.config.ignore.covers(name, cwd.path()),
        };
        let mut changes = life_cycle::reconcile(ledger, &look.seen, &policy);
        self.track_workspaces(ledger, &look);
        // Those of another boot may be another machine's, and alive.
        ledger.forgotten.retain(|id| {
            id.boot != look.seen.clock.boot || look.processes.identified(id).is_some()
        });
        ledger.forgotten.drain(..ledger.forgotten.len().saturating_sub(100));
        look.troubles.append(&mut changes.refusals);
        Ok((look, changes))
    }

    fn commit(&self, edit: &mut Edit, look: &Look, changes: &Changes) -> Result<()> {
        edit.commit(&changes.events)?;
        self.erase_copies(&changes.expired, &edit.ledger);
        look.release_recorded_launches(&edit.ledger);
        self.keep_scrollback(&edit.ledger, look, SCROLLBACK_INTERVAL);
        Ok(())
    }

    /// Claims the records whose ids `choose` gives, waiting for any command that has one of them.
    /// What `choose` changes is saved; `unsaved` says what becomes of a failure to save.
    fn take(
        &self,
        mut choose: impl FnMut(&mut Records, &Look, &mut Vec<Event>) -> Result<Vec<String>>,
        unsaved: fn(anyhow::Error) -> Result<()>,
    ) -> Result<Taken> {
        let mut patient = true;
        loop {
            let mut edit = self.store.edit()?;
            let (look, mut changes) = self.reconcile(&mut edit.ledger, &self.vantage())?;
            // An agent whose pane has just been killed takes a moment to follow it.
            if std::mem::take(&mut patient) && !look.paneless.is_empty() {
                drop(edit);
                let all_gone = || look.paneless.iter().all(|id| Process::identified(id).is_none());
                wait::until(Duration::from_secs(5), all_gone);
                continue;
            }
            let ids = choose(&mut edit.ledger, &look, &mut changes.events)?;
            if ids.iter().any(|id| look.seen.claimed.contains(id)) {
                drop(edit);
                let free = || {
                    let claimed = self.store.claimed();
                    !ids.iter().any(|id| claimed.contains(id))
                };
                if !wait::until(Duration::from_secs(2), free) {
                    log::info!("waiting for another okaeri that is working on the same sessions");
                    wait::until(Duration::MAX, free);
                }
                continue;
            }
            let records = edit
                .ledger
                .sessions
                .iter()
                .filter(|record| ids.contains(&record.id))
                .cloned()
                .collect();
            let claims = self.store.claim(&edit, ids)?;
            self.commit(&mut edit, &look, &changes).or_else(unsaved)?;
            let survey = Survey { ledger: edit.ledger, look, events: changes.events };
            return Ok(Taken { survey, records, claims });
        }
    }
}
