//! A way in which a session comes back, or would come back, other than it was.

use serde::{Deserialize, Serialize};

use super::notice::Notice;
use super::problem::{Problem, ProblemKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    #[serde(flatten)]
    pub problem: Problem,
    /// It stops a launch, unless the user asks for one anyway.
    #[serde(rename = "unsafe")]
    pub is_unsafe: bool,
}

impl Difference {
    pub fn notice(&self) -> Notice {
        Notice::new(ProblemKind::Difference, self.problem.to_string(), Notice::DISMISS)
    }

    /// One that is only named.
    pub fn named(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: Problem::new(ProblemKind::Difference, what, fix), is_unsafe: false }
    }

    /// One that stops a launch.
    pub fn stopping(kind: ProblemKind, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: Problem::new(kind, what, fix), is_unsafe: true }
    }
}
