//! Brings the records in line with what a scan has found.

mod adoption;
mod exits;
mod policy;
mod reports;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;

pub use exits::{count_crash, revival_delay};
use jiff::SignedDuration;
pub use policy::{Changes, Policy};
pub use reports::{apply_report, bind_process};

use super::observation::Observation;
use super::records::Records;
use super::session::Session;

const KEEP_CLOSED: SignedDuration = SignedDuration::from_hours(30 * 24);

pub fn reconcile(records: &mut Records, seen: &Observation, policy: &Policy) -> Changes {
    let mut changes = Changes::default();
    exits::apply_all(records, seen, policy, &mut changes.events);
    adoption::apply_all(records, seen, policy, &mut changes);
    let has_expired = |session: &mut Session| {
        session.is_closed()
            && seen.clock.now.duration_since(session.since()) > KEEP_CLOSED
            && seen.may_change(session)
    };
    changes.expired = records.sessions.extract_if(.., has_expired).collect();
    changes
}
