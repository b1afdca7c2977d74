//! Which records a restore is about.

use anyhow::{Result, bail};

use crate::keeper::paste::okaeri;
use crate::keeper::{Keeper, Look, Taken};
use crate::model::{Cause, Conversation, Event, Record, Records, State, plan};
use crate::tmux;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// None means all that are due.
    pub names: Vec<String>,
    /// Nobody asked for it: the watcher did.
    pub unasked: bool,
    /// Go back to the sessions of this generation.
    pub generation: Option<u64>,
    /// Go back to this conversation, in the one session that is named.
    pub conversation: Option<String>,
}

impl Selection {
    /// Points a record at the conversation that was asked for.
    pub(in crate::keeper) fn redirect(&self, record: &mut Record) {
        if let Some(id) =
            self.conversation.as_ref().filter(|id| record.conversation_id() != Some(id))
        {
            if record.never_prompted {
                record.conversation = None;
            }
            record.switch_conversation(Some(Conversation::new(id)), false);
            (record.doubt, record.never_prompted, record.mid_turn) = (None, false, false);
            record.enter(
                State::Waiting,
                Cause::Interrupted,
                "it was sent back to another conversation",
                jiff::Timestamp::now(),
            );
        }
    }
}

impl Keeper {
    /// The ids of the records to restore.
    pub(in crate::keeper) fn select(
        &self,
        selection: &Selection,
        ledger: &mut Records,
        look: &Look,
        events: &mut Vec<Event>,
    ) -> Result<Vec<String>> {
        self.count_leftovers(ledger, events, true);
        let ids = match selection.generation {
            Some(number) => self.go_back(number, &selection.names, ledger, look, events)?,
            None if selection.names.is_empty() => {
                let due = plan::due(ledger, &self.machine, selection.unasked).into_iter();
                let wanted = due
                    .filter(|record| !self.config.ignore.covers(&record.name, record.cwd.path()));
                let ids: Vec<_> = wanted.map(|record| record.id.clone()).collect();
                let foreign = ledger
                    .sessions
                    .iter()
                    .filter(|r| r.machine != self.machine && r.state != State::Closed)
                    .count();
                if foreign > 0 {
                    log::info!(
                        "{foreign} of the records belong to another machine; `okaeri restore NAME` brings one here"
                    );
                }
                ids
            }
            // By the time that the watcher's wish is carried out, the user may have had another.
            None if selection.unasked => selection
                .names
                .iter()
                .filter(|id| ledger.get(id).is_some_and(|r| r.state.is_lost()))
                .cloned()
                .collect(),
            None => ids_named(ledger, &selection.names)?,
        };
        if let (Some(id), [name]) = (&selection.conversation, &selection.names[..]) {
            check_redirection(ledger, name, id)?;
            return Ok(vec![ledger.one_named(name)?.id.clone()]);
        }
        for record in ledger.sessions.iter_mut().filter(|record| ids.contains(&record.id)) {
            if record.machine != self.machine {
                record.machine.clone_from(&self.machine);
                record.place.socket = crate::model::OsText::new(tmux::default_socket());
                record.run = None;
                record.enter(
                    State::Waiting,
                    Cause::Imported,
                    "it was taken over from another machine",
                    look.seen.clock.now,
                );
            }
            // Whoever asks, and a new boot, start the counts again.
            if !record.state.is_live() && (!selection.unasked || selection.names.is_empty()) {
                (record.crashes, record.relinks) = (0, 0);
            }
        }
        Ok(ids)
    }

    /// Takes the records of a generation that are not running now, as they were then.
    fn go_back(
        &self,
        number: u64,
        names: &[String],
        ledger: &mut Records,
        look: &Look,
        events: &mut Vec<Event>,
    ) -> Result<Vec<String>> {
        let past = self.store.generation(number)?;
        let ids = match names {
            [] => plan::due(&past, &self.machine, false)
                .iter()
                .map(|record| record.id.clone())
                .collect(),
            names => ids_named(&past, names)?,
        };
        for mut record in past.sessions.into_iter().filter(|record| ids.contains(&record.id)) {
            match ledger.get(&record.id) {
                Some(present) if present.state.is_live() => continue,
                Some(present) => {
                    let then =
                        std::mem::replace(&mut record.conversation, present.conversation.clone());
                    record.previous_conversations.clone_from(&present.previous_conversations);
                    record.switch_conversation(then, false);
                    record.run.clone_from(&present.run);
                }
                None => {}
            }
            record.enter(
                State::Waiting,
                Cause::Interrupted,
                format!("it was taken from generation {number}"),
                look.seen.clock.now,
            );
            events.push(Event::entered(&record));
            ledger.put(record)?;
        }
        Ok(ids)
    }

    /// Ends the agent that is in the way of `--conversation`.
    pub(in crate::keeper) fn make_way(
        &self,
        taken: &mut Taken,
        selection: &Selection,
    ) -> Result<()> {
        let Some(id) = &selection.conversation else {
            return Ok(());
        };
        let open = self.open_conversations(&taken.survey);
        for record in taken.records.iter_mut().filter(|record| record.conversation_id() != Some(id))
        {
            let look = &taken.survey.look;
            if let Some(place) = open.get(id) {
                bail!("conversation {id} is open in {place}; quit that first");
            }
            if record.state.is_live() {
                if look.is_working(record) || look.is_caller(record) {
                    bail!(
                        "{} is in the middle of a turn; try again when it is idle, from outside it",
                        record.name
                    );
                }
                self.empty_pane(look, record)?;
            }
            selection.redirect(record);
            let mut edit = self.store.edit()?;
            edit.ledger.put(record.clone())?;
            edit.commit(&[Event::entered(record)])?;
        }
        Ok(())
    }
}

fn ids_named(ledger: &Records, names: &[String]) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for name in names {
        ids.extend(ledger.named(name)?.iter().map(|record| record.id.clone()));
    }
    ids.sort();
    ids.dedup();
    Ok(ids)
}

fn check_redirection(ledger: &Records, name: &str, id: &str) -> Result<()> {
    let record = ledger.one_named(name)?;
    let agent = crate::agents::named(&record.agent)?;
    let on_disk = || {
        agent.files(record, &Conversation::new(id)).is_none_or(|files| files.transcript.exists())
    };
    if !Conversation::is_valid_id(id)
        || !(record.conversations().any(|known| known.id == id) || on_disk())
    {
        let show = okaeri("show", name, &[]);
        bail!("{name} has no conversation {id}; `{show}` lists those it has had");
    }
    let holds = |other: &&Record| {
        other.id != record.id && other.state != State::Closed && other.conversation_id() == Some(id)
    };
    match ledger.sessions.iter().find(holds) {
        Some(owner) => {
            let stop = okaeri("stop", &owner.name, &[]);
            bail!("conversation {id} belongs to {}; `{stop}` frees it", owner.name)
        }
        None => Ok(()),
    }
}
