//! The tmux session around the agents: keeping it on record, and building it again.

mod build;
mod foreground;
mod other_sessions;
pub mod resurrect;
mod scrollback;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

pub use build::{Builder, Site};

use super::observe::servers::Server;
use super::{Keeper, Look};
use crate::host::{self, Process, service};
use crate::model::{
    Conversation, OsText, PaneContent, Record, Records, SavedPane, State, Window, Workspace,
};
use crate::tmux::Pane;

/// The record of each pane of a server that has one, by the pane's id.
fn occupants<'a>(ledger: &'a Records, server: &'a Server) -> HashMap<&'a str, &'a Record> {
    let slots = server.listed().iter().filter_map(|pane| {
        let record = ledger.get(pane.launched_for.as_ref()?)?;
        record.state.is_lost().then_some((pane.id.as_str(), record))
    });
    let running = ledger.sessions.iter().filter_map(|record| {
        let run = record.live_run().filter(|run| run.server == server.id)?;
        Some((run.pane.as_str(), record))
    });
    slots.chain(running).collect()
}

impl Keeper {
    /// Makes the stored workspaces true.
    pub(super) fn track_workspaces(&self, ledger: &mut Records, look: &Look) {
        let stopping = LazyCell::new(|| look.seen.stopping || service::manager().is_stopping());
        // What is left of a session that has lost an agent, or is being rebuilt, is not its layout.
        let in_flux = |record: &&Record| {
            record.state == State::Waiting || look.seen.claimed.contains(&record.id)
        };
        let workspace_of = |record: &Record| record.place.workspace.clone();
        let frozen: HashSet<_> = ledger.sessions.iter().filter(in_flux).map(workspace_of).collect();
        let mut stored: HashMap<_, _> = (ledger.workspaces.drain(..))
            .map(|workspace| (workspace.id.clone(), workspace))
            .collect();
        let with_records: HashSet<_> = ledger.sessions.iter().map(workspace_of).collect();
        let mut present = HashSet::new();

        for server in &look.servers {
            let occupants = occupants(ledger, server);
            for panes in server.listed().chunk_by(|a, b| a.session == b.session) {
                let records = panes.iter().filter_map(|pane| occupants.get(pane.id.as_str()));
                let record = records.min_by_key(|record| !record.state.is_live());
                let id = record.map(|record| workspace_of(record)).or_else(|| {
                    self.id_without_agents(&stored, &with_records, server, panes, look)
                });
                let Some(id) = id else { continue };
                if !present.insert(id.clone()) || frozen.contains(&id) {
                    continue;
                }
                // Its record says all there is to say.
                if matches!(panes, [only] if only.window_automatic) && record.is_some() {
                    if stored.contains_key(&id) && !*stopping {
                        stored.remove(&id);
                    }
                } else if let Some(now) = self.describe(&id, server, panes, &occupants, look)
                    && !(stored.get(&id).is_some_and(|old| now.is_less_than(old)) && *stopping)
                {
                    stored.insert(id, now);
                }
            }
        }

        stored.retain(|id, workspace| {
            if workspace.machine != self.machine {
                return true;
            }
            // A server that lists nothing is on its way out.
            let server = look.server(&workspace.server);
            if server.is_some_and(|server| !server.listed().is_empty())
                && workspace.session.is_some()
                && !present.contains(id)
                && !frozen.contains(id)
                && !*stopping
            {
                workspace.session = None;
            }
            with_records.contains(id)
                || (self.config.workspace.all_sessions
                    && workspace.session.is_some()
                    && workspace.agents().next().is_none()
                    && Conversation::is_valid_id(id))
        });
        ledger.workspaces = stored.into_values().collect();
        ledger.workspaces.sort_by(|a, b| a.id.cmp(&b.id));
    }

    /// The workspace of a session that holds no agent now, if it is to have one.
    fn id_without_agents(
        &self,
        stored: &HashMap<String, Workspace>,
        with_records: &HashSet<String>,
        server: &Server,
        panes: &[Pane],
        look: &Look,
    ) -> Option<String> {
        let first = &panes[0];
        let is_it = |old: &&Workspace| {
            old.server == server.id && old.session.as_ref() == Some(&first.session)
        };
        if let Some(known) = stored.values().find(is_it) {
            return Some(known.id.clone());
        }
        let is_launching = |pane: &Pane| pane.launched_for.is_some();
        if !self.config.workspace.all_sessions
            || first.is_holder()
            || panes.iter().any(is_launching)
        {
            return None;
        }
        let cwd = look.processes.get(first.pid)?.cwd().unwrap_or_default();
        if self.config.ignore.covers(&first.session_name, &cwd) {
            return None;
        }
        // tmux.conf, a plugin or the user has opened it again.
        let was_it = |old: &&Workspace| {
            (&old.name, old.socket.path()) == (&first.session_name, server.tmux.socket())
                && !with_records.contains(&old.id)
                && self.went_down(old)
        };
        let earlier = stored.values().find(was_it).map(|old| old.id.clone());
        Some(earlier.unwrap_or_else(|| format!("{:08x}", fastrand::u32(..))))
    }

    /// Whether it went down with its server.
    fn went_down(&self, workspace: &Workspace) -> bool {
        workspace.machine == self.machine
            && workspace.session.is_some()
            && Process::identified(&workspace.server).is_none()
    }

    /// Nothing if a pane is just opening or closing.
    fn describe(
        &self,
        id: &str,
        server: &Server,
        panes: &[Pane],
        occupants: &HashMap<&str, &Record>,
        look: &Look,
    ) -> Option<Workspace> {
        let tile = |pane: &Pane| {
            let (cwd, holds) = match occupants.get(pane.id.as_str()) {
                Some(record) => {
                    (Some(record.cwd.path().into()), PaneContent::Agent(record.id.clone()))
                }
                None if pane.dead => (None, PaneContent::Shell),
                None => foreground::of(
                    look.processes.get(pane.pid)?,
                    &look.processes,
                    &self.config.workspace,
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
                panes: panes.iter().map(tile).collect::<Option<_>>()?,
            })
        };
        let windows = panes.chunk_by(|a, b| a.window == b.window).map(window);
        Some(Workspace {
            id: id.into(),
            name: panes[0].session_name.clone(),
            machine: self.machine.clone(),
            socket: OsText::new(server.tmux.socket()),
            server: server.id.clone(),
            session: Some(panes[0].session.clone()),
            windows: windows.collect::<Option<_>>()?,
        })
    }
}
