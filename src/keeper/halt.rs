//! Ending sessions on purpose: stop, park, restart and forget.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Signal;

use super::chores::Chore;
use super::recipe::Recipe;
use super::restore::Manner;
use super::{Keeper, Look, environment, handoff, leftovers};
use crate::child;
use crate::host::Process;
use crate::model::{Activity, Cause, Event, Ledger, Outcome, ProcessId, Record, State, Verdict};

const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Halt {
    Stop,
    Park,
    Restart,
}

fn end(process: &ProcessId) -> Result<()> {
    for signal in [Signal::TERM, Signal::KILL] {
        Process::signal(process, signal)?;
        if child::wait_for(GRACE, || {
            Process::identified(process).is_none().then_some(())
        })
        .is_some()
        {
            return Ok(());
        }
    }
    bail!(
        "process {} will not end; is it stuck on a disk or a mount?",
        process.pid
    )
}

impl Look {
    pub fn activity(&self, record: &Record) -> Option<Activity> {
        self.sighting(record)?.report.activity
    }

    pub fn is_working(&self, record: &Record) -> bool {
        self.activity(record).is_some_and(Activity::is_working)
    }
}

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
        match survey
            .ledger
            .get(id)
            .and_then(|record| self.time_to_park(record, &survey))
        {
            Some(Duration::ZERO) => self.park(id, "it had been idle for long"),
            _ => Ok(()),
        }
    }

    pub fn relink(&self, id: &str) -> Result<Verdict> {
        self.restart(id, "it had no Remote Control link", |record, look| {
            let unwanted = record
                .run
                .as_ref()
                .is_some_and(|run| run.used || run.was_linked)
                || look.is_working(record);
            ensure!(!unwanted, "it has been used or linked meanwhile");
            record.relinks += 1;
            Ok(())
        })
    }

    /// Carries out what [`Keeper::defer`] has put off. Nobody is listening, so a refusal is logged.
    pub fn halt_after_turn(&self, halt: Halt, id: &str) -> Result<()> {
        let asked = Instant::now();
        self.wait_until(id, |activity| match activity {
            Some(activity) if halt == Halt::Park => !activity.is_working(),
            Some(activity) => !activity.is_mid_turn(),
            // An agent that does not say what it is doing is given time to answer.
            None => asked.elapsed() > GRACE * 2,
        })?;
        // The answer is still on its way to the transcript and the phone.
        std::thread::sleep(Duration::from_secs(1));
        let done = match halt {
            Halt::Stop => self.stop(id),
            Halt::Park => self.park(id, "it was parked"),
            Halt::Restart => self
                .restart(id, "it was asked to restart", |_, _| Ok(()))
                .map(drop),
        };
        if let (Err(error), Some(record)) = (&done, self.store.read()?.get(id)) {
            self.store.log(&[Event::new(
                record,
                "refused",
                format!("{error:#}"),
                jiff::Timestamp::now(),
            )]);
        }
        done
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
        let mark = |ledger: &mut Ledger, look: &Look, events: &mut Vec<Event>| {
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
            end(&run.process)?;
        }
        for record in &taken.records {
            self.secure(record);
            let look = &taken.survey.look;
            // A dead pane that stays would hold on to the name.
            if let (Some(tmux), Some(pane)) = (
                look.tmux(record),
                record.run.as_ref().and_then(|run| look.pane(run)),
            ) && (pane.dead || Process::find(pane.pid).is_none())
            {
                _ = tmux.close(&pane.id);
            }
        }
        Ok(())
    }

    /// Ends a record's agent and keeps its pane for the next, unless that is the user's own shell.
    pub(super) fn empty_pane(&self, look: &Look, record: &Record) -> Result<()> {
        let run = record.run.as_ref().context("it is not running")?;
        let (tmux, pane) = look
            .tmux(record)
            .zip(look.pane(run))
            .context("its tmux server cannot be reached")?;
        let root = look
            .processes
            .get(pane.pid)
            .filter(|root| !root.is_interactive_shell());
        let stand_in_shell = root.filter(|root| handoff::is_waiting_parent(root));
        if root.is_some() {
            tmux.keep(&pane.id, &record.id)?;
        }
        end(&run.process)?;
        if let Some(root) = root {
            // It is about to become a shell that nobody has asked for.
            if stand_in_shell.is_some() {
                Process::signal(&root.id(), Signal::KILL)?;
            }
            child::wait_for(Duration::from_secs(2), || {
                Process::identified(&root.id()).is_none().then_some(())
            });
        }
        self.secure(record);
        Ok(())
    }

    /// Ends a session's agent and opens its conversation again. One that could not come back is
    /// left running.
    pub fn restart(
        &self,
        id: &str,
        why: &str,
        prepare: impl Fn(&mut Record, &Look) -> Result<()>,
    ) -> Result<Verdict> {
        let login = environment::of_login(environment::of_caller());
        let mut env = login.clone();
        let mark = |ledger: &mut Ledger, look: &Look, events: &mut Vec<Event>| {
            let record = ledger.get_mut(id).context("it has been forgotten")?;
            if look.seen.claimed.contains(id) {
                return Ok(vec![id.to_owned()]);
            }
            let process = record
                .live_run()
                .and_then(|run| look.processes.identified(&run.process));
            let process = process
                .with_context(|| format!("it is {}, not running here", record.state.word()))?;
            // What was exported by hand is in no file, but the running agent still has it.
            env = login
                .clone()
                .into_iter()
                .chain(
                    environment::unmarked(process.env().clone())
                        .into_iter()
                        .filter(|(name, _)| {
                            !login.contains_key(name) || record.launch.credentials.contains(name)
                        }),
                )
                .collect();
            if let Some(risk) = self.risk_to_conversation(record, &env) {
                bail!("{risk}, so it was left running");
            }
            prepare(record, look)?;
            record.enter(State::Waiting, Cause::Interrupted, why, look.seen.clock.now);
            events.push(Event::new(record, "restarting", why, look.seen.clock.now));
            Ok(vec![id.to_owned()])
        };
        let mut taken = self.take(mark, Err)?;
        for record in &taken.records {
            self.empty_pane(&taken.survey.look, record)?;
        }
        taken.survey.look = self.observe(&taken.survey.ledger, &self.vantage())?;
        let manner = Manner {
            env,
            fall_back: false,
            first_arguments: None,
        };
        let verdict = self
            .bring_back(taken, &manner, &mut |_, _| {})
            .pop()
            .context("it has been forgotten")?;
        Ok(match verdict.outcome {
            // Its conversation had gone to the background, and the old process there goes on.
            Outcome::Running => Verdict {
                outcome: Outcome::Failed,
                ..verdict
            },
            _ => verdict,
        })
    }

    /// Why ending the agent now could cost its conversation.
    pub(super) fn risk_to_conversation(
        &self,
        record: &Record,
        env: &crate::model::Environment,
    ) -> Option<String> {
        let agent = match Recipe::new(record, env) {
            Ok(recipe) => recipe.agent,
            Err(obstacle) => return Some(obstacle.what),
        };
        if let Some(doubt) = &record.doubt {
            return Some(format!("its conversation is not known: {}", doubt.why));
        }
        if let Some(file) = agent
            .required_files(record)
            .iter()
            .find(|file| !file.exists())
        {
            return Some(format!(
                "{}, which its flags name, is missing",
                file.display()
            ));
        }
        self.secure(record);
        let conversation = self.conversation_to_resume(agent, record)?;
        self.is_lost(agent, record, conversation)
            .then(|| "its transcript is gone, and there is no copy".into())
    }

    /// Erases a record and its copies. Its agent, if it runs, goes on unkept.
    pub fn forget(&self, id: &str) -> Result<()> {
        let taken = self.take(|_, _, _| Ok(vec![id.to_owned()]), Err)?;
        let mut edit = self.store.edit()?;
        // Should its process leave a registry file, that is not to be taken for an unknown session.
        let leftovers = taken.records.iter().filter_map(|record| {
            Some(leftovers::key(
                record.conversation_id()?,
                record.process()?.pid,
            ))
        });
        edit.ledger.seen_leftovers.extend(leftovers);
        edit.ledger.sessions.retain(|record| record.id != id);
        edit.ledger
            .forgotten
            .extend(taken.records.iter().filter_map(Record::process).cloned());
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
        Ok(())
    }

    /// Leaves a halt to a process of its own, for when the session that asked has had its say.
    pub fn defer(&self, halt: Halt, id: &str) -> Result<()> {
        Chore::Later {
            halt,
            id: id.into(),
        }
        .detach()
    }

    /// Returns when what the session is doing passes the test.
    pub fn wait_until(&self, id: &str, is_done: impl Fn(Option<Activity>) -> bool) -> Result<()> {
        let look = || -> Result<bool> {
            let survey = self.preview(self.store.read()?)?;
            Ok(survey
                .ledger
                .get(id)
                .is_none_or(|record| is_done(survey.look.activity(record))))
        };
        while !look()? {
            std::thread::sleep(Duration::from_millis(300));
        }
        Ok(())
    }
}
