//! What the watcher's tasks do to a session that is running.

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::needs;
use super::schedule::Kind;
use crate::background_task::IdleAction;
use crate::context::Context;
use crate::model::{EventKind, LaunchResult, SessionId};
use crate::ops::pending::ensure_nothing_would_be_lost;
use crate::ops::{restart, send, stop};
use crate::snapshot;

/// Acts on a session that the watcher has found idle, unless a new scan shows no more need.
/// Returns the result of the launch, if there was one. A refusal is logged.
pub fn act_if_still_due(
    context: &Context,
    action: IdleAction,
    id: &SessionId,
) -> Result<Option<LaunchResult>> {
    let kind = match action {
        IdleAction::Park => Kind::Park,
        IdleAction::RelinkUsed => Kind::RelinkUsed,
        IdleAction::Continue => Kind::Continue,
        IdleAction::FreeMemory => Kind::FreeMemory,
    };
    let now = snapshot::preview(context)?;
    let is_due = needs::of_sessions(context, &now, None).iter().any(|need| {
        need.task.kind == kind && need.task.session.as_ref() == Some(id) && need.wait.is_zero()
    });
    let Some(session) = now.records.get(id).filter(|_| is_due) else {
        return Ok(None);
    };
    // Asked here too, so that a refusal costs no login shell.
    let allowed = match action {
        IdleAction::Continue => Ok(()),
        _ => ensure_nothing_would_be_lost(session, &now.scan),
    };
    let done = allowed.and_then(|()| act(context, action, id));
    if let Err(error) = &done {
        let why = format!("{}: {error:#}", kind.purpose());
        context.store.log(&[session.event(EventKind::Refused, why, Timestamp::now())]);
    }
    done.with_context(|| format!("{} is left as it is", session.label()))
}

fn act(context: &Context, action: IdleAction, id: &SessionId) -> Result<Option<LaunchResult>> {
    let watch = &context.config.watch;
    match action {
        IdleAction::Park => stop::park_unused(context, id, "it had been idle for long")?,
        IdleAction::Continue => {
            if let Some(prompt) = &watch.continue_after_limit {
                send::send(context, id, prompt)?;
            }
        }
        IdleAction::RelinkUsed => {
            let why = "it had lost its Remote Control link";
            let result = restart::restart_if(context, id, why, |session, scan| {
                ensure_nothing_would_be_lost(session, scan)?;
                session.relinks += 1;
                Ok(())
            });
            return result.map(Some);
        }
        IdleAction::FreeMemory => {
            let why = format!("it held over {} MB", watch.restart_above_mb.unwrap_or_default());
            let result = restart::restart_if(context, id, &why, |session, scan| {
                ensure_nothing_would_be_lost(session, scan)
            });
            return result.map(Some);
        }
    }
    Ok(None)
}
