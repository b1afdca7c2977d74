//! Erases closed sessions and old copies that have expired.

use anyhow::Result;

use crate::context::Context;
use crate::model::lifecycle::expiry;
use crate::model::{EventKind, Records, Session};
use crate::{copies, environment, host};

pub fn is_due(context: &Context) -> bool {
    expiry::is_look_due(context.store.last_expiry().as_ref(), &host::clock())
}

/// Erases what has expired, if a look is due. `records` is brought up to date.
pub fn erase_expired(context: &Context, records: &mut Records) -> Result<()> {
    if !is_due(context) {
        return Ok(());
    }
    let (mut edit, clock) = (context.store.edit()?, host::clock());
    let trusted = context.store.last_expiry().map(|last| expiry::trusted_time(&last, &clock));
    let has_expired = |session: &mut Session| {
        session.machine == context.machine
            && trusted.is_some_and(|now| expiry::has_expired(session, now))
    };
    let expired: Vec<_> = edit.records.sessions.extract_if(.., has_expired).collect();
    let why = "it had been closed for 30 days, so its record and its copies were erased";
    let events = expired.iter().map(|session| session.event(EventKind::Erased, why, clock.now));
    edit.commit(&Vec::from_iter(events))?;
    copies::erase(context, &expired, &edit.records);
    records.sessions.retain(|session| expired.iter().all(|gone| gone.id != session.id));
    if let Some(Err(error)) =
        trusted.map(|now| copies::expire(context, &edit.records, clock.age_of(now)))
    {
        log::warn!("cannot erase expired copies: {error}");
    }
    environment::update_kept_values(context, &edit.records)?;
    context.store.set_last_expiry(&edit, &clock)
}
