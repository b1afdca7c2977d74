//! Ending a session's agent in order to start it again.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Signal;

use super::launch::recipe::Recipe;
use super::launch::{environment, handoff};
use super::restore::Manner;
use super::{Keeper, Look};
use crate::host::Process;
use crate::model::{Cause, Environment, Event, LaunchResult, Outcome, Record, Records, State};
use crate::wait;

impl Keeper {
    /// Ends a session's agent and opens its conversation again. One that could not come back is
    /// left running.
    pub fn restart(
        &self,
        id: &str,
        why: &str,
        prepare: impl Fn(&mut Record, &Look) -> Result<()>,
    ) -> Result<LaunchResult> {
        let login = environment::of_login(environment::of_caller());
        let mut env = login.clone();
        let mark = |ledger: &mut Records, look: &Look, events: &mut Vec<Event>| {
            let record = ledger.get_mut(id).context("it has been forgotten")?;
            if look.seen.claimed.contains(id) {
                return Ok(vec![id.to_owned()]);
            }
            let process = record.live_run().and_then(|run| look.processes.identified(&run.process));
            let process = process
                .with_context(|| format!("it is {}, not running here", record.state.word()))?;
            // What was exported by hand is in no file, but the running agent still has it.
            env = login
                .clone()
                .into_iter()
                .chain(environment::unmarked(process.env().clone()).into_iter().filter(
                    |(name, _)| {
                        !login.contains_key(name) || record.launch.credentials.contains(name)
                    },
                ))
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
        let manner = Manner { env, fall_back: false, first_arguments: None };
        let verdict = self
            .bring_back(taken, &manner, &mut |_, _| {})
            .pop()
            .context("it has been forgotten")?;
        Ok(match verdict.outcome {
            // Its conversation had gone to the background, and the old process there goes on.
            Outcome::Running => LaunchResult { outcome: Outcome::Failed, ..verdict },
            _ => verdict,
        })
    }

    pub fn relink(&self, id: &str) -> Result<LaunchResult> {
        self.restart(id, "it had no Remote Control link", |record, look| {
            let unwanted = record.run.as_ref().is_some_and(|run| run.used || run.was_linked)
                || look.is_working(record);
            ensure!(!unwanted, "it has been used or linked meanwhile");
            record.relinks += 1;
            Ok(())
        })
    }

    /// Ends a record's agent and keeps its pane for the next, unless that is the user's own shell.
    pub(super) fn empty_pane(&self, look: &Look, record: &Record) -> Result<()> {
        let run = record.run.as_ref().context("it is not running")?;
        let (tmux, pane) =
            look.tmux(record).zip(look.pane(run)).context("its tmux server cannot be reached")?;
        let root = look.processes.get(pane.pid).filter(|root| !root.is_interactive_shell());
        let stand_in_shell = root.filter(|root| handoff::is_waiting_parent(root));
        if root.is_some() {
            tmux.keep(&pane.id, &record.id)?;
        }
        Process::end(std::slice::from_ref(&run.process))?;
        if let Some(root) = root {
            // It is about to become a shell that nobody has asked for.
            if stand_in_shell.is_some() {
                Process::signal(&root.id(), Signal::KILL)?;
            }
            wait::until(Duration::from_secs(2), || Process::identified(&root.id()).is_none());
        }
        self.secure(record);
        Ok(())
    }

    /// Why ending the agent now could cost its conversation.
    pub(super) fn risk_to_conversation(
        &self,
        record: &Record,
        env: &Environment,
    ) -> Option<String> {
        let agent = match Recipe::new(record, env) {
            Ok(recipe) => recipe.agent,
            Err(obstacle) => return Some(obstacle.what),
        };
        if let Some(doubt) = &record.doubt {
            return Some(format!("its conversation is not known: {}", doubt.why));
        }
        if let Some(file) = agent.required_files(record).iter().find(|file| !file.exists()) {
            return Some(format!("{}, which its flags name, is missing", file.display()));
        }
        self.secure(record);
        let conversation = self.conversation_to_resume(agent, record)?;
        self.is_lost(agent, record, conversation)
            .then(|| "its transcript is gone, and there is no copy".into())
    }
}
