//! Launches one session's agent, and makes a result of how it came up.

use anyhow::Result;
use jiff::Timestamp;

use super::command::ResolvedCommand;
use super::panes::PaneAllocator;
use super::read_back;
use super::readiness::{self, Exit, Readiness, Starting};
use super::resume_line::resume_line;
use crate::agents::{Agent, ServerExit};

use crate::context::Context;
use crate::environment::Shells;
use crate::exec_pipe::ExecPipe;
use crate::host::{self, Process};
use crate::model::plan::refusal;
use crate::model::{
    Conversation, ConversationState, LaunchResult, LiveAgent, OsText, Outcome, Problem,
    ProblemKind, Session, Transition, WaitCause, reconcile, shell,
};
use crate::tmux::{Pane, PaneCommand, Target};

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
    /// Runs the agent once, in the pane of the last attempt if there was one.
    pub(super) fn attempt(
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

    pub(super) fn wait_for(&mut self, pane: &Pane, conversation: ConversationState) -> Readiness {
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

    /// Makes the result. `outcome` and `reason` are for an agent that is ready.
    pub(super) fn finish(
        &mut self,
        readiness: Readiness,
        outcome: Outcome,
        reason: Option<String>,
    ) -> LaunchResult {
        if let Readiness::Ready(agent) | Readiness::Blocked(Some(agent), _) = &readiness
            && let Some(problem) = self.compare(agent)
        {
            let mut processes = vec![agent.process.clone()];
            processes.extend(agent.report.worker.clone());
            Process::end(&processes).unwrap_or_else(|error| log::warn!("{error:#}"));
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

    pub(super) fn close_pane(&mut self) {
        if let Some(pane) = self.pane.take() {
            self.panes.close_failed_pane(&self.session, &pane);
        }
    }

    /// The result for an agent that has exited. `what` is the subject of the reason.
    pub(super) fn fail(&mut self, what: &str, exit: Exit) -> LaunchResult {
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
