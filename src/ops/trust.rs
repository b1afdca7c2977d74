//! Answers the folder-trust dialog, when a person has asked for that.

use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use super::send::{REACTION, Sender};
use crate::agents;
use crate::context::Context;
use crate::host::{self, wait};
use crate::model::{EventKind, Session, SessionId, State, shell};
use crate::scan::Scan;
use crate::sync::snapshot;

/// An agent drops keys for a moment after it has drawn a dialog.
const KEY_DROPPED: Duration = Duration::from_secs(1);

pub struct Dialog {
    /// Without the cursor, so that it stays the same while that moves.
    pub text: String,
    next_key: &'static str,
}

/// The trust dialog that a session waits at. An agent that has finished starting has none, so
/// whatever it asks or prints is never taken for one.
pub fn dialog(session: &Session, scan: &Scan) -> Result<Dialog> {
    let has_started = scan.live_agent(session).is_some_and(|live| live.report.ready);
    let is_waiting = session.state() == State::Blocked && !has_started;
    ensure!(is_waiting, "it is not waiting at the trust dialog");
    let (tmux, run) = scan.tmux(session).zip(session.live_run()).context("it is not running")?;
    let screen = tmux.screen(&run.pane)?;
    let Some(next_key) = agents::named(&session.agent)?.key_to_trust(&screen) else {
        let (why, attach) =
            (session.reason().unwrap_or_default(), shell::okaeri("attach", &session.label(), &[]));
        bail!("{why}, and okaeri answers only Claude Code's folder-trust dialog; see {attach}");
    };
    let lines = screen.lines().map(|line| line.trim_matches([' ', '❯', '─']));
    Ok(Dialog { text: lines.filter(|line| !line.is_empty()).join("\n"), next_key })
}

/// Says yes to the dialog with exactly this text, and waits until the agent is past it.
pub fn accept(context: &Context, id: &SessionId, text: &str) -> Result<()> {
    let sender = Sender::new(context, id)?;
    let mut is_answered = false;
    let press = |session: &Session, scan: &Scan| -> Result<Option<()>> {
        let Some(open) = dialog(session, scan).ok().filter(|open| open.text == text) else {
            ensure!(is_answered, "its dialog has changed, so nothing was answered");
            return Ok(Some(()));
        };
        let (tmux, run) = scan.tmux(session).zip(session.live_run()).context("it has ended")?;
        // Enter is never repeated at once, since it could reach the next dialog.
        let before = tmux.screen(&run.pane)?;
        tmux.type_keys(&run.pane, open.next_key)?;
        is_answered |= open.next_key == "\r";
        let limit = if is_answered { 5 * KEY_DROPPED } else { KEY_DROPPED };
        wait::until(limit, || tmux.screen(&run.pane).is_ok_and(|screen| screen != before));
        Ok(None)
    };
    sender.wait_for(REACTION, press)?.context("it did not take the answer")?;

    sender.wait_until(REACTION, |session, _| !session.waits_for_trust())?;
    let records = snapshot::save(context)?.records;
    let session = records.require(id)?;
    let event = session.event(EventKind::Sent, "yes to the trust dialog", host::clock().now);
    context.store.log(&[event]);
    let why = session.reason().unwrap_or_default();
    ensure!(session.state() == State::Running, "its folder is trusted, but {why}");
    Ok(())
}
