//! The lines of the log.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{BootId, SessionId};
use super::run::State;

/// What happened to a session, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub id: SessionId,
    pub name: String,
    pub what: EventKind,
    pub why: String,
    /// Set on the outcome of a session's first launch after a boot, which may be a wake.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_boot: Option<BootId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    // It entered a state.
    Running,
    Blocked,
    Waiting,
    Failed,
    Parked,
    Closed,
    // A launch had an outcome that is not a state.
    Resumed,
    New,
    Fresh,
    // Anything else.
    Adopted,
    /// It could not come back by itself.
    AtRisk,
    Dismissed,
    Erased,
    Forgotten,
    Refused,
    Renamed,
    Rescued,
    Restarting,
    Retrying,
    Sent,
    Started,
    Switched,
}

impl From<State> for EventKind {
    fn from(state: State) -> Self {
        match state {
            State::Running => Self::Running,
            State::Blocked => Self::Blocked,
            State::Waiting => Self::Waiting,
            State::Failed => Self::Failed,
            State::Parked => Self::Parked,
            State::Closed => Self::Closed,
        }
    }
}
