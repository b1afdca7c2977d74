//! What the watcher asks the kernel to tell it about.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::agents;
use crate::host::WatchList;
use crate::keeper::{Keeper, Survey};
use crate::model::Cause;

pub fn of(keeper: &Keeper, survey: &Survey) -> WatchList {
    let look = &survey.look;
    let ours = || survey.ledger.sessions.iter().filter(|record| record.machine == keeper.machine);
    let mut changes =
        BTreeSet::from([keeper.store.root().to_owned(), keeper.store.claims_directory()]);
    changes.extend(crate::config::path().parent().map(PathBuf::from));
    for (agent, env) in keeper.homes(&survey.ledger) {
        changes.extend(agent.watched_paths(&env));
    }
    // One that is starting may have a home that no record has yet.
    for sighting in &look.seen.sightings {
        if let (Some(launch), Ok(agent)) = (&sighting.launch, agents::named(&sighting.agent)) {
            changes.extend(agent.watched_paths(&launch.env));
        }
    }
    for record in ours().filter(|record| record.state.is_live()) {
        let Ok(agent) = agents::named(&record.agent) else {
            continue;
        };
        changes.extend(agent.watched_paths_of(record));
        let prompted = record.conversation.as_ref().filter(|_| !record.never_prompted);
        let files = prompted.and_then(|conversation| agent.files(record, conversation));
        changes.extend(files.and_then(|files| Some(files.transcript.parent()?.to_owned())));
    }

    // tmux tells nobody of a rename or a new layout, but either takes a tmux command or a key press.
    let mut uses = BTreeSet::new();
    for server in &look.servers {
        uses.extend(look.processes.identified(&server.id).and_then(|process| process.executable()));
        uses.insert(server.tmux.program().to_owned());
        if server.listed().iter().any(|pane| pane.session_attached) {
            uses.extend(server.tmux.client_terminals().into_iter().flatten().map(PathBuf::from));
        }
    }
    let servers = look
        .servers
        .iter()
        .map(|server| &server.id)
        .filter(|id| look.processes.identified(id).is_some());
    let agents = ours()
        .filter_map(|record| Some(&record.live_run()?.process))
        .filter(|id| look.processes.identified(id).is_some());
    let homeless = ours()
        .filter(|record| record.cause == Some(Cause::NoDirectory) && !record.cwd.path().exists());
    WatchList {
        processes: servers.chain(agents).cloned().collect(),
        changes: changes.into_iter().collect(),
        arrivals: homeless.map(|record| record.cwd.path().to_owned()).collect(),
        uses: uses.into_iter().collect(),
    }
}
