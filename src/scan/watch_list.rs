//! Lists what the kernel has to watch for a change in any session to be seen.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::open_conversations::agent_homes;
use super::result::Scan;
use crate::agents::Agent;
use crate::context::{Context, tmux_program};
use crate::host::WatchList;
use crate::model::{ConversationState, Environment, ProblemKind, Records, SessionId};
use crate::tmux::Pane;
use crate::{agents, config, tmux};

pub fn watch_list(context: &Context, records: &Records, scan: &Scan) -> WatchList {
    let store = &context.store;
    let mut changes = BTreeSet::from([
        store.root().to_owned(),
        store.claims_directory(),
        store.exits_directory(),
    ]);
    changes.extend(config::path().parent().map(PathBuf::from));
    changes.insert(agents::user_directory());
    // Waiting for this directory would mean waking at every new file in /tmp.
    let socket = tmux::standard_socket();
    changes.extend(socket.parent().filter(|sockets| sockets.is_dir()).map(PathBuf::from));
    changes.extend(report_paths(context, records, scan).into_keys());
    let mut list = WatchList { changes: changes.into_iter().collect(), ..WatchList::default() };

    // tmux tells nobody of a rename or a new layout, but either takes a tmux command or a key press.
    let mut uses = client_terminals(scan);
    uses.extend(tmux_program(records));
    let locations = scan.observation.live.iter().filter_map(|live| live.location.as_ref());
    let with_agents: HashSet<_> = locations.map(|at| (&at.server, &at.pane)).collect();
    for server in &scan.servers {
        list.processes.push(server.id.clone());
        // A pane that closes takes its agent along, so only the others have to be watched.
        let others =
            server.listed().iter().filter(|pane| !with_agents.contains(&(&server.id, &pane.id)));
        list.processes.extend(others.filter_map(|pane| Some(scan.processes.get(pane.pid)?.id())));
        uses.extend(scan.processes.identified(&server.id).and_then(|process| process.executable()));
        uses.insert(server.tmux.program().to_owned());
    }
    list.uses = uses.into_iter().collect();

    for session in records.on(&context.machine) {
        if session.failed_because(ProblemKind::Directory) && !session.cwd.path().exists() {
            list.arrivals.push(session.cwd.path().to_owned());
        }
        list.processes.extend(session.live_run().map(|run| run.process.clone()));
    }
    list.processes.extend(scan.observation.requesters.iter().cloned());
    list.processes.retain(|id| scan.processes.identified(id).is_some());
    list
}

/// The paths in which an agent's start or news show, each with the live sessions that it may be
/// about.
pub fn report_paths(
    context: &Context,
    records: &Records,
    scan: &Scan,
) -> HashMap<PathBuf, Vec<SessionId>> {
    let in_home = |agent: &dyn Agent, env: &Environment| -> Vec<PathBuf> {
        let home = agent.description().home(env);
        agent.description().watch.iter().map(|path| home.join(path)).collect()
    };
    let mut homes = agent_homes(records);
    // One that is starting may have a home that no record has yet.
    for live in &scan.observation.live {
        if let (Some(launch), Ok(agent)) = (&live.launch, agents::named(&live.agent)) {
            homes.push((agent, launch.env.clone()));
        }
    }
    let shared = homes.iter().flat_map(|(agent, env)| in_home(*agent, env));
    let mut paths: HashMap<_, _> = shared.map(|path| (path, Vec::new())).collect();

    for session in records.on(&context.machine).filter(|session| session.is_live()) {
        let Ok(agent) = agents::named(&session.agent) else { continue };
        let mut own = in_home(agent, &session.launch.env);
        own.extend(agent.watched_paths(session));
        if let ConversationState::Known(conversation) = &session.conversation
            && let Some(files) = agent.files(session, conversation)
        {
            own.extend(files.transcript.parent().map(PathBuf::from));
        }
        for path in own {
            paths.entry(path).or_default().push(session.id.clone());
        }
    }
    paths
}

/// Asks tmux for the terminals that people are attached from.
pub fn client_terminals(scan: &Scan) -> BTreeSet<PathBuf> {
    let is_attached = |pane: &Pane| pane.session_attached;
    let attached = scan.servers.iter().filter(|server| server.listed().iter().any(is_attached));
    let listed = attached.flat_map(|server| server.tmux.client_terminals().unwrap_or_default());
    listed.map(PathBuf::from).collect()
}
