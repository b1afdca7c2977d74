//! What becomes of a session's pane once its agent has been ended on purpose.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;

use super::contents;
use crate::host::{self, Process};
use crate::model::{OsText, Session};
use crate::scan::Scan;
use crate::tmux::{DeadPane, Pane, PaneCommand, Target, Tmux};
use crate::wait;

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
    for (tmux, pane) in panes_of(scan, session) {
        if !is_empty(pane) {
            tmux.release(&[(pane.id.clone(), DeadPane::AsConfigured)]);
        } else if tmux.pane_count(&pane.session) > 1 {
            _ = show_notice(tmux, pane, session);
        } else {
            _ = tmux.close(&pane.id);
        }
    }
}

/// Makes a dead pane say how its session is woken.
fn show_notice(tmux: &Tmux, pane: &Pane, session: &Session) -> Result<()> {
    // tmux may lose what a process prints just before it ends, so this one stays until it is seen.
    let script = r#"trap 'exit 0' TERM; printf %s "$0"; sleep 5 & wait"#;
    let words = ["/bin/sh", "-c", script, &contents::kept_pane_text(session)].map(OsText::from);
    let how = PaneCommand { words: &words, cwd: Path::new("/"), env: &host::own_environment() };
    let pane = tmux.open(&Target::Respawn { pane: pane.id.clone() }, &how, &session.id)?;
    let printer = Process::find(pane.pid).context("it has ended")?.id();
    let limit = Duration::from_secs(5);
    wait::until(limit, || tmux.scrollback(&pane.id, 10).is_ok_and(|text| text.contains("okaeri")));
    Process::signal(&printer, Signal::TERM)?;
    wait::until(limit, || Process::identified(&printer).is_none());
    Ok(())
}
