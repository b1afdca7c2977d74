//! Erases closed sessions and old copies that have expired. That takes two looks at the clock, a
//! day apart, that agree.

use anyhow::Result;
use jiff::Timestamp;

use crate::context::Context;
use crate::model::lifecycle::windows::{DAY, KEEP_CLOSED};
use crate::model::{Clock, EventKind, Records, Session};
use crate::store::files;
use crate::{copies, environment, host};

/// The file with what the clock said at the last look. It is written under the lock of the records.
const LAST_LOOK: &str = "last-expiry.json";

fn last_look(context: &Context) -> Option<Clock> {
    files::read_json(&context.store.root().join(LAST_LOOK))
}

pub fn is_due(context: &Context) -> bool {
    is_look_due(last_look(context).as_ref(), &host::clock())
}

/// Whether a day has passed since the last look.
pub(super) fn is_look_due(last: Option<&Clock>, clock: &Clock) -> bool {
    last.is_none_or(|last| match last.boot == clock.boot {
        true => clock.since(last) >= DAY,
        false => clock.age_of(last.now) >= DAY || last.now > clock.now,
    })
}

/// A time that has certainly come, whichever one of the two looks was wrong.
pub(super) fn trusted_time(last: &Clock, clock: &Clock) -> Timestamp {
    clock.now.min(last.now + DAY)
}

pub(super) fn has_expired(session: &Session, trusted_time: Timestamp) -> bool {
    // The clock may also have been behind when the session was closed.
    session.is_closed() && session.since().max(session.last_used) + KEEP_CLOSED < trusted_time
}

/// Erases what has expired, if a look is due. `records` is brought up to date.
pub fn erase_expired(context: &Context, records: &mut Records) -> Result<()> {
    if !is_due(context) {
        return Ok(());
    }
    let (mut edit, clock) = (context.store.edit()?, host::clock());
    let trusted = last_look(context).map(|last| trusted_time(&last, &clock));
    let is_to_go = |session: &mut Session| {
        session.machine == context.machine && trusted.is_some_and(|now| has_expired(session, now))
    };
    let expired: Vec<_> = edit.records.sessions.extract_if(.., is_to_go).collect();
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
    Ok(files::replace(&context.store.root().join(LAST_LOOK), &serde_json::to_vec(&clock)?)?)
}
