//! Who is brought back, in what order, and under what name.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Cause, Record, Records, State};

/// What a restore that was given no names takes on.
pub fn due<'a>(ledger: &'a Records, machine: &str, unasked: bool) -> Vec<&'a Record> {
    let is_due = |record: &&Record| {
        // The source of an import may still be running it, and a quiet death may have been meant.
        let held_back = unasked && matches!(record.cause, Some(Cause::Imported | Cause::Quiet));
        record.machine == machine
            && (record.state.is_live() || record.state.is_lost())
            && !held_back
    };
    ledger.sessions.iter().filter(is_due).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Its own process is there.
    Alive,
    /// Its conversation is open at the place described.
    OpenElsewhere(String),
    Launch,
}

/// The most recently used comes first. `open` says where each open conversation is.
pub fn steps(mut records: Vec<Record>, mut open: HashMap<String, String>) -> Vec<(Record, Step)> {
    records.sort_by_key(|record| (record.state == State::Closed, Reverse(record.last_used)));
    let step = |record: Record| {
        let step = match record.conversation_id() {
            _ if record.state.is_live() => Step::Alive,
            Some(id) => match open.get(id) {
                Some(place) => Step::OpenElsewhere(place.clone()),
                None => {
                    open.insert(id.into(), record.name.clone());
                    Step::Launch
                }
            },
            None => Step::Launch,
        };
        (record, step)
    };
    records.into_iter().map(step).collect()
}

/// `name`, or the first of `name-2`, `name-3`… that is free.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let variants = (2..).map(|number| format!("{name}-{number}"));
    let mut names = std::iter::once(name.to_owned()).chain(variants);
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// How many agents may be starting at once.
pub fn pace(cores: usize, available_memory: Option<u64>, memory_mb: u64) -> usize {
    let fit =
        available_memory.map_or(usize::MAX, |bytes| ((bytes >> 20) / (2 * memory_mb)) as usize);
    (cores * 4).min(fit).max(1)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::model::samples::record;

    #[test]
    fn a_conversation_is_launched_once_and_the_latest_first() {
        let used =
            |name, second| Record { last_used: Timestamp::constant(second, 0), ..record(name) };
        let twin = Record { name: "twin".into(), ..used("new", 2) };
        let open = HashMap::from([("talk-open".into(), "process 7".into())]);
        let planned = steps(vec![used("old", 1), twin, used("new", 3), used("open", 0)], open);
        let planned: Vec<_> =
            planned.iter().map(|(record, step)| (record.name.as_str(), step.clone())).collect();
        let elsewhere = |place: &str| Step::OpenElsewhere(place.into());
        assert_eq!(
            planned,
            [
                ("new", Step::Launch),
                ("twin", elsewhere("new")),
                ("old", Step::Launch),
                ("open", elsewhere("process 7"))
            ]
        );
    }

    #[test]
    fn little_memory_slows_the_pace_but_never_stops_it() {
        assert_eq!(pace(2, None, 200), 8);
        assert_eq!(pace(2, Some(1300 << 20), 200), 3);
        assert_eq!(pace(2, Some(0), 200), 1);
    }
}
