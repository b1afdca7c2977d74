//! Where an agent runs that is in no tmux pane.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::ProcessId;

/// The watcher hears of a key within this time, so an earlier one may be the Enter of a prompt.
const KEY_SEEN_WITHIN: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outside {
    Terminal(Terminal),
    /// The agent's own daemon runs it.
    Background,
}

/// A terminal whose screen okaeri cannot read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terminal {
    /// The first process on it, usually a shell.
    pub leader: ProcessId,
    pub last_key: Timestamp,
    pub last_prompt: Timestamp,
}

impl Outside {
    /// Whether keys may have changed its mode, or begun a prompt, since it last wrote its mode down.
    pub fn has_unread_keys(&self) -> bool {
        matches!(self, Self::Terminal(on) if on.last_key > on.last_prompt + KEY_SEEN_WITHIN)
    }

    pub fn words(&self) -> &'static str {
        match self {
            Self::Terminal(_) => "outside tmux",
            Self::Background => "in the background",
        }
    }
}

/// What becomes of agents on other terminals than tmux's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutsidePolicy {
    #[default]
    Park,
    Restore,
    Ignore,
}
