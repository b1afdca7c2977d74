//! Finds what a reboot would end and okaeri does not keep.

use std::collections::HashSet;

use itertools::Itertools;

use super::report::Finding;
use super::report::Severity::{Note, Problem};
use crate::agents::{self, Recognition};
use crate::context::Context;
use crate::format::short_path;
use crate::host::Process;
use crate::model::{
    LiveAgent, OsText, Outside, OutsidePolicy, PaneContent, ProblemKind, Session, names, shell,
};
use crate::scan::tmux_servers::{self, TmuxServer};
use crate::scan::{self, Scan};
use crate::sync::snapshot::Snapshot;
use crate::tmux::Pane;

pub fn check(context: &Context, snapshot: &Snapshot) -> Vec<Finding> {
    let (scan, mut findings) = (&snapshot.scan, Vec::new());
    let recorded: HashSet<_> =
        snapshot.records.sessions.iter().filter_map(Session::process).collect();
    for agent in scan.observation.live.iter().filter(|agent| !recorded.contains(&agent.process)) {
        if agent.location.is_some() || agent.outside.is_some() {
            findings.push(unrecorded(context, snapshot, agent));
        } else if has_server_that_answers(scan, agent) {
            findings.push(in_popup(context, agent));
        }
    }
    // These have been mentioned, are kept, or are this very command.
    let live = scan.observation.live.iter();
    let ids = live.flat_map(|agent| std::iter::once(&agent.process).chain(&agent.report.worker));
    let accounted = with_ancestors(scan, ids.map(|id| id.pid).chain([std::process::id()]));
    findings.extend(other_agents_outside_tmux(scan, &accounted));
    for server in &scan.servers {
        // A window that is linked into several sessions is listed with each.
        for pane in server.listed().iter().filter(|pane| !pane.dead).unique_by(|pane| &pane.id) {
            findings.extend(programs_in_pane(snapshot, server, pane, &accounted));
        }
    }
    findings
}

fn in_popup(context: &Context, agent: &LiveAgent) -> Finding {
    let cwd = agent.report.cwd.clone().unwrap_or_default();
    let (name, pid) = (&agent.agent, agent.process.pid);
    let what = format!("{name} (process {pid}, in {cwd}) runs in a tmux popup, so it is not kept");
    let fix = match agent.report.conversation.id() {
        Some(id) => format!("quit it, and resume conversation {id} in a pane"),
        None => "quit it, and start it again in a pane".into(),
    };
    let severity = if context.config.ignore.covers("", cwd.path()) { Note } else { Problem };
    severity.finding(ProblemKind::Stray, what, fix)
}

/// If the server has listed its panes, an agent below it that is in none of them is in a popup.
fn has_server_that_answers(scan: &Scan, agent: &LiveAgent) -> bool {
    let answers = |above: &Process| scan.server(&above.id()).is_some_and(|s| s.panes.is_ok());
    let process = scan.processes.identified(&agent.process);
    process.is_some_and(|process| scan.processes.ancestors(process).any(answers))
}

fn unrecorded(context: &Context, snapshot: &Snapshot, agent: &LiveAgent) -> Finding {
    let cwd = agent.report.cwd.clone().unwrap_or_default();
    let place = agent.outside.as_ref().map_or("", Outside::words);
    let in_tmux = agent.location.as_ref().map(|location| &location.name);
    let tmux_name = in_tmux.cloned().unwrap_or_else(|| names::of_directory(&cwd));
    let process = format!("{} {place} (process {}, in {cwd})", agent.agent, agent.process.pid);
    let name = in_tmux.unwrap_or(&process);
    let is_on_terminal = matches!(agent.outside, Some(Outside::Terminal(_)));
    let (severity, why, fix) =
        if is_on_terminal && context.config.outside_tmux == OutsidePolicy::Ignore {
            (Note, "the config ignores it", "to keep it, take `outside_tmux` out of the config")
        } else if context.config.ignore.covers(&tmux_name, cwd.path()) {
            (Note, "the config ignores it", "to keep it, take it out of [ignore]")
        } else if snapshot.records.forgotten.contains(&agent.process) {
            (Note, "it was forgotten", "to keep it, quit the agent and resume it")
        } else {
            (Problem, "it is not on record yet", "let it finish starting, and check again")
        };
    severity.finding(ProblemKind::Unkept, format!("{name} is not kept: {why}"), fix)
}

