//! Carries out the plan for one session, and says how that ended.

use anyhow::Result;
use jiff::Timestamp;

use super::command::ResolvedCommand;
use super::panes::PaneAllocator;
use super::readiness::{self, Exit, Readiness, Starting};
use super::resume_line::resume_line;
use super::{dumps, read_back, server};
use crate::agents::{Agent, OpenMode, ServerExit};
use crate::backup;
use crate::context::Context;
use crate::environment::Shells;
use crate::exec_pipe::ExecPipe;
use crate::host::{self, Process, service};
use crate::model::plan::{History, Plan, refusal};
use crate::model::{
    Conversation, ConversationState, LaunchResult, LiveAgent, OsText, Outcome, Problem,
    ProblemKind, Session, Transition, WaitCause, reconcile, shell,
};
use crate::tmux::{self, Pane, PaneCommand, Target};

pub struct LaunchOptions {
    pub shells: Shells,
    /// Launch whatever differs.
    pub anyway: bool,
    /// Start without the conversation if it cannot be resumed.
    pub fall_back: bool,
    /// The arguments of a session that has never run.
    pub first_arguments: Option<Vec<OsText>>,
}

pub struct Job<'a> {
    pub context: &'a Context,
    pub panes: &'a PaneAllocator,
    pub options: &'a LaunchOptions,
    pub command: ResolvedCommand,
    /// Changed only by a launch that has come up.
    pub session: Session,
    pub pane: Option<Pane>,
    pub notes: Vec<String>,
}

/// The conversation that an agent is in when it has been started afresh with these arguments.
pub fn new_conversation(agent: &dyn Agent, args: &[OsText]) -> ConversationState {
    match agent.assigned_conversation(args) {
        Some(id) => ConversationState::Unprompted(Conversation::new(&id)),
        None => ConversationState::NoneYet,
    }
}

/// The result for a session that is not launched at all.
pub fn refuse(mut session: Session, problem: Problem) -> LaunchResult {
    let command = match problem.kind {
        ProblemKind::Directory => Some(shell::okaeri("restore", &session.label(), &[])),
        _ => resume_line(&session),
    };
    let (reason, cut_off_mid_turn) = (problem.to_string(), session.mid_turn);
    session.tmux_failures += u32::from(problem.kind == ProblemKind::Tmux);
    session.apply(Transition::Fail(problem), Timestamp::now());
    LaunchResult {
        command,
        cut_off_mid_turn,
        ..LaunchResult::new(session, Outcome::Failed).because(reason)
    }
}

