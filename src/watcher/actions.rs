//! What the watcher's tasks do to a session that is running.

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::needs;
use crate::context::Context;
use crate::model::lifecycle::Task;
use crate::model::{EventKind, SessionId, Want, When};
use crate::ops::carry_on;
use crate::ops::pending::ensure_nothing_would_be_lost;
use crate::ops::requests::{self, Done};
use crate::ops::send::Sender;
use crate::sync::snapshot;

/// Acts on a session that the watcher has found idle, unless a new scan shows no more need. A
/// refusal is logged.
pub fn act_if_still_due(context: &Context, task: Task, id: &SessionId) -> Result<Option<Done>> {
    // An agent that has just come up may not have drawn its prompt, and the next attempt is minutes
    // away. What fails here fails again when the prompt is sent, and is logged then.
    if matches!(task, Task::Continue | Task::Retry) {
        _ = Sender::new(context, id).and_then(|sender| sender.wait_for_prompt());
    }
    let mut now = snapshot::preview(context)?;
    let is_due = needs::list(context, &mut now).iter().any(|need| {
        need.job.task == task && need.job.session.as_ref() == Some(id) && need.wait.is_zero()
    });
    let Some(session) = now.records.get(id).filter(|_| is_due) else { return Ok(None) };
    let watch = &context.config.watch;
    let end = |want, why: &str| {
        // Asked here too, so that a refusal costs no login shell.
        ensure_nothing_would_be_lost(session, &now.scan)?;
        if matches!(task, Task::Relink | Task::RelinkUsed) {
            context.store.change_session(id, |session| session.relinks += 1)?;
        }
        requests::request(context, id, &requests::wish(want, When::UnlessInUse, why)).map(Some)
    };
    let done = match task {
        Task::Continue | Task::Retry => {
            let prompt = match task {
                Task::Retry => watch.continue_after_error.as_deref().unwrap_or_default(),
                _ => watch.continue_after_limit.as_deref().unwrap_or_default(),
            };
            // Any prompt clears the notices of lost work, so this one has to tell of that work.
            if session.open_notices().any(|notice| notice.is_past && notice.is_cut_off_work()) {
                carry_on::send(context, id, Some(prompt)).map(|_| None)
            } else {
                Sender::new(context, id)?.send(prompt).map(|_| None)
            }
        }
        Task::Park => end(Want::Parked, "it had been idle for long"),
        Task::Relink => end(Want::Up, "it had no Remote Control link"),
        Task::RelinkUsed => end(Want::Up, "it had lost its Remote Control link"),
        _ => end(
            Want::Up,
            &format!("it held over {} MB", watch.restart_above_mb.unwrap_or_default()),
        ),
    };
    if let Err(error) = &done {
        let why = format!("{}: {error:#}", task.purpose());
        context.store.log(&[session.event(EventKind::Refused, why, Timestamp::now())]);
    }
    done.with_context(|| format!("{} is left as it is", session.label()))
}
