//! Starts a tmux server if need be, and finds what it already has of each workspace.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, anyhow};
use itertools::Itertools;
use parking_lot::Mutex;

use super::PaneAllocator;
use crate::context::{Context, tmux_program};
use crate::host::{Process, parallel};
use crate::launch::readiness::SharedScreens;
use crate::model::{Environment, ProcessId, Records, Run, Session, TmuxSessionId};
use crate::sync::snapshot::Snapshot;
use crate::tmux::{self, Pane, Tmux};
use crate::workspace::{self, Builder, resurrect};

impl<'a> PaneAllocator<'a> {
    pub fn prepare(
        context: &'a Context,
        snapshot: &'a Snapshot,
        socket: &Path,
        env: &Environment,
    ) -> Result<Self> {
        let records = &snapshot.records;
        let tmux = Tmux::new(&tmux_program(records)?, socket);
        // A second server on the socket of one that cannot be reached would strand the first.
        let mut on_socket = snapshot.scan.servers.iter().filter(|server| {
            server.tmux.socket() == socket && Process::identified(&server.id).is_some()
        });
        let known = on_socket.next_back();
        if let Some(Err(problem)) = known.map(|server| &server.panes) {
            return Err(anyhow!(problem.clone()));
        }
        let hold = socket.exists().then(|| tmux.hold()).flatten();
        let listed = match socket.exists().then(|| tmux.list()) {
            None | Some(Err(tmux::Error::NoServer | tmux::Error::Exiting)) => Vec::new(),
            Some(listed) => listed?,
        };

        let builder = Builder { context, records, tmux: tmux.clone(), env: env.clone() };
        let placeholder =
            listed.is_empty().then(|| workspace::start_server(&builder)).transpose()?;
        let first = placeholder.as_ref().map(|new| &new.pane).or(listed.first());
        let server = first.and_then(|pane| Some(Process::find(pane.server_pid)?.id()));
        // The plugin matters only where it may have rebuilt something first.
        let to_ask = server.as_ref().filter(|server| any_to_rebuild(records, server));
        let list = || if listed.is_empty() { tmux.list() } else { Ok(listed) };
        let (answers, panes) =
            parallel::map_while(to_ask.as_slice(), |_| tmux.has_resurrect(), list);
        let mut panes = panes?;
        let server = server.filter(|_| !panes.is_empty()).context("the tmux server has gone")?;
        let beside_resurrect = answers.contains(&true);
        if beside_resurrect {
            resurrect::wait_until_done(&server);
            panes = tmux.list()?;
        }

        let tagged = panes.iter().filter_map(|pane| Some((pane.launched_for.as_ref()?, pane)));
        let by_tag: HashMap<_, _> = tagged.map(|(id, pane)| (id, &pane.session)).collect();
        let existing: HashSet<_> =
            panes.iter().flat_map(Pane::sessions).map(|(id, _)| id).collect();
        let mut sessions: HashMap<_, Option<TmuxSessionId>> = HashMap::new();
        for session in &records.sessions {
            let is_here = |run: &&Run| run.server == server && existing.contains(&run.session);
            let own = session.run.as_ref().filter(is_here);
            let tmux_session = sessions.entry(session.place.workspace.clone()).or_default();
            if let Some(found) = by_tag.get(&session.id).copied().or(own.map(|run| &run.session)) {
                *tmux_session = Some(found.clone());
            } else if beside_resurrect
                && ran_elsewhere(session, &server)
                && let Some(namesake) = panes.iter().find(|pane| pane.session_name == session.name)
            {
                tmux_session.get_or_insert_with(|| namesake.session.clone());
            }
        }
        let mut with_links = Vec::new();
        for stored in &records.workspaces {
            let session = sessions.entry(stored.id.clone()).or_default();
            // One that came back with no agent in it.
            if session.is_none() && stored.server == server {
                *session = stored.session.clone().filter(|id| existing.contains(id));
            }
            if !stored.links.is_empty()
                && stored.machine == context.machine
                && stored.socket.path() == socket
            {
                let opens_it = |session: &Session| {
                    session.place.workspace == stored.id && (session.is_down() || session.is_live())
                };
                let may_open = stored.session.is_some() && !records.sessions.iter().any(opens_it);
                with_links.push((stored.grouped_with.is_some(), (stored.id.clone(), may_open)));
            }
        }
        // A group's leader has to be there before the others.
        let with_links = with_links.into_iter().sorted().map(|(_, entry)| entry).collect();
        let names = panes.iter().flat_map(Pane::sessions).map(|(_, name)| name.clone());
        Ok(Self {
            names_in_use: Mutex::new(names.collect()),
            tmux,
            server,
            panes,
            placeholder: Mutex::new(placeholder),
            _hold: hold,
            leaves_sessions_alone: OnceLock::new(),
            screens: SharedScreens::default(),
            sessions: sessions.into_iter().map(|(id, found)| (id, Mutex::new(found))).collect(),
            beside_resurrect,
            builder,
            workspaces: records.workspaces.iter().map(|stored| (&stored.id, stored)).collect(),
            slots: Mutex::default(),
            with_links: Mutex::new(with_links),
            titles: Mutex::default(),
        })
    }
}

fn ran_elsewhere(session: &Session, server: &ProcessId) -> bool {
    session.run.as_ref().is_some_and(|run| run.server != *server)
}

/// Whether a session, or a workspace with no agent, is to come back from an earlier server.
fn any_to_rebuild(records: &Records, server: &ProcessId) -> bool {
    records.sessions.iter().any(|session| session.is_down() && ran_elsewhere(session, server))
        || records.workspaces.iter().any(|stored| {
            stored.session.is_some() && stored.server != *server && stored.agents().next().is_none()
        })
}