fn with_ancestors(scan: &Scan, pids: impl Iterator<Item = u32>) -> HashSet<u32> {
    let line = |process| std::iter::once(process).chain(scan.processes.ancestors(process));
    pids.filter_map(|pid| scan.processes.get(pid)).flat_map(line).map(|one| one.pid).collect()
}

/// Agents that are not sessions on a terminal: a server under `nohup`, or a `claude -p` over ssh.
fn other_agents_outside_tmux(scan: &Scan, accounted: &HashSet<u32>) -> Vec<Finding> {
    let (processes, kinds) = (&scan.processes, agents::all());
    let recognise = |process: &Process| {
        kinds.iter().find_map(|agent| match agent.recognise(process, processes) {
            Recognition::No => None,
            kind => Some((&agent.description().name, matches!(kind, Recognition::Interactive(_)))),
        })
    };
    let mut found = Vec::new();
    let others = processes.iter().filter(|p| !accounted.contains(&p.pid) && p.has_our_uid());
    for process in others.sorted_by_key(|process| process.pid) {
        let Some((name, is_interactive)) = recognise(process) else { continue };
        let is_owner =
            |above: &Process| tmux_servers::is_tmux_server(above) || recognise(above).is_some();
        // One that is not interactive and has no terminal is an agent's own helper.
        if (is_interactive || process.has_terminal)
            && tmux_servers::shares_home(process)
            && !processes.ancestors(process).any(is_owner)
        {
            let (pid, cwd) = (process.pid, short_path(&process.cwd().unwrap_or_default()));
            let what =
                format!("{name} (process {pid}, in {cwd}) runs outside tmux, and is not kept");
            found.push(Note.finding(ProblemKind::Stray, what, START_AGAIN));
        }
    }
    found
}

const START_AGAIN: &str = "start it again after the reboot, if you still need it";

fn programs_in_pane(
    snapshot: &Snapshot,
    server: &TmuxServer,
    pane: &Pane,
    accounted: &HashSet<u32>,
) -> Option<Finding> {
    let processes = &snapshot.scan.processes;
    // The rest of a pipeline that this command is in.
    let own_group = processes.get(std::process::id()).map(|own| own.group);
    let (mut queue, mut names) = (vec![processes.get(pane.pid)?], Vec::new());
    while let Some(process) = queue.pop() {
        if process.is_shell() || scan::is_waiting_parent(process) {
            queue.extend(processes.children(process));
        } else if !accounted.contains(&process.pid) && Some(process.group) != own_group {
            names.push(program_name(process));
        }
    }
    if names.is_empty() {
        return None;
    }
    let place = format!("{}:{}", pane.session_name, pane.window_index);
    let names = names.iter().sorted().dedup().join(", ");
    let what = format!("tmux window {place} runs {names}, which a reboot ends");
    let stored = snapshot.records.workspaces.iter().filter(|stored| stored.server == server.id);
    let returns = (stored.clone().flat_map(|stored| stored.panes()))
        .any(|saved| saved.id == pane.id && matches!(saved.holds, PaneContent::Program(_)));
    let is_kept = (stored.filter(|stored| stored.agents().next().is_some()))
        .any(|stored| stored.panes().any(|saved| saved.id == pane.id));
    let fix = match (returns, is_kept) {
        (true, _) => "save your work; okaeri starts it again",
        (_, true) => "after the reboot, `okaeri continue --all --panes` starts it again",
        _ => START_AGAIN,
    };
    Some(Note.finding(ProblemKind::Pane, what, fix))
}

/// A program's name, and its script's if it runs one. Other arguments may hold secrets.
fn program_name(process: &Process) -> String {
    let (argv, cwd) = (process.argv(), process.cwd().unwrap_or_default());
    let script = argv.get(1).filter(|word| cwd.join(word.path()).is_file()).map(OsText::file_name);
    shell::line(std::iter::once(&*process.name).chain(script))
}
