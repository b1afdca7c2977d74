//! What a check has found.

use serde::Serialize;

use crate::environment::Shells;
use crate::model::{Problem, ProblemKind, Session};
use crate::snapshot::Snapshot;

pub struct CheckReport {
    pub snapshot: Snapshot,
    pub sessions: Vec<SessionCheck>,
    /// About the machine as a whole.
    pub findings: Vec<Finding>,
    pub(super) shells: Shells,
}

pub struct SessionCheck {
    pub session: Session,
    /// What to call it on the command line.
    pub label: String,
    pub outlook: Outlook,
    pub findings: Vec<Finding>,
    /// A fork of its conversation has really opened.
    pub rehearsed: bool,
}

/// What the next boot will do with a session.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    Resume,
    /// It has had no prompt, so there is nothing to resume.
    New,
    /// It starts, without its conversation.
    Fresh,
    Fail,
    /// It is parked, or imported and not yet restored.
    Stay,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    #[serde(flatten)]
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Worth knowing, and no reason to put off a reboot.
    Note,
    /// Passes by itself.
    Wait,
    Problem,
}

impl Severity {
    pub fn finding(
        self,
        kind: ProblemKind,
        what: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        Finding { severity: self, problem: Problem::new(kind, what, fix) }
    }
}

impl From<Problem> for Finding {
    fn from(problem: Problem) -> Self {
        Self { severity: Severity::Problem, problem }
    }
}

impl SessionCheck {
    pub fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }
}

impl CheckReport {
    pub fn count(&self, severity: Severity) -> usize {
        let all = self.findings.iter().chain(self.sessions.iter().flat_map(|s| &s.findings));
        all.filter(|finding| finding.severity == severity).count()
    }

    /// The conclusion, without a full stop.
    pub fn verdict(&self) -> String {
        match [Severity::Problem, Severity::Wait].map(|severity| self.count(severity)) {
            [0, 0] => "Safe to reboot".into(),
            [0, working] => format!("Not safe to reboot yet: {working} still working"),
            [problems, _] => format!("Not safe to reboot: {problems} to fix"),
        }
    }

    pub fn is_safe(&self) -> bool {
        self.count(Severity::Problem) + self.count(Severity::Wait) == 0
    }
}
