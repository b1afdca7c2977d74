//! Keeps the stored workspaces up to date.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::contents;
use super::describe::{self, Describer};
use super::listed::{self, Listed};
use crate::context::Context;
use crate::host::{Process, service};
use crate::model::{
    PaneId, Records, Session, State, TmuxSessionId, Workspace, WorkspaceId, is_valid_id,
};
use crate::scan::Scan;
use crate::scan::tmux_servers::TmuxServer;

/// The record of each pane of a server that has one, by the pane's id.
fn occupants<'a>(records: &'a Records, server: &'a TmuxServer) -> HashMap<&'a PaneId, &'a Session> {
    let slots = server.listed().iter().filter_map(|pane| {
        let session = records.get(pane.launched_for.as_ref()?)?;
        contents::is_awaited(session).then_some((&pane.id, session))
    });
    let running = records.sessions.iter().filter_map(|session| {
        let run = session.live_run().filter(|run| run.server == server.id)?;
        Some((&run.pane, session))
    });
    slots.chain(running).collect()
}

/// The workspaces of the records that pass a test.
fn workspaces_of(records: &Records, test: impl Fn(&Session) -> bool) -> HashSet<WorkspaceId> {
    let sessions = records.sessions.iter().filter(|session| test(session));
    sessions.map(|session| session.place.workspace.clone()).collect()
}

pub fn track(context: &Context, records: &mut Records, scan: &Scan) {
    let stopping = LazyCell::new(|| {
        scan.observation.stopping || service::manager().is_stopping() != Some(false)
    });
    let mut stored: HashMap<WorkspaceId, Workspace> =
        (records.workspaces.drain(..)).map(|workspace| (workspace.id.clone(), workspace)).collect();
    let with_records = workspaces_of(records, |_| true);
    let with_open_records = workspaces_of(records, |session| !session.is_closed());
    // What is left of a session that has lost an agent, or is being rebuilt, is not its layout.
    let mut frozen = workspaces_of(records, |session| {
        session.state() == State::Waiting || scan.observation.claimed.contains(&session.id)
    });
    let mut awaited = workspaces_of(records, Session::is_down);
    awaited.extend(frozen.iter().cloned());
    let only_showing = stored.values().filter(|old| !with_open_records.contains(&old.id));
    let only_showing =
        only_showing.filter(|old| old.shows_any_of(&frozen)).map(|old| old.id.clone());
    frozen.extend(only_showing.collect::<Vec<_>>());
    let mut present = HashSet::new();

    for server in &scan.servers {
        let (occupants, sessions) = (occupants(records, server), listed::sessions(server));
        let mut ids = HashMap::new();
        for listed in &sessions {
            let records = listed.panes.iter().filter_map(|pane| occupants.get(&pane.id));
            let session = records.min_by_key(|session| !session.is_live());
            ids.extend(session.map(|session| (listed.id, session.place.workspace.clone())));
        }
        let with_agents: HashSet<&TmuxSessionId> = ids.keys().copied().collect();
        for listed in sessions.iter().filter(|listed| !with_agents.contains(listed.id)) {
            let is_wanted = context.config.workspace.all_sessions
                || listed.links.iter().any(|(pane, _)| with_agents.contains(&pane.session));
            let known = stored.values().find(|old| is_stored_for(old, server, listed));
            let id = known.map(|old| old.id.clone()).or_else(|| {
                let earlier = stored.values().filter(|old| !with_open_records.contains(&old.id));
                (is_wanted && may_be_kept(context, listed, scan))
                    .then(|| new_id(context, earlier, server, listed))
            });
            ids.extend(id.map(|id| (listed.id, id)));
        }

        let is_due = |listed: &&Listed| {
            ids.get(listed.id).is_some_and(|id| present.insert(id.clone()) && !frozen.contains(id))
        };
        let due: Vec<_> = sessions.iter().filter(is_due).collect();
        if due.is_empty() {
            continue;
        }
        let is_stored = |listed: &Listed| {
            stored.get(&ids[listed.id]).is_some_and(|old| is_stored_for(old, server, listed))
        };
        let with_options = describe::with_due_options(&due, is_stored);
        let describer = Describer::new(context, scan, server, &occupants, &ids, &with_options);
        for listed in due {
            let old = stored.get(&ids[listed.id]);
            let Some(mut now) = describer.workspace(listed, old) else { continue };
            if let Some(old) = old {
                now.keep_links_to(&awaited, old);
            }
            if !(old.is_some_and(|old| now.has_shrunk_since(old)) && *stopping) {
                stored.insert(now.id.clone(), now);
            }
        }
    }

    // The key may be one of those that could not be read.
    let keeps_all = context.config.workspace.all_sessions || !context.config.problems.is_empty();
    stored.retain(|id, workspace| {
        if workspace.machine != context.machine {
            return true;
        }
        // A server that lists nothing is on its way out.
        let server = scan.server(&workspace.server);
        // One with no agent of its own is opened along with the first whose windows it shows.
        let was_opened = !with_open_records.contains(id) && workspace.shows_any_of(&present);
        if (was_opened || server.is_some_and(|server| !server.listed().is_empty()))
            && workspace.session.is_some()
            && !present.contains(id)
            && !frozen.contains(id)
            && !*stopping
        {
            workspace.session = None;
        }
        with_records.contains(id)
            || ((keeps_all || workspace.shows_any_of(&with_open_records))
                && workspace.session.is_some()
                && workspace.agents().next().is_none()
                && is_valid_id(id))
    });
    records.workspaces = stored.into_values().collect();
    records.workspaces.sort_by(|a, b| a.id.cmp(&b.id));
}

fn is_stored_for(workspace: &Workspace, server: &TmuxServer, listed: &Listed) -> bool {
    workspace.server == server.id && workspace.session.as_ref() == Some(listed.id)
}

/// Whether a session that holds no agent is the user's own, and not ignored.
fn may_be_kept(context: &Context, listed: &Listed, scan: &Scan) -> bool {
    if listed.panes.iter().any(|pane| pane.is_placeholder() || pane.launched_for.is_some()) {
        return false;
    }
    let first = listed.panes.first().or(listed.links.first().map(|(pane, _)| *pane));
    first.and_then(|pane| scan.processes.get(pane.pid)).is_some_and(|process| {
        !context.config.ignore.covers(listed.name, &process.cwd().unwrap_or_default())
    })
}

/// A new id, or that of an `earlier` workspace that tmux.conf, a plugin or the user has opened again.
fn new_id<'a>(
    context: &Context,
    mut earlier: impl Iterator<Item = &'a Workspace>,
    server: &TmuxServer,
    listed: &Listed,
) -> WorkspaceId {
    let place = (listed.name, server.tmux.socket());
    match earlier.find(|old| (&*old.name, old.socket.path()) == place && went_down(context, old)) {
        Some(old) => old.id.clone(),
        None => format!("{:08x}", fastrand::u32(..)).into(),
    }
}

/// Whether it went down with its server.
pub fn went_down(context: &Context, workspace: &Workspace) -> bool {
    workspace.machine == context.machine
        && workspace.session.is_some()
        && Process::identified(&workspace.server).is_none()
}
