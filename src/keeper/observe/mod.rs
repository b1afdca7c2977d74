//! One look at tmux, the processes and the agents' files.

pub mod capture;
pub mod discover;
pub mod look;
pub mod servers;
mod versions;

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

use super::{Keeper, Look, Vantage};
use crate::agents;
use crate::host::{self, Process, Processes, service};
use crate::model::{Cause, LiveAgent, Observation, ProcessId, Record, Records};
use crate::tmux::{Pane, Tmux};
use discover::View;
use servers::Server;

impl Keeper {
    pub(super) fn observe(&self, ledger: &Records, vantage: &Vantage) -> Result<Look> {
        // Claims are read first: a launch is on record before its claim is given up.
        let claimed = self.store.claimed();
        let (processes, servers) = self.processes_and_servers(ledger)?;
        let ours = || ledger.sessions.iter().filter(|record| record.machine == self.machine);
        let alive: HashMap<u32, &Record> = ours()
            .filter_map(|record| Some((processes.identified(record.process()?)?.pid, record)))
            .collect();

        let mut look = Look {
            seen: Observation {
                clock: host::clock(),
                machine: self.machine.clone(),
                claimed,
                watched: vantage.watched,
                ..Observation::default()
            },
            troubles: servers
                .iter()
                .filter(|server| Process::identified(&server.id).is_some())
                .filter_map(|server| server.panes.clone().err())
                .collect(),
            paneless: Vec::new(),
            sighting_by_pid: HashMap::new(),
            processes,
            servers,
        };
        look.seen.sightings = look
            .servers
            .iter()
            .flat_map(|server| sight_all(server, &look.processes, &alive))
            .collect();
        look.sighting_by_pid = look
            .seen
            .sightings
            .iter()
            .enumerate()
            .map(|(index, s)| (s.process.pid, index))
            .collect();

        for record in
            ours().filter(|record| record.state.is_live() || record.cause == Some(Cause::Quiet))
        {
            let Some(run) = &record.run else { continue };
            if alive.get(&run.process.pid).is_none_or(|living| living.id != record.id) {
                let death = look.death_of(record, run, vantage);
                look.seen.deaths.insert(record.id.clone(), death);
            } else if look.sighting(record).is_none_or(|sighting| sighting.seat.is_none())
                && !look.is_unreachable(&run.server)
            {
                look.paneless.push(run.process.clone());
            }
        }
        let died_in_this_boot: Vec<_> = ours()
            .filter(|record| look.seen.deaths.contains_key(&record.id))
            .filter(|record| {
                record.process().is_some_and(|process| process.boot == look.seen.clock.boot)
            })
            .collect();
        if !died_in_this_boot.is_empty() {
            self.ensure_sight(ledger, &look, &died_in_this_boot)?;
            look.seen.stopping = service::manager().is_stopping();
        }
        Ok(look)
    }

    /// The servers on record are listed while the processes are read.
    fn processes_and_servers(&self, ledger: &Records) -> Result<(Processes, Vec<Server>)> {
        let program = self.tmux_program(ledger);
        let recorded: HashMap<_, _> = (ledger.sessions.iter())
            .filter_map(|record| Some((&record.live_run()?.server, record.place.socket.path())))
            .collect();
        let list = |id: &ProcessId, socket| match &program {
            Ok(program) => Server::list(id.clone(), program, socket),
            Err(error) => Server {
                id: id.clone(),
                tmux: Tmux::new("tmux".as_ref(), socket),
                panes: Err(error.to_string()),
            },
        };
        let (processes, mut servers) = std::thread::scope(|scope| {
            let running = recorded.iter().filter(|(id, _)| Process::identified(id).is_some());
            let listings: Vec<_> =
                running.map(|(id, socket)| scope.spawn(|| list(id, socket))).collect();
            let processes = Processes::all();
            (
                processes,
                listings.into_iter().filter_map(|listing| listing.join().ok()).collect::<Vec<_>>(),
            )
        });
        let processes = processes?;
        let found = servers::find(&processes, ledger);
        for (id, socket) in &found {
            if !servers.iter().any(|server| server.id == *id) {
                servers.push(list(id, socket));
            }
        }
        Ok((processes, servers))
    }

    /// From inside a sandbox every process looks dead, while its server still answers.
    fn ensure_sight(&self, ledger: &Records, look: &Look, dead: &[&Record]) -> Result<()> {
        let places = dead
            .iter()
            .filter_map(|record| Some((record.live_run()?.server.pid, &record.place.socket)));
        let unseen: HashSet<_> = places
            .filter(|(pid, _)| !look.processes.get(*pid).is_some_and(servers::is_server))
            .collect();
        for (pid, socket) in unseen {
            let Ok(program) = self.tmux_program(ledger) else {
                break;
            };
            let panes = Tmux::new(&program, socket.path()).list().unwrap_or_default();
            if panes.iter().any(|pane| pane.server_pid == pid)
                && !Process::find(pid).is_some_and(|p| servers::is_server(&p))
            {
                bail!(
                    "tmux server {pid} answers on {socket}, but its processes cannot be seen from here; run okaeri outside the sandbox or container"
                );
            }
        }
        Ok(())
    }
}

fn sight_all(
    server: &Server,
    processes: &Processes,
    alive: &HashMap<u32, &Record>,
) -> Vec<LiveAgent> {
    let Some(server_process) = processes.identified(&server.id) else {
        return Vec::new();
    };
    let panes: HashMap<u32, &Pane> =
        server.listed().iter().filter(|pane| !pane.dead).map(|pane| (pane.pid, pane)).collect();
    let known = |process: &Process| agents::named(&alive.get(&process.pid)?.agent).ok();
    let mut sightings = Vec::new();
    for root in processes.children(server_process) {
        let pane = panes.get(&root.pid).copied();
        let view = View {
            title: &|| Some(pane?.title.clone()),
            screen: &|| server.tmux.screen(&pane?.id).ok(),
        };
        for found in discover::agents_below(root, processes, agents::ALL, &known) {
            let record = alive.get(&found.process.pid).copied();
            let mut sighting = found.sight(record, &view);
            sighting.seat = pane.map(|pane| servers::seat(&server.tmux, &server.id, pane));
            if record.is_none() {
                // What is typed into the shell that an agent has left behind is not that launch.
                sighting.launched_for = pane
                    .and_then(|pane| pane.launched_for.clone())
                    .filter(|_| !root.is_interactive_shell());
                sighting.launch =
                    Some(capture::launch_of(&found, processes, server_process, sighting.started));
            }
            // One that has died meanwhile has been only half read.
            if record.is_some() || Process::identified(&sighting.process).is_some() {
                sightings.push(sighting);
            }
        }
    }
    sightings
}
