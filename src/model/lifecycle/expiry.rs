//! When a closed session is erased. It takes two looks at the clock, a day apart, that agree.

use jiff::Timestamp;

use super::windows::{DAY, KEEP_CLOSED};
use crate::model::clock::Clock;
use crate::model::session::Session;

/// Whether a day has passed since the last look.
pub fn is_look_due(last: Option<&Clock>, clock: &Clock) -> bool {
    last.is_none_or(|last| match last.boot == clock.boot {
        true => clock.since(last) >= DAY,
        false => clock.age_of(last.now) >= DAY || last.now > clock.now,
    })
}

/// A time that has certainly come, whichever one of the two looks was wrong.
pub fn trusted_time(last: &Clock, clock: &Clock) -> Timestamp {
    clock.now.min(last.now + DAY)
}

pub fn has_expired(session: &Session, trusted_time: Timestamp) -> bool {
    // The clock may also have been behind when the session was closed.
    session.is_closed() && session.since().max(session.last_used) + KEEP_CLOSED < trusted_time
}