impl Job<'_> {
    pub fn run(mut self, plan: Plan) -> LaunchResult {
        self.notes.append(&mut self.command.notes);
        self.session.differences.clear();
        if self.session.waits_because(WaitCause::Unrecorded) {
            self.notes.extend(self.session.status().reason());
        }
        let cut_off_mid_turn = self.session.mid_turn;
        let mut result = self.follow(plan).unwrap_or_else(|error| {
            self.close_pane();
            let kind =
                if error.is::<tmux::Error>() { ProblemKind::Tmux } else { ProblemKind::Launch };
            refuse(self.session.clone(), Problem::new(kind, format!("{error:#}"), ""))
        });
        result.notes.append(&mut self.notes);
        LaunchResult { cut_off_mid_turn, ..result }
    }

    fn follow(&mut self, plan: Plan) -> Result<LaunchResult> {
        if let Some(args) = self.options.first_arguments.clone() {
            let readiness = self.attempt(args, None)?;
            return Ok(self.finish(readiness, Outcome::New, None));
        }
        if let Some(before) = self.session.conversation.served().map(<[_]>::to_vec) {
            return self.serve(&before);
        }
        let conversation = match &plan {
            Plan::Resume { conversation, .. } => Some(conversation.clone()),
            // An agent that fails on a missing conversation may still find one that okaeri cannot.
            Plan::StartWithout(_) if self.command.agent.description().exits_if_missing => {
                self.session.conversation.get().cloned()
            }
            _ => None,
        };

        if let Some(pane) = self.panes.unfinished_launch(&self.session) {
            self.pane = Some(pane.clone());
            let expected =
                conversation.clone().map_or(ConversationState::NoneYet, ConversationState::Known);
            match (self.wait_for(pane, expected), &conversation) {
                (Readiness::Dead(_), _) => {}
                (readiness, Some(conversation)) => {
                    return Ok(self.finish_resume(readiness, conversation));
                }
                (readiness, None) => return Ok(self.finish(readiness, Outcome::Running, None)),
            }
        }
        match (conversation, plan) {
            (Some(conversation), _) => self.resume(&conversation),
            (None, Plan::StartWithout(problem)) => {
                let doubt = self.session.conversation.doubt();
                let candidate = doubt.and_then(|doubt| doubt.candidates.first());
                let candidate = candidate.or(self.session.conversation.id()).cloned();
                let result = self.start_fresh(Outcome::Fresh, Some(problem.what))?;
                Ok(suggest_conversation(result, candidate.as_deref()))
            }
            (None, _) => self.start_fresh(Outcome::New, None),
        }
    }

    fn resume(&mut self, conversation: &Conversation) -> Result<LaunchResult> {
        let (context, agent) = (self.context, self.command.agent);
        let description = agent.description();
        let prompt = match &context.config.restore.continue_prompt {
            Some(prompt)
                if self.session.mid_turn
                    && !description.prompt.is_empty()
                    && self.command.differences.is_empty() =>
            {
                Some(&**prompt)
            }
            _ => None,
        };
        self.notes.extend(backup::repair(context, agent, &self.session, conversation)?);
        if let Err(error) =
            dumps::load(&context.store, &self.command, &self.session, &conversation.id)
        {
            log::warn!(
                "cannot load the imported conversation of {}: {error:#}",
                self.session.label()
            );
        }
        let mut is_retry = false;
        let exit = loop {
            let is_empty =
                backup::history_of(context, agent, &self.session, conversation) == History::Lost;
            let args =
                self.command.arguments(&self.session, OpenMode::Resume { conversation, prompt });
            let exit = match self.attempt(args, Some(conversation))? {
                Readiness::Dead(exit) => exit,
                ready @ Readiness::Ready(_) if is_empty => {
                    let reason = "its transcript holds no turns, so the conversation opened empty";
                    return Ok(self.finish(ready, Outcome::Fresh, Some(reason.into())));
                }
                readiness => {
                    self.notes.extend(prompt.map(|_| "it was prompted to go on".into()));
                    return Ok(self.finish_resume(readiness, conversation));
                }
            };
            let said = exit.last_words.join(" ");
            let not_found = description.missing.iter().any(|text| said.contains(text));
            // Another agent's start may have deleted it since it was put back.
            let repairs = backup::repair(context, agent, &self.session, conversation)?;
            if is_retry || exit.killed || (not_found && repairs.is_empty()) {
                break exit;
            }
            self.notes.extend(repairs);
            is_retry = true;
        };

        // A fresh start would end the same way, or would give up a conversation that is sound.
        let is_unrelated = exit.killed || matches!(exit.status, Some(0 | 126 | 127));
        if is_unrelated || !self.options.fall_back || service::manager().is_stopping() {
            return Ok(self.fail("the resume", exit));
        }
        let reason = format!(
            "the resume {exit}, so it was started without conversation {}",
            conversation.id
        );
        let mut result = self.start_fresh(Outcome::Fresh, Some(reason))?;
        if result.outcome == Outcome::Fresh {
            result.last_words = exit.last_words;
        }
        Ok(suggest_conversation(result, Some(&conversation.id)))
    }

    /// Starts a server that had these conversations.
    fn serve(&mut self, before: &[Conversation]) -> Result<LaunchResult> {
        for conversation in before {
            self.notes.extend(backup::repair(
                self.context,
                self.command.agent,
                &self.session,
                conversation,
            )?);
        }
        self.pane = self.panes.unfinished_launch(&self.session).cloned();
        let waited = self.pane.clone().map(|pane| self.wait_for(&pane, ConversationState::NoneYet));
        let readiness = match waited {
            None | Some(Readiness::Dead(_)) => {
                self.attempt(self.command.arguments(&self.session, OpenMode::Fresh), None)?
            }
            Some(readiness) => readiness,
        };
        Ok(server::judge(self.finish(readiness, Outcome::New, None), before))
    }

    fn start_fresh(&mut self, outcome: Outcome, reason: Option<String>) -> Result<LaunchResult> {
        let args = self.command.arguments(&self.session, OpenMode::Fresh);
        let readiness = self.attempt(args, None)?;
        if outcome == Outcome::New && !matches!(readiness, Readiness::Dead(_)) {
            // It held nothing, so its id is not worth keeping.
            self.session.conversation = ConversationState::NoneYet;
        }
        Ok(self.finish(readiness, outcome, reason))
    }

    /// Runs the agent once, in the pane of the last attempt if there was one.
    fn attempt(
        &mut self,
        args: Vec<OsText>,
        conversation: Option<&Conversation>,
    ) -> Result<Readiness> {
        let expected = match conversation {
            Some(conversation) => ConversationState::Known(conversation.clone()),
            None => new_conversation(self.command.agent, &args),
        };
        let pipe = ExecPipe::new(&self.context.store)?;
        let command = PaneCommand {
            words: &pipe.command()?,
            cwd: self.session.cwd.path(),
            env: &self.options.shells.pane().env,
        };
        let target = self.pane.take().map(|pane| Target::Respawn { pane: pane.id });
        let pane =
            match target.map(|target| self.panes.tmux.open(&target, &command, &self.session.id)) {
                Some(Ok(pane)) => pane,
                _ => self.panes.open_pane(&self.session, &command, &mut self.notes)?,
            };
        self.pane = Some(pane.clone());
        pipe.send(&self.command.exec_request(&self.session, args))?;
        Ok(self.wait_for(&pane, expected))
    }

    fn wait_for(&mut self, pane: &Pane, conversation: ConversationState) -> Readiness {
        let mut expected = self.session.without_run();
        if !expected.is_server() {
            expected.conversation = conversation;
        }
        let starting = Starting {
            agent: self.command.agent,
            session: &expected,
            tmux: &self.panes.tmux,
            server: &self.panes.server,
            pane,
        };
        readiness::wait(&starting, &self.context.config.restore, &mut self.notes)
    }

    fn finish_resume(&mut self, readiness: Readiness, conversation: &Conversation) -> LaunchResult {
        match &readiness {
            Readiness::Ready(agent) if !agent.report.conversation.is(&conversation.id) => {
                let reason = format!("it did not confirm conversation {}", conversation.id);
                let result = self.finish(readiness, Outcome::Fresh, Some(reason));
                suggest_conversation(result, Some(&conversation.id))
            }
            Readiness::Ready(agent) if agent.report.unverified => {
                let reason = "not verified: the agent does not say which conversation it has open";
                self.finish(readiness, Outcome::Resumed, Some(reason.into()))
            }
            _ => self.finish(readiness, Outcome::Resumed, None),
        }
    }

    /// Makes the result. `outcome` and `reason` are for an agent that is ready.
    fn finish(
        &mut self,
        readiness: Readiness,
        outcome: Outcome,
        reason: Option<String>,
    ) -> LaunchResult {
        if let Readiness::Ready(agent) | Readiness::Blocked(Some(agent), _) = &readiness
            && let Some(problem) = self.compare(agent)
        {
            _ = Process::end(&Vec::from_iter(
                [agent.process.clone()].into_iter().chain(agent.report.worker.clone()),
            ));
            self.close_pane();
            return refuse(self.session.clone(), problem);
        }
        let (agent, why) = match readiness {
            Readiness::Ready(agent) => {
                return LaunchResult {
                    reason,
                    ..LaunchResult::new(self.bound_to(&agent), outcome)
                };
            }
            Readiness::Dead(exit) => return self.fail("the agent", exit),
            Readiness::Blocked(agent, why) => (agent, why),
        };
        let (mut session, transition) = match &agent {
            Some(agent) => (self.bound_to(agent), Transition::Block(why.clone())),
            None => (self.session.clone(), Transition::Wait(WaitCause::Interrupted, why.clone())),
        };
        session.apply(transition, Timestamp::now());
        let mut result = LaunchResult::new(session, Outcome::Blocked).because(why);
        result.notes.extend(reason);
        if let Some(pane) = &self.pane {
            if agent.as_ref().is_none_or(|agent| agent.dialog.is_none()) {
                result.last_words = readiness::last_words(&self.panes.tmux, &pane.id);
            }
            // With no agent in its pane yet the session is not running, and `okaeri attach` refuses.
            let socket = OsText::new(self.panes.tmux.socket()).to_string();
            result.command = Some(match agent {
                Some(_) => shell::okaeri("attach", &result.session.label(), &[]),
                None => shell::line(["tmux", "-S", &socket, "attach", "-t", &pane.id]),
            });
        }
        result
    }

    /// Adds the differences that the live agent shows. Returns why it must be ended, if it must.
    fn compare(&mut self, agent: &LiveAgent) -> Option<Problem> {
        let found = read_back::differences(&self.command, &self.session, agent, &self.panes.server);
        let problem = refusal(&self.session, &found).filter(|_| !self.options.anyway);
        self.command.differences.extend(found);
        if problem.is_some() {
            self.session.differences.clone_from(&self.command.differences);
        }
        problem.map(|problem| Problem {
            what: format!("{}, so it was ended", problem.what),
            ..problem
        })
    }

    /// The session, with a live agent as its own.
    fn bound_to(&self, agent: &LiveAgent) -> Session {
        let (mut session, now) = (self.session.clone(), Timestamp::now());
        reconcile::bind_process(&mut session, agent, true, now);
        reconcile::apply_report(&mut session, &agent.report, now);
        session.machine.clone_from(&self.context.machine);
        session.launch.clone_from(&self.command.launch_after);
        session.differences.clone_from(&self.command.differences);
        session
    }

    fn close_pane(&mut self) {
        if let Some(pane) = self.pane.take() {
            self.panes.close_failed_pane(&self.session, &pane);
        }
    }

    /// The result for an agent that has exited. `what` is the subject of the reason.
    fn fail(&mut self, what: &str, exit: Exit) -> LaunchResult {
        self.close_pane();
        let mut result = LaunchResult::new(self.session.clone(), Outcome::Failed)
            .because(format!("{what} {exit}"));
        (result.last_words, result.command) = (exit.last_words, resume_line(&self.session));
        let (explanation, clock) = (result.explanation(), host::clock());
        let session = &mut result.session;
        let may_work_later = match session.is_server() {
            true => self.command.agent.server_exit(&result.last_words) != ServerExit::Refused,
            false => exit.killed && session.waits_because(WaitCause::Crashed),
        };
        let transition = if may_work_later {
            if let Some(run) = session.run_mut() {
                run.ended = Some(clock.uptime_ms);
            }
            reconcile::count_crash(session, self.context.config.watch.revive_limit, clock.now)
        } else {
            Transition::Fail(Problem::new(ProblemKind::Launch, explanation, ""))
        };
        session.apply(transition, clock.now);
        result
    }
}

fn suggest_conversation(mut result: LaunchResult, id: Option<&str>) -> LaunchResult {
    if let (Outcome::Fresh, Some(id)) = (result.outcome, id) {
        result.command =
            Some(shell::okaeri("restore", &result.session.label(), &["--conversation", id]));
    }
    result
}
