//! Launches one session's agent, and makes a result of how it came up.

use anyhow::Result;
use jiff::Timestamp;

use super::command::ResolvedCommand;
use super::panes::{Opening, PaneAllocator};
use super::read_back;
use super::readiness::{self, Exit, Readiness, Starting};
use super::resume_line::resume_line;
use crate::agents::{Agent, ServerExit};
use crate::context::Context;
use crate::environment::Shells;
use crate::host::{self, Process};
use crate::model::plan::refusal;
use crate::model::{
    Conversation, ConversationState, DeadPane, Failure, LaunchResult, LiveAgent, Meaning, Notice,
    OsText, Outcome, Problem, ProblemKind, Session, reconcile, shell,
};
use crate::tmux::{Pane, PaneCommand};
use crate::workspace;
use crate::workspace::exec_pipe::ExecPipe;

pub struct LaunchOptions {
    pub shells: Shells,
    /// The arguments of a session that has never run.
    pub first_arguments: Option<Vec<OsText>>,
}

pub struct Job<'a> {
    pub context: &'a Context,
    pub panes: &'a PaneAllocator<'a>,
    pub options: &'a LaunchOptions,
    pub command: ResolvedCommand,
    /// Changed only by a launch that has come up.
    pub session: Session,
    pub pane: Option<Pane>,
    /// The pipe at which `pane` waits, if it was opened ahead.
    pub pipe: Option<ExecPipe>,
    pub notes: Vec<String>,
    /// What ended with its last process.
    pub lost: Vec<Notice>,
    pub on_up: &'a dyn Fn(),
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
    session.fail(Failure::new(problem, host::clock()));
    let result = LaunchResult::new(session, Outcome::Failed).because(reason);
    LaunchResult { command, cut_off_mid_turn, ..result }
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
        let (pane, pipe) = match (self.pane.clone(), self.pipe.take()) {
            (Some(pane), Some(pipe)) => (pane, pipe),
            _ => self.open_pane()?,
        };
        self.pane = Some(pane.clone());
        let mut request = self.command.exec_request(&self.session, args);
        request.exit_file =
            Some(OsText::new(self.context.store.exits_directory().join(&*self.session.id)));
        self.options.shells.keep_alive_for(&request.env);
        pipe.send(&request)?;
        Ok(self.wait_for(&pane, expected))
    }

    fn open_pane(&mut self) -> Result<(Pane, ExecPipe)> {
        let pipe = ExecPipe::new(&self.context.store)?;
        let command = PaneCommand {
            words: &pipe.command()?,
            cwd: self.session.cwd.path(),
            env: &self.options.shells.pane().env,
        };
        let opening = &mut Opening { session: &self.session, command, notes: &mut self.notes };
        let respawned = self.pane.take().and_then(|pane| self.panes.respawn(&pane.id, opening));
        let pane = respawned.map_or_else(|| self.panes.open_pane(opening), Ok)?;
        Ok((pane, pipe))
    }

    pub(super) fn wait_for(&mut self, pane: &Pane, conversation: ConversationState) -> Readiness {
        let mut expected = self.session.without_run();
        if !expected.is_agent_server() {
            expected.conversation = conversation;
        }
        let starting = Starting {
            agent: self.command.agent,
            session: &expected,
            tmux: &self.panes.tmux,
            server: &self.panes.server,
            pane,
            screens: &self.panes.screens,
            on_up: self.on_up,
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
                let session = self.bound_to(&agent);
                return LaunchResult { reason, ..LaunchResult::new(session, outcome) };
            }
            Readiness::Dead(exit) => return self.fail("the agent", exit),
            Readiness::Blocked(agent, why) => (agent, why),
        };
        let mut session = agent.as_ref().map_or(self.session.clone(), |agent| self.bound_to(agent));
        match session.run.as_mut().filter(|_| agent.is_some()) {
            Some(run) => run.blocked = Some(why.clone()),
            None => {
                let failure =
                    Failure::new(Problem::new(ProblemKind::Blocked, &why, ""), host::clock());
                session.fail(Failure { remedy: self.attach_command(), ..failure });
            }
        }
        let mut result = LaunchResult::new(session, Outcome::Blocked).because(why);
        result.notes.extend(reason);
        if let Some(pane) = &self.pane {
            if agent.as_ref().is_none_or(|agent| agent.dialog.is_none()) {
                result.last_words =
                    readiness::last_words(&self.panes.tmux, &pane.id, &self.session);
            }
            result.command = match agent {
                Some(_) => Some(shell::okaeri("attach", &result.session.label(), &[])),
                None => self.attach_command(),
            };
        }
        result
    }

    /// With no agent in its pane yet the session is not running, and `okaeri attach` refuses.
    fn attach_command(&self) -> Option<String> {
        let socket = OsText::new(self.panes.tmux.socket()).to_string();
        Some(shell::line(["tmux", "-S", &socket, "attach", "-t", &self.pane.as_ref()?.id]))
    }

    /// Adds the differences that the live agent shows. Returns why it must be ended, if it must.
    fn compare(&mut self, agent: &LiveAgent) -> Option<Problem> {
        let found = read_back::differences(&self.command, &self.session, agent, &self.panes.server);
        let anyway = self.session.wish.request.as_ref().is_some_and(|request| request.anyway);
        let refused = refusal(&self.session, &found).filter(|_| !anyway);
        self.command.differences.extend(found);
        let problem = refused?;
        self.session.differences.clone_from(&self.command.differences);
        Some(Problem { what: format!("{}, so it was ended", problem.what), ..problem })
    }

    /// The session, with a live agent as its own.
    fn bound_to(&self, agent: &LiveAgent) -> Session {
        let (mut session, now) = (self.session.clone(), Timestamp::now());
        reconcile::bind_process(&mut session, agent, true, now);
        reconcile::apply_report(&mut session, &agent.report, now);
        session.machine.clone_from(&self.context.machine);
        session.draft = None;
        session.notices.retain(|notice| {
            notice.fix != "okaeri wake NAME" && notice.kind != ProblemKind::AtRisk
        });
        session.launch.clone_from(&self.command.launch_after);
        session.differences.clone_from(&self.command.differences);
        let dead_pane = workspace::wanted_dead_pane(&session, self.context.has_watcher());
        if let Some(run) = &mut session.run {
            (run.dead_pane, run.holds_pane) = (dead_pane, dead_pane != DeadPane::Closes);
        }
        // A person who has it restarted has dealt with how it was.
        if self.session.wish.has_begun() {
            session.crashes = 0;
            session.notices.retain(|notice| {
                !matches!(notice.kind, ProblemKind::Difference | ProblemKind::Refused)
            });
        }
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
        let (mut session, clock) = (self.session.clone(), host::clock());
        let is_revival = session.wish.request.is_none()
            && (session.ending().is_some_and(|ending| ending.meaning() == Meaning::Crash));
        let may_pass = match session.is_agent_server() {
            true => self.command.agent.server_exit(&exit.last_words) != ServerExit::Refused,
            false => exit.was_killed() && is_revival,
        };
        let (reason, policy) = (format!("{what} {exit}"), self.context.config.policy());
        let crash_loop = may_pass.then(|| reconcile::count_crash(&mut session, &policy, &clock));
        session.fail(crash_loop.flatten().unwrap_or_else(|| Failure {
            last_words: exit.last_words.join(" "),
            may_pass,
            ..Failure::new(Problem::new(ProblemKind::Launch, &reason, ""), clock)
        }));
        LaunchResult {
            command: resume_line(&session),
            last_words: exit.last_words,
            ..LaunchResult::new(session, Outcome::Failed).because(reason)
        }
    }
}
