//! Scans the whole machine.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::discover::{self, Inputs, PaneReader};
use super::endings::{self, Sightings};
use super::open_conversations::open_conversations;
use super::result::Scan;
use super::screens::Screens;
use super::tmux_servers::{self, TmuxServer};
use super::{capture, outside};
use crate::context::{Context, tmux_program};
use crate::host::{self, Process, Processes, parallel, service};
use crate::model::lifecycle::windows::QUIT_TAKES;
use crate::model::{
    Ending, LiveAgent, Observation, OsText, ProblemKind, ProcessId, Records, Run, Session, Stage,
};
use crate::tmux::{Pane, Tmux};
use crate::{agents, tmux};

pub fn scan(context: &Context, records: &Records, sightings: &Sightings) -> Result<Scan> {
    // Claims are read first: a launch is on record before its claim is given up.
    let claimed = context.store.claimed()?;
    let (processes, servers) = processes_and_servers(records)?;
    let own = || records.on(&context.machine);
    let alive: HashMap<u32, &Session> = own()
        .filter_map(|session| Some((processes.identified(session.process()?)?.pid, session)))
        .collect();
    let inputs = Inputs { processes: &processes, alive: &alive, hasher: context.store.hasher() };
    let mut live: Vec<_> = servers.iter().flat_map(|server| agents_on(server, &inputs)).collect();
    live.extend(outside::agents(records, &inputs, sightings));
    live.sort_by_key(|agent| agent.process.pid);
    let running = servers.iter().filter(|server| Process::identified(&server.id).is_some());
    let problems: Vec<_> =
        running.filter_map(|server| server.panes.as_ref().err().cloned()).collect();
    let requesters = own().filter_map(|session| session.wish.requester().cloned());
    // A shutdown that is under way must not be answered with launches.
    let saw_shutdown = |session: &Session| {
        let ending = session.ending().filter(|ending| ending.found.boot == host::boot_id());
        session.is_down() && ending.is_some_and(|ending| ending.evidence.stopping == Some(true))
    };
    let observation = Observation {
        clock: host::clock(),
        machine: context.machine.clone(),
        live,
        claimed,
        requesters: requesters.filter(|by| processes.identified(by).is_some()).collect(),
        watched: context.has_watcher(),
        stopping: own().any(saw_shutdown) && service::manager().is_stopping() != Some(false),
        system_started_ms: host::system_started_ms(),
        tmux_socket: OsText::new(tmux::standard_socket()),
        tmux_answers: problems.is_empty(),
        ..Observation::default()
    };
    let mut scan = Scan { observation, problems, paneless: Vec::new(), processes, servers };

    let open = LazyCell::new(|| open_conversations(records, &scan));
    let is_unblocked = |session: &&Session| {
        session.failed_because(ProblemKind::Directory) && session.cwd.path().is_dir()
            || session.failed_because(ProblemKind::Stray)
                && session.conversation.id().is_some_and(|id| !open.contains_key(id))
    };
    scan.observation.unblocked = own().filter(is_unblocked).map(|s| s.id.clone()).collect();

    let mut dead = Vec::new();
    for (session, run) in own().filter_map(|session| Some((session, session.run.as_ref()?))) {
        if alive.get(&run.process.pid).is_none_or(|living| living.id != session.id) {
            let is_open = |ending: &Ending| {
                let is_recent = scan.observation.clock.since(&ending.found) < QUIT_TAKES;
                (session.is_down() || is_recent && session.is_parked_from_outside())
                    && ending.may_be_explained()
                    && scan.observation.ran_in_this_boot(session)
            };
            dead.extend(run.ending.as_ref().is_none_or(is_open).then_some((session, run)));
        } else if run.outside.is_none()
            && scan.live_agent(session).is_none_or(|agent| agent.location.is_none())
            && !scan.is_unreachable(&run.server)
        {
            scan.paneless.push(run.process.clone());
        }
    }
    if !dead.is_empty() {
        let sessions: Vec<_> = dead.iter().map(|(session, _)| *session).collect();
        ensure_processes_are_visible(records, &scan, &sessions)?;
        endings::add(context, &mut scan, &dead, sightings);
    }
    Ok(scan)
}

