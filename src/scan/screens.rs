//! Reads the screens of many agents with one run of tmux, which costs more than all the reading.

use std::cell::OnceCell;
use std::collections::HashMap;

use jiff::Timestamp;

use super::tmux_servers::TmuxServer;
use crate::model::{LiveAgent, PaneId, ProcessId, Run};

/// The styled screens of some sessions. Those of a server are read when one of them is asked for.
#[derive(Default)]
pub struct Screens(HashMap<ProcessId, ServerScreens>);

#[derive(Default)]
struct ServerScreens {
    panes: Vec<PaneId>,
    read: OnceCell<(Timestamp, HashMap<PaneId, String>)>,
}

impl Screens {
    pub fn of<'a>(runs: impl Iterator<Item = &'a Run>) -> Self {
        let mut screens = Self::default();
        for run in runs {
            screens.0.entry(run.server.clone()).or_default().panes.push(run.pane.clone());
        }
        screens
    }

    /// A pane's styled screen. It is read alone if it is not one of these, or any of them has gone.
    pub(super) fn get(&self, server: &TmuxServer, pane: &PaneId) -> Option<String> {
        self.read_together(server, pane).or_else(|| server.tmux.styled_screen(pane).ok())
    }

    fn read_together(&self, server: &TmuxServer, pane: &PaneId) -> Option<String> {
        let ServerScreens { panes, read } = self.0.get(&server.id)?;
        let read_all = || (Timestamp::now(), server.tmux.styled_screens(panes).unwrap_or_default());
        let (_, screens) = read.get_or_init(read_all);
        screens.get(pane).cloned()
    }

    /// Dates an agent's screen back to when these were read, so that what it has printed since is
    /// read next time.
    pub(super) fn date(&self, server: &ProcessId, agent: &mut LiveAgent) {
        if let Some((read_at, _)) = self.0.get(server).and_then(|screens| screens.read.get()) {
            agent.screen_read = agent.screen_read.map(|at| at.min(*read_at));
        }
    }
}
