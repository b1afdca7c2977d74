//! What the two sides of a move are told, in this order, and what they answer.

use serde::{Deserialize, Serialize};

use crate::model::{OsText, Session, Work};
use crate::remote::git::Requirements;
use crate::store::archive::Sums;

#[derive(Serialize, Deserialize)]
pub enum Out {
    Offer {
        name: String,
        is_dry_run: bool,
    },
    Approve(Requirements),
    /// Answered with the id of the move, or with nothing while a turn goes on.
    Leave(Departure),
    /// Answered, and then followed by the archive.
    Send(Sums),
    Close,
    TakeBack,
    /// Leave a notice, for a move whose output nobody reads.
    Report(String),
}

#[derive(Serialize, Deserialize)]
pub enum In {
    Check {
        offer: Box<Offer>,
        to: Option<OsText>,
        is_dry_run: bool,
    },
    /// Followed by the archive.
    Receive,
    Start {
        id: String,
        trust: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Offer {
    pub installation: String,
    pub home: OsText,
    pub session: Session,
    pub is_closed: bool,
    /// The move was asked for from inside the session.
    pub is_caller: bool,
    pub work: Option<Work>,
    pub recent_commits: Vec<String>,
    pub notes: Vec<String>,
    pub refusal: Option<String>,
}

/// Where a session leaves for.
#[derive(Serialize, Deserialize)]
pub struct Departure {
    pub host: String,
    pub installation: String,
    pub to: Option<OsText>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    pub installation: String,
    /// An earlier attempt has told the target to start it.
    pub has_arrived: bool,
    pub refusal: Option<String>,
    pub directory: OsText,
    pub may_ask_for_trust: bool,
    pub required: Requirements,
    pub sums: Sums,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Started {
    /// It runs in its conversation, under this label.
    Yes { label: String, notes: Vec<String> },
    /// It is alive there, and needs a person.
    Waits { label: String, why: String, at_trust_dialog: bool },
    /// It does not run there, and will not.
    No(String),
}
