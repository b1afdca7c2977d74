//! Finds what a reboot would end and okaeri does not keep.

use std::collections::HashSet;

use super::report::Finding;
use super::report::Severity::{Note, Problem};
use crate::context::Context;
use crate::model::{LiveAgent, ProblemKind, Session};
use crate::snapshot::Snapshot;

pub fn check(context: &Context, snapshot: &Snapshot) -> Vec<Finding> {
    let outside = snapshot.scan.outside_tmux();
    let mut findings: Vec<_> = outside.iter().map(|agent| outside_tmux(context, agent)).collect();
    let recorded: HashSet<_> =
        snapshot.records.sessions.iter().filter_map(Session::process).collect();
    for agent in &snapshot.scan.observation.live {
        if !recorded.contains(&agent.process) {
            findings.extend(unrecorded(context, snapshot, agent));
        }
    }
    findings
}

fn outside_tmux(context: &Context, agent: &LiveAgent) -> Finding {
    let cwd = agent.report.cwd.clone().unwrap_or_default();
    let (name, pid) = (&agent.agent, agent.process.pid);
    let what = format!("{name} (process {pid}, in {cwd}) runs outside tmux, so it is not kept");
    let fix = match agent.report.conversation.id() {
        Some(id) => format!("quit it, and resume conversation {id} inside tmux"),
        None => "quit it, and resume it inside tmux".into(),
    };
    let severity = if context.config.ignore.covers("", cwd.path()) { Note } else { Problem };
    severity.finding(ProblemKind::Stray, what, fix)
}

fn unrecorded(context: &Context, snapshot: &Snapshot, agent: &LiveAgent) -> Option<Finding> {
    let name = &agent.location.as_ref()?.name;
    let cwd = agent.report.cwd.clone().unwrap_or_default();
    let (severity, why, fix) = if context.config.ignore.covers(name, cwd.path()) {
        (Note, "the config ignores it", "to keep it, take it out of [ignore]")
    } else if snapshot.records.forgotten.contains(&agent.process) {
        (Note, "it was forgotten", "to keep it, quit the agent and resume it")
    } else {
        (Problem, "it is not on record yet", "let it finish starting, and check again")
    };
    Some(severity.finding(ProblemKind::Unkept, format!("{name} is not kept: {why}"), fix))
}
