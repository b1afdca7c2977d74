//! Whether it is safe to reboot, as `okaeri check` finds.

use std::time::Duration;

use serde::Serialize;

use super::entry::Tone;
use super::streams::unless_refused;
use crate::config::Host;
use crate::context::Context;
use crate::host::parallel;
use crate::model::Problem;
use crate::ops::check::{self, Severity};
use crate::remote::wire::Call;
use crate::ui::checked::{CheckOptions, Checked};
use crate::ui::hosts::{self, HostList};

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

/// Covers the other hosts too if the config lets the page do so.
pub fn check() -> Reboot {
    let found = Context::open().and_then(|context| {
        let hosts = if context.config.web.hosts { &context.config.hosts[..] } else { &[] };
        // A host that its stream has found to be down is not tried at each check.
        let ask = |Host(host): &Host| match HostList::last_known(&context.store, host).problem {
            Some(problem) => Err(problem.into()),
            None => unless_refused(host, || {
                hosts::call(host, Call::Check, &CheckOptions::default(), Duration::from_secs(10))
            }),
        };
        let (answers, own) = parallel::map_while(hosts, ask, || check::check(&context));
        Ok(Checked::new(own?, &context).with_hosts(hosts, answers))
    });
    let found = match found {
        Ok(found) => found,
        Err(error) => {
            let (what, fix) = (format!("{error:#}"), "run `okaeri check` on the server".into());
            return Reboot {
                tone: Tone::Bad,
                summary: "Cannot tell whether it is safe to reboot".into(),
                findings: vec![Finding { session: None, tone: Tone::Bad, what, fix }],
            };
        }
    };
    let mut findings = Vec::from_iter(found.findings.iter().map(|found| Finding::new(None, found)));
    for session in &found.sessions {
        let label = Some(&*session.view.label);
        findings.extend(session.findings.iter().map(|found| Finding::new(label, found)));
    }
    findings.sort_by_key(|found| (found.tone != Tone::Bad, found.tone != Tone::Warn));
    let tone = match findings.first().map(|worst| worst.tone) {
        _ if found.safe => Tone::Good,
        Some(Tone::Bad) => Tone::Bad,
        _ => Tone::Warn,
    };
    Reboot { tone, summary: found.verdict, findings }
}
