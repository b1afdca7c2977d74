//! What one scan found, and the questions that it can answer.

use itertools::Itertools;

use super::tmux_servers::TmuxServer;
use crate::agents::{self, Probe};
use crate::host::{Process, Processes};
use crate::model::{Activity, Details, LiveAgent, Observation, Problem, ProcessId, Run, Session};
use crate::tmux::{Pane, Tmux};

pub struct Scan {
    pub observation: Observation,
    /// What could not be read or kept.
    pub problems: Vec<Problem>,
    pub processes: Processes,
    pub servers: Vec<TmuxServer>,
    /// Recorded agents that are alive though their pane is gone.
    pub paneless: Vec<ProcessId>,
}

impl Scan {
    pub fn live_agent(&self, session: &Session) -> Option<&LiveAgent> {
        self.observation.agent_of(session)
    }

    pub fn activity(&self, session: &Session) -> Option<Activity> {
        self.live_agent(session)?.report.activity
    }

    pub fn is_working(&self, session: &Session) -> bool {
        self.activity(session).is_some_and(Activity::is_working)
    }

    /// Reads a live session's question, input and pending work. This runs tmux and reads files.
    pub fn details(&self, session: &Session) -> Option<Details> {
        let (run, agent) = (session.live_run()?, agents::named(&session.agent).ok()?);
        let place = self.tmux(session).zip(self.pane(run));
        if place.is_none() && run.outside.is_none() {
            return None;
        }
        Some(agent.details(&Probe {
            description: agent.description(),
            process: self.processes.identified(&run.process)?,
            env: &session.launch.env,
            session: Some(session),
            has_pane: place.is_some(),
            title: &|| Some(place?.1.title.clone()),
            screen: &|| place?.0.screen(&run.pane).ok(),
            styled_screen: &|| place?.0.styled_screen(&run.pane).ok(),
            screen_changed: true,
        }))
    }

    /// What a session's agent, its worker and all below them have in RAM.
    pub fn memory_bytes(&self, session: &Session) -> Option<u64> {
        let ids = session.live_run()?.processes();
        let roots = ids.iter().filter_map(|id| self.processes.identified(id));
        let all = roots.flat_map(|root| self.processes.descendants(root).into_iter().chain([root]));
        // A worker may also be a descendant.
        let distinct = all.unique_by(|process| process.pid);
        distinct.filter_map(Process::resident_bytes).reduce(u64::saturating_add)
    }

    pub fn server(&self, id: &ProcessId) -> Option<&TmuxServer> {
        self.servers.iter().find(|server| server.id == *id)
    }

    /// The server that a session's process is on.
    pub fn tmux(&self, session: &Session) -> Option<&Tmux> {
        Some(&self.server(&session.run.as_ref()?.server)?.tmux)
    }

    pub fn pane(&self, run: &Run) -> Option<&Pane> {
        self.server(&run.server)?.listed().iter().find(|pane| pane.id == run.pane)
    }

    /// Whether a server is alive and does not answer.
    pub fn is_unreachable(&self, id: &ProcessId) -> bool {
        self.server(id).is_some_and(|server| server.panes.is_err())
            && Process::identified(id).is_some()
    }

    /// Whether there are tmux servers, and none of them answers.
    pub fn is_all_unreachable(&self) -> bool {
        !self.servers.is_empty()
            && self.servers.iter().all(|server| self.is_unreachable(&server.id))
    }

    /// Whether this command was run by the session's agent.
    pub fn is_caller(&self, session: &Session) -> bool {
        let agent = session.live_run().and_then(|run| self.processes.identified(&run.process));
        let Some(agent) = agent else { return false };
        if let Some(own) = self.processes.get(std::process::id())
            && self.processes.ancestors(own).any(|above| above.pid == agent.pid)
        {
            return true;
        }
        // Some agents run their tools in a daemon.
        let description = agents::named(&session.agent).map(|agent| agent.description());
        let marker = description.ok().and_then(|found| found.conversation_marker.as_ref());
        let marked = marker.and_then(|name| std::env::var(name).ok());
        session.mid_turn && marked.is_some_and(|id| session.conversation.is(&id))
    }

    /// Whether an agent is working that has no file in which the end of its turn would show.
    pub fn needs_screens(&self) -> bool {
        self.observation.live.iter().any(|live| {
            live.report.activity.is_some_and(Activity::is_working)
                && agents::named(&live.agent)
                    .is_ok_and(|agent| agent.description().watch.is_empty())
        })
    }
}
