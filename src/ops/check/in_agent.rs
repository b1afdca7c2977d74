//! Finds what a reboot would take from a session whose conversation does come back.

use super::report::Severity::{Note, Problem};
use super::report::{Finding, SessionCheck};
use crate::context::Context;
use crate::copies;
use crate::model::{ProblemKind, shell};
use crate::ops::pending::{self, Loss};
use crate::scan::Scan;

/// Adds to the findings about a session.
pub fn check(context: &Context, scan: &Scan, checked: &mut SessionCheck) {
    let SessionCheck { session, label, findings, .. } = checked;
    let command = |verb| shell::okaeri(verb, label, &[]);
    let mut jobs = Vec::new();
    for loss in pending::losses(session, scan) {
        let (kind, fix) = match loss {
            Loss::Draft => {
                (ProblemKind::Draft, format!("send it or copy it: {}", command("attach")))
            }
            Loss::Rewind => {
                (ProblemKind::Draft, format!("send it a prompt: {}", command("attach")))
            }
            Loss::ScheduledTask(_) => {
                (ProblemKind::Schedule, "none is needed, unless it is due during the reboot".into())
            }
            Loss::LimitWait(_) => {
                (ProblemKind::Limit, "prompt it again when the limit has ended".into())
            }
            Loss::BackgroundJob(_) => {
                jobs.push(loss);
                continue;
            }
            Loss::Turn | Loss::HiddenPrompt | Loss::UnreadDraft => continue,
        };
        findings.push(Note.finding(kind, format!("it has {loss}"), fix));
    }
    if !jobs.is_empty() {
        let what = format!("it has {}", pending::list(&jobs));
        match findings.iter_mut().find(|finding| finding.problem.kind == ProblemKind::Background) {
            Some(finding) => finding.problem.what = what,
            // It is mid-turn as well, or it is the one that runs this check.
            None => findings.push(Note.finding(
                ProblemKind::Background,
                what,
                "let it finish, or stop it",
            )),
        }
    }
    for notice in session.notices.iter().filter(|notice| notice.kind == ProblemKind::Drift) {
        findings.push(Problem.finding(notice.kind, notice.text(), notice.remedy(label)));
    }
    findings.extend(copies::copy_problem(context, session).map(Finding::from));
}
