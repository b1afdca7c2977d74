//! What becomes of a session's pane once its agent has been ended on purpose.

use std::path::Path;

use super::contents;
use crate::host::{self, Process};
use crate::model::{OsText, Session};
use crate::scan::Scan;
use crate::tmux::{DeadPane, Pane, PaneCommand, Target, Tmux};

/// The pane that a session's agent ran in, and any that is kept for it.
fn panes_of<'a>(scan: &'a Scan, session: &Session) -> Vec<(&'a Tmux, &'a Pane)> {
    let mut panes = Vec::new();
    for server in &scan.servers {
        let own = session.run().filter(|run| run.server == server.id).map(|run| &run.pane);
        for pane in server.listed() {
            match &pane.launched_for {
                Some(id) if *id == session.id => panes.push((&server.tmux, pane)),
                None if own == Some(&pane.id) => panes.push((&server.tmux, pane)),
                _ => {}
            }
        }
    }
    panes
}

fn is_empty(pane: &Pane) -> bool {
    pane.dead || Process::find(pane.pid).is_none()
}

/// Closes a session's dead pane, which would hold on to the tmux session's name.
pub fn close_empty_pane(scan: &Scan, session: &Session) {
    for (tmux, pane) in panes_of(scan, session).into_iter().filter(|(_, pane)| is_empty(pane)) {
        _ = tmux.close(&pane.id);
    }
}

/// Leaves the dead pane of a parked session among the other panes, for it to wake in. One that is
/// alone in its tmux session is closed.
pub fn keep_parked_pane(scan: &Scan, session: &Session) {
    let text = contents::kept_pane_text(session);
    let words = ["/bin/sh", "-c", r#"printf %s "$0""#, &text].map(OsText::from);
    let how = PaneCommand { words: &words, cwd: Path::new("/"), env: &host::own_environment() };
    for (tmux, pane) in panes_of(scan, session) {
        if !is_empty(pane) {
            tmux.release(&[(pane.id.clone(), DeadPane::AsConfigured)]);
        } else if tmux.pane_count(&pane.session) > 1 {
            _ = tmux.open(&Target::Respawn { pane: pane.id.clone() }, &how, &session.id);
        } else {
            _ = tmux.close(&pane.id);
        }
    }
}
