//! Reads the screens of many agents with one run of tmux, which costs more than all the reading.

use std::cell::OnceCell;
use std::collections::HashMap;

use jiff::Timestamp;

use super::result::Scan;
use crate::model::{PaneId, ProcessId, Run, Session};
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
        let mut servers = HashMap::new();
        for session in sessions {
            if let (Some(run), Some(tmux)) = (session.live_run(), scan.tmux(session)) {
                let new = || ServerScreens {
                    tmux: tmux.clone(),
                    panes: Vec::new(),
                    read: OnceCell::new(),
                };
                servers.entry(run.server.clone()).or_insert_with(new).panes.push(run.pane.clone());
            }
        }
        Self(servers)
    }

    /// Nothing if the pane is not one of them, or any of them has gone.
    pub(super) fn get(&self, run: &Run) -> Option<String> {
        let ServerScreens { tmux, panes, read } = self.0.get(&run.server)?;
        let (_, screens) =
            read.get_or_init(|| (Timestamp::now(), tmux.styled_screens(panes).unwrap_or_default()));
        screens.get(&run.pane).cloned()
    }

    /// When the screens of this run's server were read, if they have been.
    pub(super) fn read_at(&self, run: &Run) -> Option<Timestamp> {
        Some(self.0.get(&run.server)?.read.get()?.0)
    }
}
