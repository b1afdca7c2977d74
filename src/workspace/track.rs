//! Keeps the stored workspaces up to date.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::foreground;
use crate::context::Context;
use crate::host::{self, Process, service};
use crate::model::{
    OsText, PaneContent, PaneId, Records, SavedPane, Session, State, Window, Workspace,
    WorkspaceId, is_valid_id,
};
use crate::scan::Scan;
use crate::scan::servers::Server;
use crate::tmux::Pane;

/// The record of each pane of a server that has one, by the pane's id.
fn occupants<'a>(records: &'a Records, server: &'a Server) -> HashMap<&'a PaneId, &'a Session> {
    let slots = server.listed().iter().filter_map(|pane| {
        let session = records.get(pane.launched_for.as_ref()?)?;
        session.is_down().then_some((&pane.id, session))
    });
    let running = records.sessions.iter().filter_map(|session| {
        let run = session.live_run().filter(|run| run.server == server.id)?;
        Some((&run.pane, session))
    });
    slots.chain(running).collect()
}

pub fn track(context: &Context, records: &mut Records, scan: &Scan) {
    let stopping = LazyCell::new(|| scan.observation.stopping || service::manager().is_stopping());
    // What is left of a session that has lost an agent, or is being rebuilt, is not its layout.
    let is_changing = |session: &&Session| {
        session.state() == State::Waiting || scan.observation.claimed.contains(&session.id)
    };
    let workspace_of = |session: &Session| session.place.workspace.clone();
    let frozen: HashSet<_> =
        records.sessions.iter().filter(is_changing).map(workspace_of).collect();
    let mut stored: HashMap<_, _> =
        (records.workspaces.drain(..)).map(|workspace| (workspace.id.clone(), workspace)).collect();
    let with_records: HashSet<_> = records.sessions.iter().map(workspace_of).collect();
    let mut present = HashSet::new();

    for server in &scan.servers {
        let occupants = occupants(records, server);
        for panes in server.listed().chunk_by(|a, b| a.session == b.session) {
            let records = panes.iter().filter_map(|pane| occupants.get(&pane.id));
            let session = records.min_by_key(|session| !session.is_live());
            let id = session.map(|session| workspace_of(session)).or_else(|| {
                id_without_agents(context, &stored, &with_records, server, panes, scan)
            });
            let Some(id) = id else { continue };
            if !present.insert(id.clone()) || frozen.contains(&id) {
                continue;
            }
            // Its record says all there is to say.
            if matches!(panes, [only] if only.window_automatic) && session.is_some() {
                if stored.contains_key(&id) && !*stopping {
                    stored.remove(&id);
                }
            } else if let Some(now) = describe(context, &id, server, panes, &occupants, scan)
                && !(stored.get(&id).is_some_and(|old| now.has_shrunk_since(old)) && *stopping)
            {
                stored.insert(id, now);
            }
        }
    }

    stored.retain(|id, workspace| {
        if workspace.machine != context.machine {
            return true;
        }
        // A server that lists nothing is on its way out.
        let server = scan.server(&workspace.server);
        if server.is_some_and(|server| !server.listed().is_empty())
            && workspace.session.is_some()
            && !present.contains(id)
            && !frozen.contains(id)
            && !*stopping
        {
            workspace.session = None;
        }
        with_records.contains(id)
            || (context.config.workspace.all_sessions
                && workspace.session.is_some()
                && workspace.agents().next().is_none()
                && is_valid_id(id))
    });
    records.workspaces = stored.into_values().collect();
    records.workspaces.sort_by(|a, b| a.id.cmp(&b.id));
}

/// The workspace of a session that holds no agent now, if it is to have one.
fn id_without_agents(
    context: &Context,
    stored: &HashMap<WorkspaceId, Workspace>,
    with_records: &HashSet<WorkspaceId>,
    server: &Server,
    panes: &[Pane],
    scan: &Scan,
) -> Option<WorkspaceId> {
    let first = &panes[0];
    let is_it =
        |old: &&Workspace| old.server == server.id && old.session.as_ref() == Some(&first.session);
    if let Some(known) = stored.values().find(is_it) {
        return Some(known.id.clone());
    }
    let is_launching = |pane: &Pane| pane.launched_for.is_some();
    if !context.config.workspace.all_sessions
        || first.is_placeholder()
        || panes.iter().any(is_launching)
    {
        return None;
    }
    let cwd = scan.processes.get(first.pid)?.cwd().unwrap_or_default();
    if context.config.ignore.covers(&first.session_name, &cwd) {
        return None;
    }
    // tmux.conf, a plugin or the user has opened it again.
    let was_it = |old: &&Workspace| {
        (&old.name, old.socket.path()) == (&first.session_name, server.tmux.socket())
            && !with_records.contains(&old.id)
            && went_down(context, old)
    };
    let earlier = stored.values().find(was_it).map(|old| old.id.clone());
    Some(earlier.unwrap_or_else(|| format!("{:08x}", fastrand::u32(..)).into()))
}

/// Whether it went down with its server.
pub fn went_down(context: &Context, workspace: &Workspace) -> bool {
    workspace.machine == context.machine
        && workspace.session.is_some()
        && Process::identified(&workspace.server).is_none()
}

/// Reads a workspace from its panes. Nothing if one is just opening or closing.
fn describe(
    context: &Context,
    id: &WorkspaceId,
    server: &Server,
    panes: &[Pane],
    occupants: &HashMap<&PaneId, &Session>,
    scan: &Scan,
) -> Option<Workspace> {
    let saved = |pane: &Pane| {
        let (cwd, holds) = match occupants.get(&pane.id) {
            Some(session) => {
                (Some(session.cwd.path().into()), PaneContent::Agent(session.id.clone()))
            }
            None if pane.dead => (None, PaneContent::Shell),
            None => foreground::read(
                scan.processes.get(pane.pid)?,
                &scan.processes,
                &context.config.workspace,
            ),
        };
        Some(SavedPane {
            id: pane.id.clone(),
            cwd: OsText::new(cwd.or_else(|| host::home().ok())?),
            active: pane.active,
            holds,
        })
    };
    let window = |panes: &[Pane]| {
        let first = &panes[0];
        Some(Window {
            index: first.window_index,
            name: (!first.window_automatic).then(|| first.window_name.clone()),
            layout: first.window_layout.clone(),
            active: first.window_active,
            zoomed: first.window_zoomed,
            panes: panes.iter().map(saved).collect::<Option<_>>()?,
        })
    };
    let windows = panes.chunk_by(|a, b| a.window == b.window).map(window);
    Some(Workspace {
        id: id.clone(),
        name: panes[0].session_name.clone(),
        machine: context.machine.clone(),
        socket: OsText::new(server.tmux.socket()),
        server: server.id.clone(),
        session: Some(panes[0].session.clone()),
        windows: windows.collect::<Option<_>>()?,
    })
}
