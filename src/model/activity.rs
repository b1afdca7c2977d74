//! What an agent is doing, and what a person is typing into it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    Idle,
    Busy,
    /// The turn is over, and work that it started goes on.
    Background,
    /// Mid-turn, waiting for a permission or an answer.
    Asking,
    /// A menu is open.
    Dialog,
}

/// A prompt that is partly typed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub text: String,
    /// All of it could be read: none was off the screen, or a placeholder for a paste.
    pub is_whole: bool,
}

impl Activity {
    pub fn is_mid_turn(self) -> bool {
        matches!(self, Self::Busy | Self::Asking)
    }

    /// Whether ending the agent now would cut work short.
    pub fn is_working(self) -> bool {
        self.is_mid_turn() || self == Self::Background
    }
}
