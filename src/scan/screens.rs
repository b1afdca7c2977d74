//! Reads the screens of many agents with one run of tmux, which costs more than all the reading.

use std::cell::OnceCell;
use std::collections::HashMap;

use jiff::Timestamp;

use super::result::Scan;
use crate::model::{LiveAgent, PaneId, ProcessId, Run, Session};
use crate::tmux::Tmux;

/// The styled screens of some sessions. Those of a server are read when one of them is asked for.
#[derive(Default)]
pub struct Screens(HashMap<ProcessId, ServerScreens>);

struct ServerScreens {
    tmux: Tmux,
    panes: Vec<PaneId>,
    read: OnceCell<(Timestamp, HashMap<PaneId, String>)>,
}

impl Screens {
    pub fn of<'a>(scan: &Scan, sessions: impl Iterator<Item = &'a Session>) -> Self {
        let mut screens = Self::default();
        for session in sessions {
            if let (Some(run), Some(tmux)) = (session.live_run(), scan.tmux(session)) {
                screens.add(tmux, run);
            }
        }
        screens
    }

    pub(super) fn add(&mut self, tmux: &Tmux, run: &Run) {
        let new = || ServerScreens { tmux: tmux.clone(), panes: Vec::new(), read: OnceCell::new() };
        self.0.entry(run.server.clone()).or_insert_with(new).panes.push(run.pane.clone());
    }

    /// A pane's styled screen. It is read alone if it is not one of these, or any of them has gone.
    pub(super) fn get(&self, tmux: &Tmux, server: &ProcessId, pane: &PaneId) -> Option<String> {
        self.read_together(server, pane).or_else(|| tmux.styled_screen(pane).ok())
    }

    fn read_together(&self, server: &ProcessId, pane: &PaneId) -> Option<String> {
        let ServerScreens { tmux, panes, read } = self.0.get(server)?;
        let (_, screens) =
            read.get_or_init(|| (Timestamp::now(), tmux.styled_screens(panes).unwrap_or_default()));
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
