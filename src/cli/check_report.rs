//! What `check` found, in short lines that need no table: it is often read on a phone.

use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use crate::context::Context;
use crate::format::printable;
use crate::model::State;
use crate::ops::check::{Finding, Outlook, Severity};
use crate::ui::checked::{Checked, CheckedSession};
use crate::{agents, copies};

fn worst(check: &CheckedSession) -> Option<Severity> {
    check.findings.iter().map(|finding| finding.severity).max()
}

fn mark(severity: Option<Severity>) -> String {
    let (word, style) = match severity {
        None => ("ok  ", GOOD),
        Some(Severity::Note) => ("note", FAINT),
        Some(Severity::Wait) => ("wait", DOUBTFUL),
        Some(Severity::Problem) => ("FIX ", BAD),
    };
    format!("{style}{word}{style:#}")
}

fn outlook(check: &CheckedSession) -> &'static str {
    match check.plan {
        Outlook::Resume if worst(check) == Some(Severity::Problem) => "may not resume",
        Outlook::Resume if check.rehearsed => "will resume (rehearsed)",
        Outlook::Resume
            if agents::entry(&check.view.agent).is_ok_and(|entry| entry.code.is_none()) =>
        {
            "will resume, unless it needs a login or trust, which okaeri cannot foresee for this agent"
        }
        Outlook::Resume => "will resume",
        Outlook::New => "will start (no prompt yet)",
        Outlook::Fresh => "would lose its conversation",
        Outlook::Fail => "will not come back",
        Outlook::Park => "will be parked, since it runs outside tmux",
        Outlook::Stay if check.view.state == State::Parked => "is parked, and stays so",
        Outlook::Stay => "will not be started",
    }
}

fn say_fix(finding: &Finding) {
    if !finding.problem.fix.is_empty() {
        say!("     fix: {}", printable(&finding.problem.fix));
    }
}

pub fn text(report: &Checked, context: &Context) {
    for check in &report.sessions {
        let name = printable(&check.view.label);
        say!("{} {name}: {}", mark(worst(check)), outlook(check));
        for finding in &check.findings {
            say!("     {}", printable(&finding.problem.what));
            say_fix(finding);
        }
    }
    if report.sessions.is_empty() {
        say!("{} no sessions are kept", mark(None));
    }
    for finding in &report.findings {
        say!("{} {}", mark(Some(finding.severity)), printable(&finding.problem.what));
        say_fix(finding);
    }
    if let Some(size) = copies::size_finding(context) {
        say!("{} {}", mark(Some(Severity::Note)), printable(&size.what));
    }
    say!("\n{}.", printable(&report.verdict));
}
