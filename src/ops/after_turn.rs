//! Ends a session once its turn is over, as when it has asked for that itself.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::{restart, stop};
use crate::background_task::{BackgroundTask, EndAction};
use crate::context::Context;
use crate::model::{Activity, EventKind, SessionId};
use crate::snapshot;

const TIME_TO_ANSWER: Duration = Duration::from_secs(20);

/// Leaves the action to a process of its own, which calls [`run`].
pub fn schedule(action: EndAction, id: &SessionId) -> Result<()> {
    BackgroundTask::Later { action, id: id.clone() }.detach()
}

/// Waits for the turn to end, and acts. Nobody is listening, so a refusal is logged.
pub fn run(context: &Context, action: EndAction, id: &SessionId) -> Result<()> {
    let asked = Instant::now();
    wait_until(context, id, |activity| match activity {
        Some(activity) if action == EndAction::Park => !activity.is_working(),
        Some(activity) => !activity.is_mid_turn(),
        // An agent that does not say what it is doing is given time to answer.
        None => asked.elapsed() > TIME_TO_ANSWER,
    })?;
    // The answer is still on its way to the transcript and the phone.
    std::thread::sleep(Duration::from_secs(1));
    let done = match action {
        EndAction::Stop => stop::stop(context, id),
        EndAction::Park => stop::park(context, id, "it was parked"),
        EndAction::Restart => restart::restart(context, id).map(drop),
    };
    if let (Err(error), Some(session)) = (&done, context.store.read()?.get(id)) {
        context.store.log(&[session.event(
            EventKind::Refused,
            format!("{error:#}"),
            Timestamp::now(),
        )]);
    }
    done
}

/// Returns when what the session is doing passes the test.
pub fn wait_until(
    context: &Context,
    id: &SessionId,
    is_done: impl Fn(Option<Activity>) -> bool,
) -> Result<()> {
    loop {
        let now = snapshot::preview(context)?;
        if now.records.get(id).is_none_or(|session| is_done(now.scan.activity(session))) {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(300));
    }
}
