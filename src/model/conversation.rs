//! A conversation, and what is known about the one that a session is in.

use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::ConversationId;
use super::os_text::OsText;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: ConversationId,
    /// Where its transcript was last seen.
    pub transcript: Option<OsText>,
    /// It was replaced by a fresh start that the user did not choose.
    pub displaced: bool,
    /// Where its history is, for a fork that has no transcript of its own yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// When the session had left it. What is written to it later is another process's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<Timestamp>,
}

/// The conversation that another was forked from, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub id: ConversationId,
    pub at: Timestamp,
}

/// Why a process cannot be tied to one conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[display("its conversation is not known: {why}; {remedy}")]
pub struct Doubt {
    pub why: String,
    pub remedy: String,
    pub candidates: Vec<ConversationId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum ConversationState {
    /// Nothing is known. In a report, this leaves the record as it is.
    #[default]
    Unseen,
    /// The agent has no conversation until its first prompt.
    NoneYet,
    /// It has an id, and is certain to have no history.
    Unprompted(Conversation),
    /// It has, or may have, history.
    Known(Conversation),
    Ambiguous(Doubt),
    /// It is a server, which opens these conversations itself.
    Serving {
        served: Vec<Conversation>,
    },
}

impl Conversation {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Whether the session was still in it at that time, as far as is known.
    pub fn was_open_at(&self, time: Timestamp) -> bool {
        self.left.is_none_or(|left| time <= left)
    }

    pub fn at(id: &str, transcript: Option<&Path>) -> Self {
        Self { transcript: transcript.map(OsText::new), ..Self::new(id) }
    }
}

impl ConversationState {
    pub fn identified(conversation: Conversation, is_unprompted: bool) -> Self {
        if is_unprompted { Self::Unprompted(conversation) } else { Self::Known(conversation) }
    }

    pub fn ambiguous(why: &str, remedy: &str, candidates: Vec<String>) -> Self {
        let candidates = candidates.into_iter().sorted().dedup().map_into().collect();
        Self::Ambiguous(Doubt { why: why.into(), remedy: remedy.into(), candidates })
    }

    pub fn get(&self) -> Option<&Conversation> {
        match self {
            Self::Unprompted(conversation) | Self::Known(conversation) => Some(conversation),
            _ => None,
        }
    }

    pub fn get_mut(&mut self) -> Option<&mut Conversation> {
        match self {
            Self::Unprompted(conversation) | Self::Known(conversation) => Some(conversation),
            _ => None,
        }
    }

    pub fn id(&self) -> Option<&ConversationId> {
        Some(&self.get()?.id)
    }

    /// Whether this is the conversation with that id.
    pub fn is(&self, id: &str) -> bool {
        self.id().is_some_and(|own| own == id)
    }

    /// The conversations of a server.
    pub fn served(&self) -> Option<&[Conversation]> {
        match self {
            Self::Serving { served } => Some(served),
            _ => None,
        }
    }

    /// Whether this is a server that has the conversation with that id.
    pub fn serves(&self, id: &str) -> bool {
        self.served().is_some_and(|served| served.iter().any(|one| one.id == id))
    }

    pub fn doubt(&self) -> Option<&Doubt> {
        match self {
            Self::Ambiguous(doubt) => Some(doubt),
            _ => None,
        }
    }

    /// Whether it is certain that there has been no prompt.
    pub fn is_unprompted(&self) -> bool {
        matches!(self, Self::NoneYet | Self::Unprompted(_))
    }
}
