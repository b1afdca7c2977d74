//! Whether it is safe to reboot now: what would not come back, and what would be cut short.

mod login;
mod machine;
pub(super) mod rehearsal;
mod session;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::launch::environment;
use super::{Keeper, Survey};
use crate::host::{self, service};
use crate::model::{Activity, Environment, Record, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Worth knowing, and no reason to put off a reboot.
    Note,
    /// Passes by itself.
    Wait,
    Problem,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub severity: Severity,
    pub what: String,
    pub fix: String,
}

/// What the next boot will do with one record.
pub struct Prospect {
    pub record: Record,
    /// What to call it on the command line.
    pub label: String,
    pub plan: Plan,
    pub findings: Vec<Finding>,
    /// A fork of its conversation has really opened.
    pub rehearsed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Plan {
    Resume,
    /// It has had no prompt, so there is nothing to resume.
    New,
    /// It starts, without its conversation.
    Fresh,
    Fail,
    /// Parked, or imported and not yet restored.
    Stay,
}

pub struct Checkup {
    pub survey: Survey,
    pub sessions: Vec<Prospect>,
    /// About the machine as a whole.
    pub findings: Vec<Finding>,
    /// What a restore at boot would put under the recorded variables.
    pub(super) env: Environment,
}

impl Severity {
    pub(super) fn finding(
        self,
        kind: &'static str,
        what: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        Finding { kind, severity: self, what: what.into(), fix: fix.into() }
    }
}

impl Prospect {
    pub fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|found| found.severity).max()
    }
}

impl Checkup {
    pub fn count(&self, severity: Severity) -> usize {
        let of_sessions = self.sessions.iter().flat_map(|session| &session.findings);
        let all = self.findings.iter().chain(of_sessions);
        all.filter(|found| found.severity == severity).count()
    }

    pub fn is_safe(&self) -> bool {
        self.count(Severity::Problem) + self.count(Severity::Wait) == 0
    }
}

/// What was exported by hand in the caller's shell will not be there at boot.
fn service_environment() -> Environment {
    const GIVEN: &[&str] = &[
        "HOME",
        "USER",
        "LOGNAME",
        "SHELL",
        "TMPDIR",
        "TMUX_TMPDIR",
        "XDG_RUNTIME_DIR",
        "XDG_STATE_HOME",
        "XDG_CONFIG_HOME",
        "DBUS_SESSION_BUS_ADDRESS",
    ];
    let mut env = environment::of_caller();
    env.retain(|name, _| GIVEN.contains(&name.as_str()));
    env.insert("PATH".into(), service::manager().bare_path().into());
    environment::of_login(env)
}

/// What a reboot would cut short. The caller's turn cannot end before this command has.
fn work_of(survey: &Survey, record: &Record) -> Option<Activity> {
    let activity = survey.look.activity(record)?;
    (activity.is_working() && !survey.look.is_caller(record)).then_some(activity)
}

impl Keeper {
    /// Takes a snapshot too, so that a reboot straight after it loses nothing.
    pub fn check(&self) -> Result<Checkup> {
        let login = std::thread::spawn(service_environment);
        let (survey, unsaved) = match self.snapshot() {
            Ok(survey) => (survey, None),
            Err(error) => (self.preview(self.store.read()?)?, Some(error)),
        };
        let env = login.join().unwrap_or_else(|_| host::own_environment());
        let labels = survey.ledger.labels();
        let mut sessions: Vec<_> = (survey.ledger.sessions.iter())
            .filter(|record| record.machine == self.machine && record.state != State::Closed)
            .map(|record| self.prospect(record, &labels[record.id.as_str()], &survey, &env))
            .collect();
        sessions.sort_by(|a, b| a.label.cmp(&b.label));
        let mut findings = self.machine_findings(&survey, &sessions, &env);
        findings.extend(unsaved.map(|error| {
            let fix = format!("make {} writable", self.store.root().display());
            Severity::Problem.finding("state", format!("{error:#}"), fix)
        }));
        Ok(Checkup { survey, sessions, findings, env })
    }

    /// Returns when no session but the caller's is working, and says who is whenever that changes.
    pub fn wait_for_quiet(&self) -> Result<()> {
        let mut said = String::new();
        loop {
            let survey = self.preview(self.store.read()?)?;
            let working = survey.ledger.sessions.iter().filter_map(|record| {
                let activity = work_of(&survey, record)?;
                Some(format!("{} ({})", record.name, activity.word()))
            });
            let working = working.collect::<Vec<_>>().join(", ");
            if working.is_empty() {
                return Ok(());
            }
            if working != said {
                log::info!("waiting for {working}");
                said = working;
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}
