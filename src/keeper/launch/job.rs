//! Bringing one session back: resume, try once more, fall back, and say which it was.

use std::sync::mpsc::Receiver;

use anyhow::Result;
use jiff::Timestamp;

use super::desk::Desk;
use super::handoff::Handoff;
use super::recipe::Recipe;
use super::verdict::{self, Exit, Launched, Starting};
use crate::agents::Opening;
use crate::host::{self, service};
use crate::keeper::Keeper;
use crate::keeper::paste::okaeri;
use crate::keeper::restore::Manner;
use crate::model::{
    Cause, Conversation, LaunchResult, LiveAgent, OsText, Outcome, Record, State, life_cycle,
};
use crate::tmux::{self, Opened, Pane, Target};

pub struct Job<'a> {
    keeper: &'a Keeper,
    desk: &'a Desk,
    manner: &'a Manner,
    recipe: Recipe,
    /// Changed only by a launch that has come up.
    record: Record,
    pane: Option<Pane>,
    notes: Vec<String>,
    /// Hangs up when the agent may start.
    turn: Receiver<()>,
}

impl<'a> Job<'a> {
    pub fn new(
        keeper: &'a Keeper,
        desk: &'a Desk,
        manner: &'a Manner,
        mut recipe: Recipe,
        record: Record,
        turn: Receiver<()>,
    ) -> Self {
        let mut notes = std::mem::take(&mut recipe.notes);
        notes.extend(record.reason.clone().filter(|_| record.cause == Some(Cause::Leftover)));
        Self { keeper, desk, manner, recipe, record, pane: None, notes, turn }
    }

    pub fn run(mut self) -> LaunchResult {
        let cut_off_mid_turn = self.record.mid_turn;
        let mut verdict = self.open().unwrap_or_else(|error| {
            let mut verdict = self.failed(format!("{error:#}"), Exit::default());
            if error.is::<tmux::Error>() {
                verdict.record.cause = Some(Cause::NoTmux);
                verdict.record.crashes += 1;
            }
            verdict
        });
        verdict.notes.append(&mut self.notes);
        LaunchResult { cut_off_mid_turn, ..verdict }
    }

    fn open(&mut self) -> Result<LaunchResult> {
        if let Some(args) = self.manner.first_arguments.clone() {
            let launched = self.attempt(args, None)?;
            return Ok(self.conclude(launched, Outcome::New, None));
        }
        let conversation =
            self.keeper.conversation_to_resume(self.recipe.agent, &self.record).cloned();
        if let Some(pane) = self.desk.unfinished_launch(&self.record) {
            self.pane = Some(pane.clone());
            let launched = self.await_verdict(pane, conversation.as_ref());
            if !matches!(launched, Launched::Dead(_)) {
                return Ok(match &conversation {
                    Some(conversation) => self.conclude_resume(launched, conversation),
                    None => self.conclude(launched, Outcome::Running, None),
                });
            }
        }
        match conversation {
            Some(conversation) => self.resume(&conversation),
            None if self.record.doubt.is_none()
                && self.keeper.had_no_prompt(self.recipe.agent, &self.record) =>
            {
                self.start_afresh(Outcome::New, None)
            }
            None => {
                let reason = match &self.record.doubt {
                    Some(doubt) if doubt.candidates.is_empty() => {
                        format!("its conversation is not known: {}", doubt.why)
                    }
                    Some(doubt) => format!(
                        "its conversation is not known: {}; candidates: {}",
                        doubt.why,
                        doubt.candidates.join(", ")
                    ),
                    None => "its conversation was never seen".into(),
                };
                let candidate =
                    self.record.doubt.as_ref().and_then(|doubt| doubt.candidates.first().cloned());
                let verdict = self.start_afresh(Outcome::Fresh, Some(reason))?;
                Ok(suggest_conversation(verdict, candidate.as_deref()))
            }
        }
    }

