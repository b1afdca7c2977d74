//! Scans the whole machine.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::capture;
use super::discover::{self, PaneReader};
use super::result::Scan;
use super::screens::Screens;
use super::servers::{self, Server};
use crate::agents;
use crate::context::{Context, tmux_program};
use crate::host::{self, Process, Processes, service};
use crate::model::{
    DeadAgent, ExitKind, LiveAgent, Observation, Problem, ProblemKind, ProcessId, Records, Run,
    Session, Stage, WaitCause,
};
use crate::store::Hasher;
use crate::tmux::{DeadPane, Pane, Tmux};

/// What a watcher knows that a scan does not show.
#[derive(Default)]
pub struct WatcherInfo {
    /// A watcher has been running, so an exit that is seen now has happened just now.
    pub watched: bool,
    pub fatal_signals: Vec<(ProcessId, i32)>,
}

impl WatcherInfo {
    /// What a command that is not the watcher can tell.
    pub fn from_outside(context: &Context) -> Self {
        Self { watched: context.has_watcher(), ..Self::default() }
    }
}

pub fn scan(context: &Context, records: &Records, watcher: &WatcherInfo) -> Result<Scan> {
    // Claims are read first: a launch is on record before its claim is given up.
    let claimed = context.store.claimed()?;
    let (processes, servers) = processes_and_servers(records)?;
    let alive: HashMap<u32, &Session> = (records.on(&context.machine))
        .filter_map(|session| Some((processes.identified(session.process()?)?.pid, session)))
        .collect();
    let hasher = context.store.hasher();
    let live: Vec<_> =
        servers.iter().flat_map(|server| agents_on(server, &processes, &alive, &hasher)).collect();
    let running = servers.iter().filter(|server| Process::identified(&server.id).is_some());
    let mut scan = Scan {
        problems: running.filter_map(|server| server.panes.as_ref().err().cloned()).collect(),
        by_pid: live.iter().enumerate().map(|(index, agent)| (agent.process.pid, index)).collect(),
        observation: Observation {
            clock: host::clock(),
            machine: context.machine.clone(),
            live,
            claimed,
            watched: watcher.watched,
            ..Observation::default()
        },
        paneless: Vec::new(),
        processes,
        servers,
    };

    let mut died_in_this_boot = Vec::new();
    for session in records.on(&context.machine) {
        let Some(run) = session.run() else { continue };
        if !session.is_live() && !session.waits_because(WaitCause::EndedQuietly) {
            continue;
        }
        if alive.get(&run.process.pid).is_none_or(|living| living.id != session.id) {
            let dead = dead_agent(&scan, session, run, watcher);
            scan.observation.dead.insert(session.id.clone(), dead);
            if scan.observation.ran_in_this_boot(session) {
                died_in_this_boot.push(session);
            }
        } else if scan.live_agent(session).is_none_or(|agent| agent.location.is_none())
            && !scan.is_unreachable(&run.server)
        {
            scan.paneless.push(run.process.clone());
        }
    }
    if !died_in_this_boot.is_empty() {
        ensure_processes_are_visible(records, &scan, &died_in_this_boot)?;
        scan.observation.stopping = service::manager().is_stopping();
    }
    Ok(scan)
}

fn processes_and_servers(records: &Records) -> Result<(Processes, Vec<Server>)> {
    let program = tmux_program(records);
    let list = |id: &ProcessId, socket: &Path| match &program {
        Ok(program) => Server::list(id.clone(), program, socket),
        Err(_) => Server {
            id: id.clone(),
            tmux: Tmux::new("tmux".as_ref(), socket),
            panes: Err(Problem::new(
                ProblemKind::Tmux,
                "tmux is not on PATH",
                "install tmux 3.2 or later",
            )),
        },
    };
    let recorded: HashMap<_, _> = (records.sessions.iter())
        .filter_map(|session| Some((&session.live_run()?.server, session.place.socket.path())))
        .collect();
    // The servers on record are listed while the processes are read.
    let (processes, mut servers) = std::thread::scope(|scope| {
        let running = recorded.iter().filter(|(id, _)| Process::identified(id).is_some());
        let threads: Vec<_> =
            running.map(|(id, socket)| scope.spawn(|| list(id, socket))).collect();
        let processes = Processes::all();
        (processes, threads.into_iter().filter_map(|thread| thread.join().ok()).collect::<Vec<_>>())
    });
    let processes = processes?;
    for (id, socket) in servers::find(&processes, records) {
        if !servers.iter().any(|server| server.id == id) {
            servers.push(list(&id, &socket));
        }
    }
    servers.iter_mut().for_each(|server| server.keep_recorded_sessions(records));
    Ok((processes, servers))
}

