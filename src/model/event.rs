use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cause, Record};

/// One line of the log: what happened to a session, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub id: String,
    pub name: String,
    pub what: String,
    pub why: String,
    pub cause: Option<Cause>,
}

impl Event {
    pub fn new(record: &Record, what: &str, why: impl Into<String>, at: Timestamp) -> Self {
        Self {
            at,
            id: record.id.clone(),
            name: record.name.clone(),
            what: what.into(),
            why: why.into(),
            cause: None,
        }
    }

    /// That `record` has just entered the state it is in.
    pub fn entered(record: &Record) -> Self {
        let why = record.reason.clone().unwrap_or_default();
        Self { cause: record.cause, ..Self::new(record, record.state.word(), why, record.since) }
    }
}
