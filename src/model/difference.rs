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
    /// Its remedy is the notice's too, if that is a command for the session of this label.
    pub fn notice(&self, label: &str) -> Notice {
        let Problem { what, fix, .. } = &self.problem;
        if ["okaeri ", "direnv "].iter().any(|program| fix.starts_with(program)) {
            return Notice::new(ProblemKind::Difference, what, Notice::for_any_name(fix, label));
        }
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
