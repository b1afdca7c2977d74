//! Tells whether it is safe to reboot now: what would not come back, and what would be cut short.

pub mod login;
mod machine;
mod rehearsal;
mod report;
mod session;
mod unkept;

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
pub use machine::page_problem;
pub use rehearsal::rehearse;
pub use report::{CheckReport, Finding, Outlook, SessionCheck, Severity};

use crate::context::Context;
use crate::environment::{self, Shells};
use crate::model::{Activity, Problem, ProblemKind, Session, names};
use crate::sync::snapshot;

/// Takes a snapshot too, so that a reboot straight after it loses nothing.
pub fn check(context: &Context) -> Result<CheckReport> {
    let shells = Shells::at_boot(context);
    let (snapshot, unsaved) = match snapshot::save_and_back_up_with(context, &shells) {
        Ok(snapshot) => (snapshot, None),
        Err(error) => (snapshot::preview(context)?, Some(error)),
    };
    let kept = || snapshot.records.on(&context.machine).filter(|session| !session.is_set_aside());
    environment::ask_directories(kept(), &shells);
    let (labels, scan) = (names::labels(&snapshot.records), &snapshot.scan);
    let check = |one: &Session| session::check(context, one, &labels[&one.id], scan, &shells);
    let mut sessions: Vec<_> = kept().map(check).collect();
    sessions.sort_by(|a, b| a.label.cmp(&b.label));
    let mut report = CheckReport { snapshot, sessions, findings: Vec::new(), shells };
    report.findings = machine::check(context, &report);
    report.findings.extend(unkept::check(context, &report.snapshot));
    if let Some(error) = unsaved {
        let fix = format!("make {} writable", context.store.root().display());
        report.findings.push(Problem::new(ProblemKind::State, format!("{error:#}"), fix).into());
    }
    Ok(report)
}

/// Returns when nothing but the caller is working, or at the deadline. Says what is working
/// whenever that changes.
pub fn wait_until_idle(context: &Context, deadline: Option<Instant>) -> Result<()> {
    let mut said = Vec::new();
    loop {
        let now = snapshot::preview(context)?;
        let mut working = Vec::new();
        for session in &now.records.sessions {
            // Whether a dialog holds up a turn shows in the transcript a moment after it has opened.
            let is_new_dialog = |activity: &Activity| {
                let age = Timestamp::now().duration_since(session.last_used);
                *activity == Activity::Dialog && age.abs() < SignedDuration::from_secs(1)
            };
            let work = session::work_in_progress(&now.scan, session)
                .or(now.scan.activity(session).filter(is_new_dialog));
            working.extend(work.map(|activity| format!("{} ({activity})", session.label())));
        }

        if working.is_empty() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Ok(());
        }
        if working != said {
            log::info!("waiting for {}", working.join(", "));
            said = working;
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}
