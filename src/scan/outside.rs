//! Finds the agents that are in no tmux pane: on other terminals, and in the background.

use jiff::Timestamp;

use super::capture;
use super::discover::{self, FoundAgent, Inputs, PaneReader};
use super::endings::Sightings;
use super::open_conversations::agent_homes;
use super::tmux_servers::{is_tmux_server, shares_home};
use crate::agents::{self, Agent};
use crate::environment;
use crate::host::{Process, Processes, find_program, login_shell};
use crate::model::{Launch, LiveAgent, OsText, Outside, Records, Terminal};

pub fn agents(records: &Records, inputs: &Inputs, sightings: &Sightings) -> Vec<LiveAgent> {
    let Inputs { processes, alive, .. } = *inputs;
    let with_keys = |process: &Process, mut outside: Outside| {
        if let Outside::Terminal(terminal) = &mut outside {
            // The kernel notes a read only every 8 s, and the watcher hears of each.
            let read = process.terminal().and_then(|path| path.metadata().ok()?.accessed().ok());
            let heard = sightings.keys.get(&process.id()).map(|keys| keys.before.now);
            terminal.last_key =
                read.and_then(|at| Timestamp::try_from(at).ok()).max(heard).unwrap_or_default();
        }
        Some(outside)
    };
    let mut live = Vec::new();
    // One on record is followed even if it has outlived its terminal.
    for (pid, session) in alive {
        if let (Some(outside), Some(process), Ok(agent)) =
            (session.outside(), processes.get(*pid), agents::named(&session.agent))
        {
            let read = FoundAgent { agent, launcher: process, process }
                .read(Some(session), &PaneReader::NONE);
            live.push(LiveAgent { outside: with_keys(process, outside.clone()), ..read });
        }
    }

    let known = |process: &Process| agents::named(&alive.get(&process.pid)?.agent).ok();
    for leader in leaders(processes) {
        for found in discover::agents_below(leader, processes, &agents::all(), &known) {
            if alive.contains_key(&found.process.pid) || !is_users_own(found.process) {
                continue;
            }
            let mut agent = found.read(None, &PaneReader::NONE);
            let terminal = Terminal { leader: leader.id(), ..Terminal::default() };
            agent.outside = with_keys(found.process, Outside::Terminal(terminal));
            agent.launch = Some(capture::launch(&found, inputs, leader, agent.started));
            // One that has died meanwhile has been only half read.
            live.extend(Process::identified(&agent.process).map(|_| agent));
        }
    }

    for (agent, pid, args) in background_jobs(records) {
        let job = processes.get(pid).filter(|job| !alive.contains_key(&pid) && shares_home(job));
        if let Some(process) = job {
            let found = FoundAgent { agent, launcher: process, process };
            let read = found.read(None, &PaneReader::NONE);
            let launch = Some(launch_of_job(found, &args, &read));
            live.push(LiveAgent { outside: Some(Outside::Background), launch, ..read });
        }
    }
    live
}

/// The first process of the user's on each terminal that is not tmux's.
pub fn leaders(processes: &Processes) -> impl Iterator<Item = &Process> {
    let is_on_terminal = |process: &Process| process.has_terminal && process.has_our_uid();
    processes.iter().filter(move |process| {
        process.has_terminal
            && !processes
                .ancestors(process)
                .any(|above| is_tmux_server(above) || is_on_terminal(above))
            && process.has_our_uid()
    })
}

/// Whether an agent belongs to these records, and to a person: okaeri runs shells on terminals too.
pub fn is_users_own(agent: &Process) -> bool {
    agent.has_terminal && shares_home(agent) && !agent.env().contains_key(login_shell::PROGRAM)
}

/// The pid and the flags of each.
pub fn background_jobs(records: &Records) -> Vec<(&'static dyn Agent, u32, Vec<OsText>)> {
    let of_home = |(agent, env): (&'static dyn Agent, _)| {
        agent.background_jobs(&env).into_iter().map(move |(pid, args)| (agent, pid, args))
    };
    agent_homes(records).into_iter().flat_map(of_home).collect()
}

/// A job's process has its daemon's variables and not its own, so the record of them stays partial.
fn launch_of_job(job: FoundAgent, args: &[OsText], read: &LiveAgent) -> Launch {
    let FoundAgent { agent, process, .. } = job;
    let (description, directory) =
        (agent.description(), read.report.cwd.clone().unwrap_or_default());
    let name = OsText::new(&description.name);
    let program =
        find_program(&name, process.env(), directory.path()).or_else(|| process.executable());
    Launch {
        command: vec![program.map_or(name, OsText::new)],
        args: agent.replayable(args),
        directory,
        at: read.started,
        env: environment::storage_and_path(description, process.env()),
        umask: process.identity().and_then(|identity| identity.umask),
        ..Launch::default()
    }
}
