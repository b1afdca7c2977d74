//! What `okaeri check` has found on one machine or on several, as every front end shows it.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::hosts;
use super::view::SessionView;
use crate::config::Host;
use crate::context::Context;
use crate::copies;
use crate::ops::check::{CheckReport, Finding, Outlook, SessionCheck, Severity};
use crate::ops::transfer::backup;

#[derive(Default, Serialize, Deserialize)]
pub struct CheckOptions {
    /// How long to wait for turns and background work. Zero means for ever.
    pub wait: Option<Duration>,
    pub rehearse: bool,
}

impl CheckOptions {
    /// How long another host gets for its answer.
    pub fn limit(&self) -> Duration {
        match self.wait {
            Some(Duration::ZERO) => Duration::MAX,
            // A rehearsal takes as long as there are sessions.
            _ if self.rehearse => Duration::MAX,
            wait => wait.unwrap_or_default().saturating_add(Duration::from_secs(60)),
        }
    }
}

/// The names of the fields are JSON keys that scripts rely on.
#[derive(Default, Serialize, Deserialize)]
pub struct Checked {
    pub safe: bool,
    /// Without a full stop.
    pub verdict: String,
    pub findings: Vec<Finding>,
    pub vault_bytes: Option<u64>,
    pub sessions: Vec<CheckedSession>,
}

#[derive(Serialize, Deserialize)]
pub struct CheckedSession {
    #[serde(flatten)]
    pub view: SessionView,
    pub plan: Outlook,
    pub rehearsed: bool,
    pub findings: Vec<Finding>,
}

impl Checked {
    pub fn new(report: CheckReport, context: &Context) -> Self {
        let (safe, verdict) = (report.is_safe(), report.verdict());
        let row = |SessionCheck { session, label, outlook, findings, rehearsed }| {
            let live = report.snapshot.scan.live_agent(&session);
            let view = SessionView::labelled(&session, live, label);
            CheckedSession { view, plan: outlook, rehearsed, findings }
        };
        let backup =
            backup::finding(context).map(|problem| Finding { severity: Severity::Note, problem });
        let findings = report.findings.into_iter().chain(backup).collect();
        let sessions = report.sessions.into_iter().map(row).collect();
        Self { safe, verdict, findings, vault_bytes: copies::total_size(context).ok(), sessions }
    }

    /// Adds what other hosts have found. One that has not answered is not safe.
    pub fn with_hosts(mut self, hosts: &[Host], answers: Vec<Result<Self>>) -> Self {
        let mut verdicts = vec![format!("this machine: {}", self.verdict.to_lowercase())];
        for (Host(host), answer) in hosts.iter().zip(answers) {
            let mut there = answer.unwrap_or_else(|error| {
                let findings = vec![hosts::problem_of(error).into()];
                Self { safe: false, verdict: "not known".into(), findings, ..Self::default() }
            });
            for Finding { problem, .. } in &mut there.findings {
                problem.what = format!("{host}: {}", problem.what);
                if problem.kind != crate::model::ProblemKind::Host {
                    problem.fix = hosts::remedy(&problem.fix, host, "");
                }
            }
            for CheckedSession { view, findings, .. } in &mut there.sessions {
                for found in findings {
                    hosts::relabel_problem(&mut found.problem, host, &view.label);
                }
                hosts::relabel(view, host);
            }
            verdicts.push(format!("{host}: {:.200}", there.verdict.to_lowercase()));
            self.safe &= there.safe;
            self.findings.append(&mut there.findings);
            self.sessions.append(&mut there.sessions);
        }
        if verdicts.len() > 1 {
            let safe = if self.safe { "Safe" } else { "Not safe" };
            self.verdict = format!("{safe} to reboot every host ({})", verdicts.join("; "));
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_stalls_does_not_outlast_the_timeout_by_much() {
        let limit = |wait| CheckOptions { wait, rehearse: false }.limit().as_secs();
        let waits = [None, Some(Duration::from_secs(300)), Some(Duration::ZERO)];
        assert_eq!(waits.map(limit), [60, 360, u64::MAX]);
    }
}
