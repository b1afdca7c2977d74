//! What `stop`, `park` and `restart` share: recording one wish for some sessions, and carrying it out.

use anyhow::Result;

use super::results;
use crate::context::Context;
use crate::format::printable;
use crate::model::{Session, Want, Wish};
use crate::ops::pending::{self, InUse};
use crate::ops::requests::{self, Done, Withdrawn};

/// Carries a wish out for one session after another, and returns whether any needs attention. A
/// restart that fails stops the others.
pub fn carry_out(context: &Context, sessions: &[&Session], wish: &Wish) -> Result<bool> {
    let mut wish = wish.clone();
    wish.request.iter_mut().for_each(|request| request.names_losses = true);
    let ids: Vec<_> = sessions.iter().map(|session| session.id.clone()).collect();
    let (verdicts, done) = (requests::record(context, &ids, &wish)?, wish.verb().1);
    let mut needs_attention = false;
    for (index, (session, verdict)) in sessions.iter().zip(verdicts).enumerate() {
        let (name, was_recorded) = (printable(&session.label()), verdict.is_ok());
        let has_failed = match verdict.and_then(|()| requests::carry_out(context, &session.id)) {
            Ok(Done::AfterTurn) => {
                say!("{name} will be {done} when this turn is over");
                false
            }
            Ok(Done::Ended(losses)) => {
                let ended = pending::describe_ended(losses).map(|ended| format!(": {ended}"));
                say!("{done} {name}{}", printable(&ended.unwrap_or_default()));
                false
            }
            Ok(Done::Restarted(result)) => {
                results::print(&result);
                result.outcome.is_failure()
            }
            Err(error) if error.is::<InUse>() => {
                say!("{name}: {}", printable(&error.to_string()));
                // Parking is meant to pass over a session that is in use.
                needs_attention |= wish.want == Want::Up;
                false
            }
            Err(error) if error.is::<Withdrawn>() => {
                log::warn!("{name} is skipped: {error}");
                needs_attention = true;
                false
            }
            Err(error) => {
                log::error!("{name}: {error:#}");
                true
            }
        };
        needs_attention |= has_failed;
        let rest: Vec<_> = sessions[index + 1..].iter().map(|session| session.label()).collect();
        if has_failed && was_recorded && wish.want == Want::Up && !rest.is_empty() {
            requests::call_off_restarts(context, &wish)?;
            say!("stopped there; not restarted: {}", printable(&rest.join(", ")));
            break;
        }
    }
    Ok(needs_attention)
}
