//! What `check` found, in short lines that need no table: it is often read on a phone.

use serde_json::json;

use super::sessions::Row;
use super::{BAD, DOUBTFUL, FAINT, GOOD, printable};
use crate::keeper::check::{Checkup, Finding, Plan, Prospect, Severity};

fn mark(severity: Option<Severity>) -> String {
    let (word, style) = match severity {
        None => ("ok  ", GOOD),
        Some(Severity::Note) => ("note", FAINT),
        Some(Severity::Wait) => ("wait", DOUBTFUL),
        Some(Severity::Problem) => ("FIX ", BAD),
    };
    format!("{style}{word}{style:#}")
}

fn outlook(session: &Prospect) -> &'static str {
    match session.plan {
        Plan::Resume if session.worst() == Some(Severity::Problem) => "may not resume",
        Plan::Resume if session.rehearsed => "will resume (rehearsed)",
        Plan::Resume => "will resume",
        Plan::New => "will start (no prompt yet)",
        Plan::Fresh => "would lose its conversation",
        Plan::Fail => "will not come back",
        Plan::Stay => "will not be started",
    }
}

fn say_fix(finding: &Finding) {
    say!("     fix: {}", printable(&finding.fix));
}

pub fn text(checkup: &Checkup) {
    for session in &checkup.sessions {
        let name = printable(&session.label);
        say!("{} {name}: {}", mark(session.worst()), outlook(session));
        for finding in &session.findings {
            say!("     {}", printable(&finding.what));
            say_fix(finding);
        }
    }
    if checkup.sessions.is_empty() {
        say!("{} no sessions are kept", mark(None));
    }
    for finding in &checkup.findings {
        say!("{} {}", mark(Some(finding.severity)), printable(&finding.what));
        say_fix(finding);
    }
    match [Severity::Problem, Severity::Wait].map(|severity| checkup.count(severity)) {
        [0, 0] => say!("\nSafe to reboot."),
        [0, working] => say!("\nNot safe to reboot yet: {working} still working."),
        [problems, _] => say!("\nNot safe to reboot: {problems} to fix."),
    }
}

pub fn json(checkup: &Checkup) {
    let rows = checkup.sessions.iter().map(|session| {
        let mut row = Row::new(&session.record, checkup.survey.look.sighting(&session.record));
        row.label.clone_from(&session.label);
        row.with("plan", json!(session.plan))
            .with("rehearsed", session.rehearsed)
            .with("findings", json!(session.findings))
    });
    let all = json!({
        "safe": checkup.is_safe(),
        "findings": checkup.findings,
        "sessions": rows.collect::<Vec<_>>(),
    });
    say!("{all:#}");
}
