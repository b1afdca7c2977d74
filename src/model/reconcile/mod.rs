//! Brings the records in line with what a scan has found.

mod adoption;
mod exits;
mod reports;
#[cfg(test)]
mod tests;

pub use adoption::{Changes, IsIgnored};
pub use exits::{apply_last_report, count_crash, record_ending};
pub use reports::{apply_report, bind_process};

use super::lifecycle::Policy;
use super::observation::Observation;
use super::records::Records;

pub fn reconcile(
    records: &mut Records,
    seen: &Observation,
    policy: &Policy,
    is_ignored: IsIgnored,
) -> Changes {
    let events = exits::apply_all(records, seen, policy);
    let mut changes = Changes { events, ..Changes::default() };
    adoption::apply_all(records, seen, policy, is_ignored, &mut changes);
    changes
}
