//! Ends a session's agent so that the next can have its pane.

use std::time::Duration;

use anyhow::{Context as _, Result};
use rustix::process::Signal;

use crate::context::Context;
use crate::host::Process;
use crate::model::Session;
use crate::scan::Scan;
use crate::{backup, exec_pipe, wait};

/// Ends the agent and keeps its pane, unless that is the user's own shell.
pub fn empty_pane(context: &Context, scan: &Scan, session: &Session) -> Result<()> {
    let run = session.run().context("it is not running")?;
    let (tmux, pane) =
        scan.tmux(session).zip(scan.pane(run)).context("its tmux server cannot be reached")?;
    let root = scan.processes.get(pane.pid).filter(|root| !root.is_interactive_shell());
    let becomes_a_shell = root.is_some_and(exec_pipe::is_waiting_parent);
    if root.is_some() {
        tmux.keep(&pane.id, &session.id)?;
    }
    Process::end(&run.processes())?;
    if let Some(root) = root {
        if becomes_a_shell {
            Process::signal(&root.id(), Signal::KILL)?;
        }
        wait::until(Duration::from_secs(2), || Process::identified(&root.id()).is_none());
    }
    backup::back_up(context, session);
    Ok(())
}