    fn resume(&mut self, conversation: &Conversation) -> Result<LaunchResult> {
        let agent = self.recipe.agent;
        let prompt = self
            .keeper
            .config
            .restore
            .continue_prompt
            .as_deref()
            .filter(|_| self.record.mid_turn && agent.takes_prompt_on_resume());
        let mut retried = false;
        self.notes.extend(self.keeper.repair(agent, &self.record, conversation));
        let exit = loop {
            let hollow = self.keeper.is_hollow(agent, &self.record, conversation);
            let args = agent.arguments(&self.record, Opening::Resume { conversation, prompt });
            let exit = match self.attempt(args, Some(conversation))? {
                Launched::Dead(exit) => exit,
                launched @ Launched::Ready(_) if hollow => {
                    let reason = "its transcript holds no turns, so the conversation opened empty";
                    return Ok(self.conclude(launched, Outcome::Fresh, Some(reason.into())));
                }
                launched => {
                    self.notes.extend(prompt.map(|_| "it was prompted to go on".into()));
                    return Ok(self.conclude_resume(launched, conversation));
                }
            };
            let said = exit.last_words.join(" ");
            let not_found =
                agent.profile().missing_conversation.iter().any(|sign| said.contains(sign));
            // Another agent's start may have swept it away since it was put back.
            let repairs = self.keeper.repair(agent, &self.record, conversation);
            if retried || exit.killed || (not_found && repairs.is_empty()) {
                break exit;
            }
            self.notes.extend(repairs);
            retried = true;
        };

        // A fresh start would meet the same end, or would give up a conversation that is sound.
        let blameless = exit.killed || matches!(exit.status, Some(0 | 126 | 127));
        if blameless || !self.manner.fall_back || service::manager().is_stopping() {
            return Ok(self.failed(describe("the resume", &exit), exit));
        }
        let reason = format!(
            "{}, so it was started without conversation {}",
            describe("the resume", &exit),
            conversation.id
        );
        let mut verdict = self.start_afresh(Outcome::Fresh, Some(reason))?;
        if verdict.outcome == Outcome::Fresh {
            verdict.last_words = exit.last_words;
        }
        Ok(suggest_conversation(verdict, Some(&conversation.id)))
    }

    fn start_afresh(&mut self, outcome: Outcome, reason: Option<String>) -> Result<LaunchResult> {
        let args = self.recipe.agent.arguments(&self.record, Opening::Fresh);
        let launched = self.attempt(args, None)?;
        if outcome == Outcome::New && !matches!(launched, Launched::Dead(_)) {
            // It held nothing, so its id is not worth keeping.
            self.record.conversation = None;
        }
        Ok(self.conclude(launched, outcome, reason))
    }

    fn attempt(
        &mut self,
        args: Vec<OsText>,
        conversation: Option<&Conversation>,
    ) -> Result<Launched> {
        let handoff = Handoff::new(&self.keeper.store)?;
        let how = Opened {
            command: &handoff.command()?,
            cwd: self.record.cwd.path(),
            env: &self.manner.env,
        };
        let again = self.pane.take().map(|pane| Target::Respawn { pane: pane.id });
        let pane = match again
            .and_then(|target| self.desk.tmux.open(&target, &how, &self.record.id).ok())
        {
            Some(pane) => pane,
            None => self.desk.seat(&self.record, &how, &mut self.notes)?,
        };
        self.pane = Some(pane.clone());
        _ = self.turn.recv();
        handoff.send(&self.recipe.order(&self.record, args))?;
        Ok(self.await_verdict(&pane, conversation))
    }

    fn await_verdict(&mut self, pane: &Pane, conversation: Option<&Conversation>) -> Launched {
        let record = &Record {
            conversation: conversation.cloned(),
            never_prompted: conversation.is_none(),
            run: None,
            ..self.record.clone()
        };
        let starting = Starting {
            agent: self.recipe.agent,
            record,
            tmux: &self.desk.tmux,
            server: &self.desk.server,
            pane,
        };
        self.keeper.await_verdict(&starting, &mut self.notes)
    }

