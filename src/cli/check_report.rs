//! What `check` found, in short lines that need no table: it is often read on a phone.

use serde_json::json;

use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use super::session_list::with;
use crate::context::Context;
use crate::format::printable;
use crate::model::State;
use crate::ops::check::{CheckReport, Finding, Outlook, SessionCheck, Severity};
use crate::ui::view::SessionView;
use crate::{agents, copies};

fn mark(severity: Option<Severity>) -> String {
    let (word, style) = match severity {
        None => ("ok  ", GOOD),
        Some(Severity::Note) => ("note", FAINT),
        Some(Severity::Wait) => ("wait", DOUBTFUL),
        Some(Severity::Problem) => ("FIX ", BAD),
    };
    format!("{style}{word}{style:#}")
}

fn outlook(check: &SessionCheck) -> &'static str {
    match check.outlook {
        Outlook::Resume if check.worst() == Some(Severity::Problem) => "may not resume",
        Outlook::Resume if check.rehearsed => "will resume (rehearsed)",
        Outlook::Resume
            if agents::entry(&check.session.agent).is_ok_and(|entry| entry.code.is_none()) =>
        {
            "will resume, unless it needs a login or trust, which okaeri cannot foresee for this agent"
        }
        Outlook::Resume => "will resume",
        Outlook::New => "will start (no prompt yet)",
        Outlook::Fresh => "would lose its conversation",
        Outlook::Fail => "will not come back",
        Outlook::Park => "will be parked, since it runs outside tmux",
        Outlook::Stay if check.session.state() == State::Parked => "is parked, and stays so",
        Outlook::Stay => "will not be started",
    }
}

fn say_fix(finding: &Finding) {
    if !finding.problem.fix.is_empty() {
        say!("     fix: {}", printable(&finding.problem.fix));
    }
}

pub fn text(report: &CheckReport, context: &Context) {
    for check in &report.sessions {
        let name = printable(&check.label);
        say!("{} {name}: {}", mark(check.worst()), outlook(check));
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
    say!("\n{}.", report.verdict());
}

pub fn json(report: &CheckReport, context: &Context) {
    let rows = report.sessions.iter().map(|check| {
        let mut row =
            SessionView::new(&check.session, report.snapshot.scan.live_agent(&check.session));
        row.label.clone_from(&check.label);
        let SessionCheck { outlook, rehearsed, findings, .. } = check;
        with(row, json!({"plan": outlook, "rehearsed": rehearsed, "findings": findings}))
    });
    let all = json!({
        "safe": report.is_safe(),
        "findings": report.findings,
        "vault_bytes": copies::total_size(context).ok(),
        "sessions": rows.collect::<Vec<_>>(),
    });
    say!("{all:#}");
}
