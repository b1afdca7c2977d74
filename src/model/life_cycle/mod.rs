//! From what was seen to what the records should say.

mod adoption;
mod death;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use adoption::{absorb, occupy};
pub use death::{crashed, revival_delay};
use jiff::SignedDuration;

use super::{Event, Observation, OsText, Record, Records, State};

const KEEP_CLOSED: SignedDuration = SignedDuration::from_hours(30 * 24);

pub struct Policy<'a> {
    /// How long a lone, quiet death waits before it counts as meant.
    pub close_after: Duration,
    pub revive_limit: u32,
    pub is_ignored: &'a dyn Fn(&str, &OsText) -> bool,
}

#[derive(Debug, Default)]
pub struct Changes {
    pub events: Vec<Event>,
    /// Closed records that have been dropped, and whose copies can go.
    pub expired: Vec<Record>,
    /// Sessions that could not be adopted.
    pub refusals: Vec<String>,
}

pub fn reconcile(ledger: &mut Records, seen: &Observation, policy: &Policy) -> Changes {
    let mut changes = Changes::default();
    death::settle_all(ledger, seen, policy, &mut changes.events);
    adoption::bind_all(ledger, seen, policy, &mut changes);

    let expired = |record: &mut Record| {
        record.state == State::Closed
            && seen.clock.now.duration_since(record.since) > KEEP_CLOSED
            && seen.may_change(record)
    };
    changes.expired = ledger.sessions.extract_if(.., expired).collect();
    changes
}

impl Observation {
    fn may_change(&self, record: &Record) -> bool {
        record.machine == self.machine && !self.claimed.contains(&record.id)
    }
}