    fn conclude_resume(&mut self, launched: Launched, conversation: &Conversation) -> LaunchResult {
        match &launched {
            Launched::Ready(sighting)
                if sighting.report.conversation_id() != Some(&conversation.id) =>
            {
                let reason = format!("it did not confirm conversation {}", conversation.id);
                suggest_conversation(
                    self.conclude(launched, Outcome::Fresh, Some(reason)),
                    Some(&conversation.id),
                )
            }
            _ => self.conclude(launched, Outcome::Resumed, None),
        }
    }

    /// `outcome` and `reason` are for a launch that is ready.
    fn conclude(
        &mut self,
        launched: Launched,
        outcome: Outcome,
        reason: Option<String>,
    ) -> LaunchResult {
        match launched {
            Launched::Ready(sighting) => {
                LaunchResult { reason, ..LaunchResult::new(self.occupied_by(&sighting), outcome) }
            }
            Launched::Dead(exit) => self.failed(describe("the agent", &exit), exit),
            Launched::Blocked(sighting, why) => {
                let mut record = self.record.clone();
                if let Some(sighting) = &sighting {
                    record = self.occupied_by(sighting);
                    record.state = State::Blocked;
                }
                record.reason = Some(why.clone());
                let at_a_known_dialog = sighting.is_some_and(|sighting| sighting.dialog.is_some());
                let pane = self.pane.as_ref().filter(|_| !at_a_known_dialog);
                LaunchResult {
                    last_words: pane
                        .map(|pane| verdict::last_words(&self.desk.tmux, &pane.id))
                        .unwrap_or_default(),
                    command: Some(okaeri("attach", &record.name, &[])),
                    notes: reason.into_iter().collect(),
                    ..LaunchResult::new(record, Outcome::Blocked).because(why)
                }
            }
        }
    }

    fn occupied_by(&self, sighting: &LiveAgent) -> Record {
        let (mut record, now) = (self.record.clone(), Timestamp::now());
        life_cycle::occupy(&mut record, sighting, true, now);
        life_cycle::absorb(&mut record, &sighting.report, now);
        record.machine.clone_from(&self.keeper.machine);
        if record.launch.sandbox.is_none() {
            record.launch.command.clone_from(&self.recipe.command);
        }
        record
            .launch
            .env
            .extend(self.recipe.env.get("PATH").map(|path| ("PATH".into(), path.clone())));
        record
    }

    fn failed(&mut self, reason: String, exit: Exit) -> LaunchResult {
        if let Some(pane) = self.pane.take() {
            self.desk.vacate(&self.record, &pane);
        }
        let clock = host::clock();
        let mut verdict = LaunchResult {
            last_words: exit.last_words,
            command: self.keeper.resume_line(&self.record),
            ..LaunchResult::new(self.record.clone(), Outcome::Failed).because(reason)
        };
        let explanation = verdict.explanation();
        let record = &mut verdict.record;
        if exit.killed && record.cause == Some(Cause::Crashed) {
            life_cycle::crashed(record, self.keeper.config.watch.revive_limit, clock.now);
            record.run.iter_mut().for_each(|run| run.ended = Some(clock.uptime_ms));
        } else {
            record.enter(State::Failed, Cause::LaunchFailed, explanation, clock.now);
        }
        verdict
    }
}

fn describe(what: &str, exit: &Exit) -> String {
    match exit.status {
        Some(status) if !exit.killed => format!("{what} exited with status {status}"),
        _ => format!("{what} was killed"),
    }
}

fn suggest_conversation(mut verdict: LaunchResult, id: Option<&str>) -> LaunchResult {
    if verdict.outcome == Outcome::Fresh {
        verdict.command =
            id.map(|id| okaeri("restore", &verdict.record.name, &["--conversation", id]));
    }
    verdict
}
