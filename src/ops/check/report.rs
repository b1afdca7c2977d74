//! What a check has found.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::environment::Shells;
use crate::format::count;
use crate::model::{Activity, Problem, ProblemKind, Session};
use crate::sync::snapshot::Snapshot;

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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    Resume,
    /// It has had no prompt, so there is nothing to resume.
    New,
    /// It starts, without its conversation.
    Fresh,
    Fail,
    /// It runs outside tmux, and is parked with its conversation.
    Park,
    /// It is parked, or imported and not yet restored.
    Stay,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    #[serde(flatten)]
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Worth knowing, and no reason to put off a reboot.
    Note,
    /// Passes by itself.
    Wait,
    Problem,
}

impl Severity {
    pub fn worst(findings: &[Finding]) -> Option<Self> {
        findings.iter().map(|finding| finding.severity).max()
    }

    pub fn finding(
        self,
        kind: ProblemKind,
        what: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        Finding { severity: self, problem: Problem::new(kind, what, fix) }
    }
}

impl Finding {
    /// Whether it is about something that a reboot ends and okaeri does not bring back.
    fn is_a_loss(&self) -> bool {
        use ProblemKind::{Background, Draft, Limit, Pane, Stray, Unkept};
        matches!(self.problem.kind, Background | Draft | Limit | Pane | Stray | Unkept)
    }
}

impl From<Problem> for Finding {
    fn from(problem: Problem) -> Self {
        Self { severity: Severity::Problem, problem }
    }
}

impl CheckReport {
    fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(self.sessions.iter().flat_map(|session| &session.findings))
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.all_findings().filter(|finding| finding.severity == severity).count()
    }

    /// The conclusion, without a full stop.
    pub fn verdict(&self) -> String {
        let losses = self.all_findings().filter(|finding| finding.is_a_loss()).count();
        match [Severity::Problem, Severity::Wait].map(|severity| self.count(severity)) {
            [0, 0] if losses > 0 => format!(
                "Safe to reboot, but {} will not come back: see the lines marked \"note\"",
                count(losses, "other thing")
            ),
            [0, 0] => "Safe to reboot".into(),
            [0, waits] => {
                let is_asking = |checked: &&SessionCheck| {
                    self.snapshot.scan.activity(&checked.session) == Some(Activity::Asking)
                };
                let asking = self.sessions.iter().filter(is_asking).count();
                let working = waits.saturating_sub(asking);
                let parts = [(working, "still working"), (asking, "waiting for your answer")];
                let parts = parts.iter().filter(|(number, _)| *number > 0);
                let parts = parts.map(|(number, what)| format!("{number} {what}")).join(", ");
                format!("Not safe to reboot yet: {parts}")
            }
            _ => {
                // One cause, such as a missing directory, shows in several findings of its session.
                let worst = self.sessions.iter().filter_map(|one| Severity::worst(&one.findings));
                let all = worst.chain(self.findings.iter().map(|finding| finding.severity));
                let problems = all.filter(|severity| *severity == Severity::Problem).count();
                format!("Not safe to reboot: {problems} to fix")
            }
        }
    }

    pub fn is_safe(&self) -> bool {
        self.count(Severity::Problem) + self.count(Severity::Wait) == 0
    }
}
