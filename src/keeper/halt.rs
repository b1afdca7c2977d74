//! Ending sessions on purpose: stop, park and forget.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::launch::environment;
use super::restore::leftovers;
use super::{Keeper, Look};
use crate::host::Process;
use crate::model::{Cause, Event, Record, Records, State};

impl Keeper {
    pub fn stop(&self, id: &str) -> Result<()> {
        self.put_away(id, State::Closed, "it was stopped", |_, _| None)
    }

    /// Refuses a session that is working, or that might not wake.
    pub fn park(&self, id: &str, why: &str) -> Result<()> {
        let login = environment::of_login(environment::of_caller());
        self.put_away(id, State::Parked, why, |record, look| match record.state {
            State::Closed => Some("it is closed".into()),
            _ if look.is_working(record) => Some("it is working; try again when it is idle".into()),
            state if state.is_live() => Some(format!(
                "{}, so it was left running",
                self.risk_to_conversation(record, &login)?
            )),
            _ => None,
        })
    }

    pub fn park_if_still_idle(&self, id: &str) -> Result<()> {
        let survey = self.preview(self.store.read()?)?;
        match survey.ledger.get(id).and_then(|record| self.time_to_park(record, &survey)) {
            Some(Duration::ZERO) => self.park(id, "it had been idle for long"),
            _ => Ok(()),
        }
    }

    /// Closes or parks a session. `objection` may name a reason not to, by the latest look.
    pub fn put_away(
        &self,
        id: &str,
        state: State,
        why: &str,
        objection: impl Fn(&Record, &Look) -> Option<String>,
    ) -> Result<()> {
        let mut run = None;
        // The record says so first: a power cut in between then leaves it closed, as was meant.
        let mark = |ledger: &mut Records, look: &Look, events: &mut Vec<Event>| {
            let record = ledger.get_mut(id).context("it has been forgotten")?;
            if record.machine != self.machine && record.state.is_live() {
                bail!("it runs on another machine; do this there");
            }
            if let Some(objection) = objection(record, look) {
                bail!(objection);
            }
            run = record.live_run().cloned();
            record.enter(state, Cause::Deliberate, why, look.seen.clock.now);
            record.mid_turn = false;
            events.push(Event::entered(record));
            Ok(vec![id.to_owned()])
        };
        let taken = self.take(mark, Err)?;
        if let Some(run) = &run {
            Process::end(std::slice::from_ref(&run.process))?;
        }
        for record in &taken.records {
            self.secure(record);
            let look = &taken.survey.look;
            // A dead pane that stays would hold on to the name.
            if let (Some(tmux), Some(pane)) =
                (look.tmux(record), record.run.as_ref().and_then(|run| look.pane(run)))
                && (pane.dead || Process::find(pane.pid).is_none())
            {
                _ = tmux.close(&pane.id);
            }
        }
        Ok(())
    }

    /// Erases a record and its copies. Its agent, if it runs, goes on unkept.
    pub fn forget(&self, id: &str) -> Result<()> {
        let taken = self.take(|_, _, _| Ok(vec![id.to_owned()]), Err)?;
        let mut edit = self.store.edit()?;
        // Should its process leave a registry file, that is not to be taken for an unknown session.
        let leftovers = taken.records.iter().filter_map(|record| {
            Some(leftovers::key(record.conversation_id()?, record.process()?.pid))
        });
        edit.ledger.seen_leftovers.extend(leftovers);
        edit.ledger.erase(&[id]);
        edit.ledger.forgotten.extend(taken.records.iter().filter_map(Record::process).cloned());
        let now = jiff::Timestamp::now();
        edit.commit(
            &taken
                .records
                .iter()
                .map(|record| Event::new(record, "forgotten", "", now))
                .collect::<Vec<_>>(),
        )?;
        self.store
            .erase_from_generations(&[id])
            .context("cannot erase it from the earlier generations")?;
        self.erase_copies(&taken.records, &edit.ledger);
        self.erase_stray_scrollback(&edit.ledger);
        Ok(())
    }
}
