//! Something that is wrong, and what to do about it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Error)]
pub struct Problem {
    pub kind: ProblemKind,
    pub what: String,
    /// Empty if there is nothing to suggest.
    pub fix: String,
}

/// What a problem or a notice is about. The names are the `kind`s in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    ApiError,
    Asking,
    AtRisk,
    Background,
    Backup,
    Blocked,
    Config,
    CrashLoop,
    Credential,
    Description,
    Difference,
    Directory,
    Disk,
    Doubt,
    Draft,
    Drift,
    Failed,
    File,
    Fresh,
    Held,
    Home,
    Host,
    Imported,
    Launch,
    Limit,
    Link,
    Login,
    LoginEnds,
    Memory,
    MidTurn,
    Move,
    Pane,
    Question,
    Refused,
    Rehearsal,
    Repair,
    Schedule,
    Service,
    State,
    Stray,
    Suspended,
    Tmux,
    Transcript,
    Trust,
    Unkept,
    Vault,
}

impl Problem {
    pub fn new(kind: ProblemKind, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind, what: what.into(), fix: fix.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.fix.as_str() {
            "" => f.write_str(&self.what),
            fix => write!(f, "{}; {fix}", self.what),
        }
    }
}
