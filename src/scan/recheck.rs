//! Reads parts of the machine again after a scan, at a cost that does not grow with the rest.

use super::discover::{self, FoundAgent, PaneReader};
use super::outside;
use super::result::Scan;
use super::screens::Screens;
use super::tmux_servers::is_tmux_server;
use crate::agents;
use crate::host::{Process, Processes};
use crate::model::{LiveAgent, Records, Session};
use crate::tmux::Pane;

/// What has changed about an agent.
#[derive(Clone, Copy)]
pub enum Changed<'a> {
    /// Its files. What the scan has listed of its pane may be out of date.
    Files,
    /// Its pane, which has just been listed again.
    Pane(&'a Screens),
}

impl Scan {
    /// Reads a session's agent again. Nothing if it has ended, or has lost its pane.
    pub fn read_again(&self, session: &Session, changed: Changed) -> Option<LiveAgent> {
        let (before, run) = (self.live_agent(session)?, session.live_run()?);
        let (agent, process) =
            (agents::named(&session.agent).ok()?, Process::identified(&run.process)?);
        let found = FoundAgent { agent, launcher: &process, process: &process };
        if run.outside.is_some() {
            let live = found.read(Some(session), &PaneReader::NONE);
            return Some(LiveAgent { outside: run.outside.clone(), ..live });
        }
        let (server, pane) = (self.server(&run.server)?, self.pane(run)?);
        let (screens, activity) = match changed {
            Changed::Files => (&Screens::default(), i64::MIN),
            Changed::Pane(screens) => (screens, pane.window_activity),
        };
        let reader = PaneReader {
            has_pane: true,
            title: &|| match changed {
                Changed::Files => Some(server.tmux.pane(&pane.id).ok()?.title),
                Changed::Pane(_) => Some(pane.title.clone()),
            },
            screen: &|| server.tmux.screen(&pane.id).ok(),
            styled_screen: &|| screens.get(server, &pane.id),
            activity,
        };
        let mut live = found.read(Some(session), &reader);
        screens.date(&run.server, &mut live);
        Some(LiveAgent { location: before.location.clone(), ..live })
    }

    /// Puts a newer reading of an agent in the place of the scan's.
    pub fn replace_live_agent(&mut self, agent: LiveAgent) {
        if let Some(index) = self.observation.position(agent.process.pid) {
            self.observation.live[index] = agent;
        }
    }

    /// Whether one of the panes that `pick` picks holds an agent that the scan did not find, or may.
    pub fn has_new_agent(&self, pick: impl Fn(&Pane) -> bool) -> bool {
        let panes = self.servers.iter().flat_map(|server| server.listed());
        let roots = panes.filter(|pane| !pane.dead && pick(pane)).map(|pane| pane.pid);
        self.has_new_agent_below(roots, |_| true)
    }

    /// The same for all that is not a known pane: a new pane, another terminal, a background job.
    pub fn has_new_agent_elsewhere(&self, records: &Records) -> bool {
        let mut leaders =
            Vec::from_iter(outside::leaders(&self.processes).map(|leader| leader.pid));
        for new in self.processes.started_since().iter().filter(|new| new.has_terminal) {
            match Process::find(new.parent) {
                Some(parent) if parent.has_terminal && parent.has_our_uid() => {}
                Some(parent) if is_tmux_server(&parent) && self.server(&parent.id()).is_some() => {
                    return true;
                }
                _ => leaders.push(new.pid),
            }
        }
        let jobs = outside::background_jobs(records);
        jobs.iter().any(|(_, pid, _)| self.observation.position(*pid).is_none())
            || self.has_new_agent_below(leaders.into_iter(), outside::is_users_own)
    }

    /// Whether a tmux server of the user's has started since the scan.
    pub fn has_new_server(&self) -> bool {
        self.processes.started_since().iter().any(|new| is_tmux_server(new) && new.has_our_uid())
    }

    fn has_new_agent_below(
        &self,
        roots: impl Iterator<Item = u32>,
        counts: fn(&Process) -> bool,
    ) -> bool {
        let is_known = |pid: u32| self.observation.position(pid).is_some();
        let roots: Vec<_> = roots.filter(|pid| !is_known(*pid)).collect();
        if roots.is_empty() {
            return false;
        }
        // A known agent is read, since its launcher is recognised by it; what is below it is not.
        let is_below_known = |pid| Process::find(pid).is_none_or(|found| is_known(found.parent));
        let Ok(processes) = Processes::below_each(&roots, &is_below_known) else { return true };
        let known = |process: &Process| {
            agents::named(&self.observation.live[self.observation.position(process.pid)?].agent)
                .ok()
        };
        let kinds = agents::all();
        let roots = roots.iter().filter_map(|&pid| processes.get(pid));
        let mut found =
            roots.flat_map(|root| discover::agents_below(root, &processes, &kinds, &known));
        found.any(|found| !is_known(found.process.pid) && counts(found.process))
    }
}
