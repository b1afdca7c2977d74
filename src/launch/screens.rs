//! Reads the screens of agents that come up at about the same time with one run of tmux.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::model::PaneId;
use crate::tmux::Tmux;

/// A run that soon follows another waits until no request has come for this long…
const QUIET: Duration = Duration::from_millis(12);
/// …but begins no later than this after the one before.
const LONGEST_GAP: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct SharedScreens {
    requested: Mutex<Vec<PaneId>>,
    /// When tmux was last run, and the screens that their threads have yet to take.
    read: Mutex<(Option<Instant>, HashMap<PaneId, String>)>,
}

impl SharedScreens {
    /// A pane's styled screen, as it was at some time after this call began.
    pub fn get(&self, tmux: &Tmux, pane: &PaneId) -> Option<String> {
        let requested = || self.requested.lock().unwrap_or_else(PoisonError::into_inner);
        requested().push(pane.clone());
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let (last_run, screens) = &mut *read;
        if requested().contains(pane) {
            let mut gathered = 0;
            while last_run.is_some_and(|at| at.elapsed() < LONGEST_GAP)
                && requested().len() > gathered
            {
                gathered = requested().len();
                std::thread::sleep(QUIET);
            }
            let panes = std::mem::take(&mut *requested());
            screens.extend(tmux.styled_screens(&panes).unwrap_or_default());
            *last_run = Some(Instant::now());
        }
        // The run fails as a whole if any of the panes has gone.
        screens.remove(pane).or_else(|| tmux.styled_screen(pane).ok())
    }
}
