//! Whether it is safe to reboot, as `okaeri check` finds.

use serde::Serialize;

use super::entry::Tone;
use crate::context::Context;
use crate::model::Problem;
use crate::ops::check::{self, Severity};

#[derive(Serialize)]
pub struct Reboot {
    /// Good only if it is safe.
    pub tone: Tone,
    summary: String,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    session: Option<String>,
    tone: Tone,
    what: String,
    fix: String,
}

impl Finding {
    fn new(session: Option<&str>, found: &check::Finding) -> Self {
        let tone = match found.severity {
            Severity::Note => Tone::Quiet,
            Severity::Wait => Tone::Warn,
            Severity::Problem => Tone::Bad,
        };
        let Problem { what, fix, .. } = found.problem.clone();
        Self { session: session.map(From::from), tone, what, fix }
    }
}

pub fn check() -> Reboot {
    let report = match Context::open().and_then(|context| check::check(&context)) {
        Ok(report) => report,
        Err(error) => {
            let (what, fix) = (format!("{error:#}"), "run `okaeri check` on the server".into());
            return Reboot {
                tone: Tone::Bad,
                summary: "Cannot tell whether it is safe to reboot".into(),
                findings: vec![Finding { session: None, tone: Tone::Bad, what, fix }],
            };
        }
    };
    let mut findings: Vec<_> =
        report.findings.iter().map(|found| Finding::new(None, found)).collect();
    for session in &report.sessions {
        findings
            .extend(session.findings.iter().map(|found| Finding::new(Some(&session.label), found)));
    }
    findings.sort_by_key(|found| (found.tone != Tone::Bad, found.tone != Tone::Warn));
    let tone = if report.is_safe() {
        Tone::Good
    } else if report.count(Severity::Problem) == 0 {
        Tone::Warn
    } else {
        Tone::Bad
    };
    Reboot { tone, summary: report.verdict(), findings }
}