/// Reads the agents in a server's panes. `alive` has the sessions whose process lives, by pid.
fn agents_on(
    server: &Server,
    processes: &Processes,
    alive: &HashMap<u32, &Session>,
    hasher: &Hasher,
) -> Vec<LiveAgent> {
    let Some(server_process) = processes.identified(&server.id) else {
        return Vec::new();
    };
    let panes: HashMap<u32, &Pane> =
        server.listed().iter().filter(|pane| !pane.dead).map(|pane| (pane.pid, pane)).collect();
    let known = |process: &Process| agents::named(&alive.get(&process.pid)?.agent).ok();
    let (kinds, mut agents) = (agents::all(), Vec::new());
    let screens = changed_screens(server, alive);
    for root in processes.children(server_process) {
        let pane = panes.get(&root.pid).copied();
        let reader = PaneReader {
            title: &|| Some(pane?.title.clone()),
            screen: &|| server.tmux.screen(&pane?.id).ok(),
            styled_screen: &|| screens.get(&server.tmux, &server.id, &pane?.id),
            activity: pane.map_or(i64::MAX, |pane| pane.window_activity),
        };
        let found = discover::agents_below(root, processes, &kinds, &known);
        if let Some(pane) = pane {
            let pids: Vec<_> = found.iter().map(|found| found.process.pid).collect();
            let holds = if pids.is_empty() { "no agent".into() } else { format!("agent {pids:?}") };
            log::debug!(
                "pane {} of {} runs {}, and holds {holds}",
                pane.id,
                pane.session_name,
                root.name
            );
        }
        for found in found {
            let session = alive.get(&found.process.pid).copied();
            let mut agent = found.read(session, &reader);
            screens.date(&server.id, &mut agent);
            agent.location = pane.map(|pane| servers::location(&server.tmux, &server.id, pane));
            if session.is_none() {
                // What is typed into the shell that an agent has left behind is not that launch.
                if !root.is_interactive_shell() {
                    agent.launched_for = pane.and_then(|pane| pane.launched_for.clone());
                }
            }
            if session.is_none_or(|session| session.launch.variables.stage == Stage::Partial) {
                let launch =
                    capture::launch(&found, processes, server_process, agent.started, hasher);
                // A process that is ending has no arguments or variables any more.
                let is_whole =
                    Process::identified(&agent.process).is_some_and(|now| !now.argv().is_empty());
                agent.launch = (is_whole || session.is_none()).then_some(launch);
            }
            // One that has died meanwhile has been only half read.
            if session.is_some() || Process::identified(&agent.process).is_some() {
                agents.push(agent);
            }
        }
    }
    agents
}

/// The screens of a server's ready sessions that have printed since they were last read.
fn changed_screens(server: &Server, alive: &HashMap<u32, &Session>) -> Screens {
    let printed: HashMap<_, _> =
        server.listed().iter().map(|pane| (&pane.id, pane.window_activity)).collect();
    let (mut screens, now) = (Screens::default(), Timestamp::now());
    for run in alive.values().filter_map(|session| session.live_run()) {
        let has_printed =
            printed.get(&run.pane).is_some_and(|&at| discover::has_unread_screen(run, at, now));
        if run.server == server.id && run.ready && has_printed {
            screens.add(&server.tmux, run);
        }
    }
    screens
}

fn dead_agent(scan: &Scan, session: &Session, run: &Run, watcher: &WatcherInfo) -> DeadAgent {
    let Ok(agent) = agents::named(&session.agent) else {
        return DeadAgent::default();
    };
    let mut evidence = agent.exit_evidence(session);
    if evidence.kind == ExitKind::Clean && !agent.description().leaves_crash_evidence {
        let reported = watcher.fatal_signals.iter().find(|(id, _)| *id == run.process);
        let signal = reported.map(|(_, signal)| *signal).or_else(|| scan.pane(run)?.fatal_signal());
        evidence.kind = match signal {
            Some(libc::SIGTERM | libc::SIGHUP | libc::SIGINT) => ExitKind::Clean,
            Some(_) => ExitKind::Crash,
            None => ExitKind::Unclear,
        };
    }
    let server_alive = scan.server(&run.server).is_some_and(|server| server.panes.is_ok());
    if session.is_server() && !was_server_ended(scan, session, run) {
        evidence.kind = ExitKind::Crash;
    }
    if let Some(report) = evidence.report.as_mut().filter(|report| report.cwd == run.moved_from) {
        report.cwd = None;
    }
    DeadAgent { evidence, server_alive }
}

/// Whether a person has evidently ended a server, which may also exit tidily by itself: by closing
/// a pane that would have outlasted it, or with Ctrl-C.
fn was_server_ended(scan: &Scan, session: &Session, run: &Run) -> bool {
    let Some(pane) = scan.pane(run) else {
        return session.launch.from_shell || run.by_okaeri;
    };
    let screen = scan.tmux(session).and_then(|tmux| tmux.screen(&pane.id).ok()).unwrap_or_default();
    let mut last_lines = screen.lines().rev().filter(|line| !line.trim().is_empty()).take(3);
    pane.fatal_signal() == Some(libc::SIGINT) || last_lines.any(|line| line.contains("^C"))
}

/// Whether a session's pane has to outlast its agent, to show how that ended.
pub fn needs_dead_pane(session: &Session) -> DeadPane {
    let agent = agents::named(&session.agent);
    if session.launch.from_shell {
        DeadPane::AsConfigured
    } else if session.is_server() {
        DeadPane::Stays
    } else if agent.is_ok_and(|agent| !agent.description().leaves_crash_evidence) {
        DeadPane::StaysIfFailed
    } else {
        DeadPane::AsConfigured
    }
}

/// Fails inside a sandbox, where every process looks dead while its server still answers.
fn ensure_processes_are_visible(records: &Records, scan: &Scan, dead: &[&Session]) -> Result<()> {
    let Ok(program) = tmux_program(records) else {
        return Ok(());
    };
    let servers: HashSet<_> = (dead.iter())
        .filter_map(|session| Some((session.live_run()?.server.pid, &session.place.socket)))
        .filter(|(pid, _)| !scan.processes.get(*pid).is_some_and(servers::is_server))
        .collect();
    for (pid, socket) in servers {
        let panes = Tmux::new(&program, socket.path()).list().unwrap_or_default();
        if panes.iter().any(|pane| pane.server_pid == pid)
            && !Process::find(pid).is_some_and(|process| servers::is_server(&process))
        {
            bail!(
                "tmux server {pid} answers on {socket}, but its processes cannot be seen from here; run okaeri outside the sandbox or container"
            );
        }
    }
    Ok(())
}
