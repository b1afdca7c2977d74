//! What becomes of a session's pane when its agent ends.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;

use super::contents;
use crate::host::{self, Process, wait};
use crate::model::{DeadPane, OsText, Records, Session};
use crate::scan::{self, Scan};
use crate::tmux::{Pane, PaneCommand, Target, Tmux};

/// The pane that a session's agent ran in, and any that is kept for it.
fn panes_of<'a>(scan: &'a Scan, session: &Session) -> Vec<(&'a Tmux, &'a Pane)> {
    let mut panes = Vec::new();
    for server in &scan.servers {
        let own = session.run.as_ref().filter(|run| run.server == server.id).map(|run| &run.pane);
        let is_its = |pane: &&Pane| match &pane.launched_for {
            Some(id) => *id == session.id,
            None => own == Some(&pane.id),
        };
        panes.extend(server.listed().iter().filter(is_its).map(|pane| (&server.tmux, pane)));
    }
    panes
}

fn is_empty(pane: &Pane) -> bool {
    pane.dead || Process::find(pane.pid).is_none()
}

/// What a session's pane has to do when the agent ends, so that okaeri can tell how it did.
pub fn wanted_dead_pane(session: &Session, is_watched: bool) -> DeadPane {
    // Only a watcher would close a pane that has stayed after a quit.
    let run = session.live_run().filter(|_| is_watched && !session.launch.from_shell);
    run.map_or(DeadPane::Closes, |run| scan::least_to_tell(session, run))
}

/// Makes the panes of live agents outlast an end that nobody meant, and closes those that have stayed
/// though a person quit the agent. The returned function finishes that, once the records are saved:
/// it also takes the tags off the panes of a restore that was killed.
pub fn hold_panes<'s>(scan: &'s Scan, records: &mut Records) -> impl FnOnce() + use<'s> {
    let mut settings = Vec::new();
    for server in &scan.servers {
        let panes: HashMap<_, _> = server.listed().iter().map(|pane| (&pane.id, pane)).collect();
        let mut to_set = Vec::new();
        for session in
            records.sessions.iter_mut().filter(|session| scan.observation.may_change(session))
        {
            let (wanted, is_closed) =
                (wanted_dead_pane(session, scan.observation.watched), session.is_closed());
            let Some(run) = session.run.as_mut().filter(|run| run.server == server.id) else {
                continue;
            };
            let Some(pane) = panes.get(&run.pane) else { continue };
            if is_closed && run.holds_pane && is_empty(pane) && pane.launched_for.is_none() {
                run.holds_pane = server.tmux.close(&pane.id).is_err();
            } else if run.ending.is_none()
                && (pane.dead_pane < wanted || pane.launched_for.is_some())
            {
                (run.dead_pane, run.holds_pane) = (wanted, wanted != DeadPane::Closes);
                to_set.push((pane.id.clone(), wanted));
            }
        }
        settings.push((&server.tmux, to_set));
    }
    move || settings.iter().for_each(|(tmux, panes)| tmux.release(panes))
}

/// Makes a session's pane stay when its agent is ended, for the next one. A shell stays by itself.
pub fn keep_pane(scan: &Scan, session: &Session) -> Result<()> {
    if session.outside().is_some() {
        return Ok(());
    }
    let place = session.live_run().and_then(|run| scan.tmux(session).zip(scan.pane(run)));
    let (tmux, pane) = place.context("its tmux server cannot be reached")?;
    Ok(if session.launch.from_shell { Ok(()) } else { tmux.keep(&pane.id, &session.id) }?)
}

/// Gives the pane of a session that is no longer kept its own behaviour back.
pub fn let_go(scan: &Scan, session: &Session) {
    if let (Some(tmux), Some(run)) =
        (scan.tmux(session), session.live_run().filter(|run| run.holds_pane))
    {
        tmux.release(&[(run.pane.clone(), DeadPane::Closes)]);
    }
    close_empty_pane(scan, session);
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
            tmux.release(&[(pane.id.clone(), DeadPane::Closes)]);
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
    let pane = tmux.open(&Target::Respawn(&pane.id), &how, &session.id)?;
    let printer = Process::find(pane.pid).context("it has ended")?.id();
    let limit = Duration::from_secs(5);
    wait::until(limit, || tmux.scrollback(&pane.id, 10).is_ok_and(|text| text.contains("okaeri")));
    Process::signal(&printer, Signal::TERM)?;
    wait::until(limit, || Process::identified(&printer).is_none());
    Ok(())
}
