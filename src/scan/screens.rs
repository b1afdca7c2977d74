//! Reads the screens of many agents with one run of tmux, which costs more than all the reading.

use std::cell::OnceCell;
use std::collections::HashMap;

use jiff::Timestamp;

use super::tmux_servers::TmuxServer;
use crate::model::{LiveAgent, PaneId, ProcessId, Run};
use crate::tmux::ScreenTexts;

/// The styled screens of some sessions. Those of a server are read when one of them is asked for.
#[derive(Default)]
pub struct Screens(HashMap<ProcessId, ServerScreens>);

#[derive(Default)]
struct ServerScreens {
    panes: Vec<PaneId>,
    read: OnceCell<(Timestamp, ScreenTexts)>,
}

impl Screens {
    pub fn of<'a>(runs: impl Iterator<Item = &'a Run>) -> Self {
        let mut screens = Self::default();
        for run in runs {
            screens.0.entry(run.server.clone()).or_default().panes.push(run.pane.clone());
        }
        screens
    }

    /// Adds panes of a server. Screens that have been read already serve if they include all these.
    pub fn add(&mut self, server: &ProcessId, panes: Vec<PaneId>, read: (Timestamp, ScreenTexts)) {
        let has_all = panes.iter().all(|pane| read.1.contains_key(pane));
        let read = if has_all { OnceCell::from(read) } else { OnceCell::new() };
        self.0.insert(server.clone(), ServerScreens { panes, read });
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
