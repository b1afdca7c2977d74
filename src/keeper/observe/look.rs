//! What one look found, and the questions that can be put to it.

use std::collections::HashMap;

use super::discover::{self, View};
use super::servers::{self, Server};
use crate::agents;
use crate::host::{Process, Processes};
use crate::keeper::Vantage;
use crate::model::{
    Activity, Death, LiveAgent, Observation, ProcessId, Record, Records, Run, Trace,
};
use crate::tmux::{Pane, Tmux};

pub struct Look {
    pub seen: Observation,
    /// What could not be looked at or kept, and what to do about it.
    pub troubles: Vec<String>,
    pub(in crate::keeper) processes: Processes,
    pub(in crate::keeper) servers: Vec<Server>,
    /// Recorded agents that are alive though their pane is gone.
    pub(in crate::keeper) paneless: Vec<ProcessId>,
    pub(in crate::keeper) sighting_by_pid: HashMap<u32, usize>,
}

impl Look {
    pub fn activity(&self, record: &Record) -> Option<Activity> {
        self.sighting(record)?.report.activity
    }

    pub fn is_working(&self, record: &Record) -> bool {
        self.activity(record).is_some_and(Activity::is_working)
    }

    pub fn sighting(&self, record: &Record) -> Option<&LiveAgent> {
        let process = record.process()?;
        let sighting = &self.seen.sightings[*self.sighting_by_pid.get(&process.pid)?];
        (sighting.process == *process).then_some(sighting)
    }

    pub(in crate::keeper) fn server(&self, id: &ProcessId) -> Option<&Server> {
        self.servers.iter().find(|server| server.id == *id)
    }

    /// The server that a record's process is on.
    pub fn tmux(&self, record: &Record) -> Option<&Tmux> {
        Some(&self.server(&record.run.as_ref()?.server)?.tmux)
    }

    pub(in crate::keeper) fn pane(&self, run: &Run) -> Option<&Pane> {
        self.server(&run.server)?.listed().iter().find(|pane| pane.id == run.pane)
    }

    pub(in crate::keeper) fn is_unreachable(&self, id: &ProcessId) -> bool {
        self.server(id).is_some_and(|server| server.panes.is_err())
            && Process::identified(id).is_some()
    }

    /// Whether there was tmux to look at and none of it could be.
    pub fn is_blind(&self) -> bool {
        !self.servers.is_empty()
            && self.servers.iter().all(|server| self.is_unreachable(&server.id))
    }

    pub(in crate::keeper) fn death_of(
        &self,
        record: &Record,
        run: &Run,
        vantage: &Vantage,
    ) -> Death {
        let server_alive = self.server(&run.server).is_some_and(|server| server.panes.is_ok());
        let Ok(agent) = agents::named(&record.agent) else {
            return Death::default();
        };
        let mut ending = agent.ending(record);
        if ending.trace == Trace::None && !agent.profile().leaves_crash_trace {
            let told = vantage
                .fatal_signals
                .iter()
                .find(|(id, _)| *id == run.process)
                .map(|(_, signal)| *signal);
            let signal = told.or_else(|| self.pane(run)?.fatal_signal());
            ending.trace = match signal {
                Some(libc::SIGTERM | libc::SIGHUP | libc::SIGINT) => Trace::None,
                Some(_) => Trace::Crash,
                None => Trace::Unclear,
            };
        }
        Death { ending, server_alive }
    }

    /// Finishes for a restore that was killed: its panes would stay when their agents quit.
    pub(in crate::keeper) fn release_recorded_launches(&self, ledger: &Records) {
        for server in &self.servers {
            let recorded = |pane: &Pane| {
                let record = ledger.get(
                    pane.launched_for.as_ref().filter(|id| !self.seen.claimed.contains(*id))?,
                )?;
                record.live_run().filter(|run| run.server == server.id && run.pane == pane.id)?;
                Some((pane.id.clone(), shows_crash_by_pane(record)))
            };
            server.tmux.release(&server.listed().iter().filter_map(recorded).collect::<Vec<_>>());
        }
    }

    /// Whether this command was run by the record's agent.
    pub fn is_caller(&self, record: &Record) -> bool {
        let own = self.processes.get(std::process::id());
        let below = |agent: &Process| {
            own.is_some_and(|own| self.processes.ancestors(own).any(|above| above.pid == agent.pid))
        };
        // Some agents run their tools in a daemon.
        let marked = || {
            let marker = agents::named(&record.agent).ok()?.profile().conversation_marker?;
            Some(std::env::var(marker).ok()? == record.conversation_id()? && record.mid_turn)
        };
        let agent = record.live_run().and_then(|run| self.processes.identified(&run.process));
        agent.is_some_and(|agent| below(agent) || marked() == Some(true))
    }

    /// Agents that run outside tmux, and so are not kept.
    pub fn strays(&self) -> Vec<LiveAgent> {
        let processes = &self.processes;
        let outside = |process: &&Process| {
            process.has_terminal
                && !processes
                    .get(process.parent)
                    .is_some_and(|parent| parent.has_terminal && parent.has_our_uid())
                && !processes.ancestors(process).any(servers::is_server)
                && process.has_our_uid()
        };
        let found = processes
            .iter()
            .filter(outside)
            .flat_map(|root| discover::agents_below(root, processes, agents::ALL, &|_| None));
        found
            .filter(|found| servers::shares_home(found.process))
            .map(|found| found.sight(None, &View::NONE))
            .collect()
    }
}

/// An agent that leaves no trace of a crash needs its dead pane to show one.
pub fn shows_crash_by_pane(record: &Record) -> bool {
    !record.launch.from_shell
        && agents::named(&record.agent).is_ok_and(|agent| !agent.profile().leaves_crash_trace)
}