fn processes_and_servers(records: &Records) -> Result<(Processes, Vec<TmuxServer>)> {
    let program = tmux_program(records);
    let list = |id: &ProcessId, socket: &Path| match &program {
        Ok(program) => TmuxServer::list(id.clone(), program, socket),
        Err(problem) => {
            let panes = Err(problem.clone());
            TmuxServer { id: id.clone(), tmux: Tmux::new("tmux".as_ref(), socket), panes }
        }
    };
    let recorded: HashMap<_, _> = (records.sessions.iter())
        .filter_map(|session| Some((&session.live_run()?.server, session.place.socket.path())))
        .collect();
    // The servers on record are listed while the processes are read.
    let running: Vec<_> =
        recorded.into_iter().filter(|(id, _)| Process::identified(id).is_some()).collect();
    let (mut servers, processes) =
        parallel::map_while(&running, |(id, socket)| list(id, socket), Processes::all);
    let processes = processes?;
    for (id, socket) in tmux_servers::find(&processes, records) {
        if !servers.iter().any(|server| server.id == id) {
            servers.push(list(&id, &socket));
        }
    }
    for TmuxServer { id, panes, .. } in &mut servers {
        tmux_servers::keep_recorded_sessions(id, panes.as_deref_mut().unwrap_or_default(), records);
    }
    Ok((processes, servers))
}

/// Reads the agents in a server's panes.
fn agents_on(server: &TmuxServer, inputs: &Inputs) -> Vec<LiveAgent> {
    let Inputs { processes, alive, .. } = *inputs;
    let Some(server_process) = processes.identified(&server.id) else { return Vec::new() };
    let panes: HashMap<u32, &Pane> =
        server.listed().iter().filter(|pane| !pane.dead).map(|pane| (pane.pid, pane)).collect();
    let known = |process: &Process| agents::named(&alive.get(&process.pid)?.agent).ok();
    let (kinds, mut agents) = (agents::all(), Vec::new());
    let screens = changed_screens(server, alive);
    for root in processes.children(server_process) {
        let pane = panes.get(&root.pid).copied();
        let reader = PaneReader {
            has_pane: true,
            title: &|| Some(pane?.title.clone()),
            screen: &|| server.tmux.screen(&pane?.id).ok(),
            styled_screen: &|| screens.get(server, &pane?.id),
            activity: pane.map_or(i64::MAX, |pane| pane.window_activity),
        };
        let found = discover::agents_below(root, processes, &kinds, &known);
        if let Some(Pane { id, session_name, .. }) = pane {
            let pids: Vec<_> = found.iter().map(|found| found.process.pid).collect();
            let holds = if pids.is_empty() { "no agent".into() } else { format!("agent {pids:?}") };
            log::debug!("pane {id} of {session_name} runs {}, and holds {holds}", root.name);
        }
        for found in found {
            let session = alive.get(&found.process.pid).copied();
            let mut agent = found.read(session, &reader);
            screens.date(&server.id, &mut agent);
            agent.location = pane.map(|pane| {
                tmux_servers::location(&server.tmux, &server.id, pane, found.launcher.pid)
            });
            // What is typed into the shell that an agent has left behind is not that launch.
            if session.is_none() && !root.is_interactive_shell() {
                agent.launched_for = pane.and_then(|pane| pane.launched_for.clone());
            }
            if session.is_none_or(|session| session.launch.variables.stage == Stage::Partial) {
                let launch = capture::launch(&found, inputs, server_process, agent.started);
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
fn changed_screens(server: &TmuxServer, alive: &HashMap<u32, &Session>) -> Screens {
    let printed: HashMap<_, _> =
        server.listed().iter().map(|pane| (&pane.id, pane.window_activity)).collect();
    let now = Timestamp::now();
    let has_printed = |run: &Run| {
        printed.get(&run.pane).is_some_and(|&at| discover::has_unread_screen(run, at, now))
    };
    let runs = alive.values().filter_map(|session| session.live_run());
    Screens::of(runs.filter(|run| run.server == server.id && run.ready && has_printed(run)))
}

/// Fails inside a sandbox, where every process looks dead while its server still answers.
fn ensure_processes_are_visible(records: &Records, scan: &Scan, dead: &[&Session]) -> Result<()> {
    let Ok(program) = tmux_program(records) else { return Ok(()) };
    let servers: HashSet<_> = (dead.iter())
        .filter(|session| scan.observation.ran_in_this_boot(session) && session.outside().is_none())
        .filter_map(|session| Some((session.live_run()?.server.pid, &session.place.socket)))
        .filter(|(pid, _)| !scan.processes.get(*pid).is_some_and(tmux_servers::is_tmux_server))
        .collect();
    for (pid, socket) in servers {
        let panes = Tmux::new(&program, socket.path()).list().unwrap_or_default();
        if panes.iter().any(|pane| pane.server_pid == pid)
            && !Process::find(pid).is_some_and(|process| tmux_servers::is_tmux_server(&process))
        {
            bail!(
                "tmux server {pid} answers on {socket}, but its processes cannot be seen from here; run okaeri outside the sandbox or container"
            );
        }
    }
    Ok(())
}
