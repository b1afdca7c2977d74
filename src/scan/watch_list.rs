//! Lists what the kernel has to watch for a change in any session to be seen.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::open_conversations::agent_homes;
use super::result::Scan;
use crate::context::Context;
use crate::host::WatchList;
use crate::model::{ConversationState, ProblemKind, Records};
use crate::{agents, config};

pub fn watch_list(context: &Context, records: &Records, scan: &Scan) -> WatchList {
    let mut list = WatchList::default();
    let mut changes =
        BTreeSet::from([context.store.root().to_owned(), context.store.claims_directory()]);
    changes.extend(config::path().parent().map(PathBuf::from));

    let mut homes = agent_homes(records);
    // One that is starting may have a home that no record has yet.
    for live in &scan.observation.live {
        if let (Some(launch), Ok(agent)) = (&live.launch, agents::named(&live.agent)) {
            homes.push((agent, launch.env.clone()));
        }
    }
    for (agent, env) in homes {
        let description = agent.description();
        changes.extend(description.watch.iter().map(|path| description.home(&env).join(path)));
    }

    for session in records.on(&context.machine) {
        if session.failed_because(ProblemKind::Directory) && !session.cwd.path().exists() {
            list.arrivals.push(session.cwd.path().to_owned());
        }
        let (Some(run), Ok(agent)) = (session.live_run(), agents::named(&session.agent)) else {
            continue;
        };
        list.processes.push(run.process.clone());
        changes.extend(agent.watched_paths(session));
        if let ConversationState::Known(conversation) = &session.conversation
            && let Some(files) = agent.files(session, conversation)
        {
            changes.extend(files.transcript.parent().map(PathBuf::from));
        }
    }

    // tmux tells nobody of a rename or a new layout, but either takes a tmux command or a key press.
    let mut uses = BTreeSet::new();
    for server in &scan.servers {
        list.processes.insert(0, server.id.clone());
        uses.extend(scan.processes.identified(&server.id).and_then(|process| process.executable()));
        uses.insert(server.tmux.program().to_owned());
        if server.listed().iter().any(|pane| pane.session_attached) {
            uses.extend(server.tmux.client_terminals().into_iter().flatten().map(PathBuf::from));
        }
    }
    list.processes.retain(|id| scan.processes.identified(id).is_some());
    WatchList { changes: changes.into_iter().collect(), uses: uses.into_iter().collect(), ..list }
}
