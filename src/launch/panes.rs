//! Starts a tmux server if need be, and finds each session a pane in it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result, anyhow};

use crate::context::{Context, tmux_program};
use crate::exec_pipe::ExecPipe;
use crate::host::{Process, service};
use crate::model::{
    Environment, PaneId, ProcessId, Session, SessionId, TmuxSessionId, Workspace, WorkspaceId,
    names,
};
use crate::snapshot::Snapshot;
use crate::tmux::{self, Pane, PaneCommand, Target, Tmux};
use crate::workspace::{Builder, Destination, resurrect};

pub struct PaneAllocator {
    pub tmux: Tmux,
    pub server: ProcessId,
    /// The plugin is loaded, and may have brought back sessions of its own.
    pub beside_resurrect: bool,
    /// As they were before anything was launched.
    panes: Vec<Pane>,
    /// Keeps a new server up until it has sessions of its own.
    placeholder: Mutex<Option<(ExecPipe, PaneId)>>,
    names_in_use: Mutex<HashSet<String>>,
    /// Not to be handed out as a variant of another name.
    names_on_record: HashSet<String>,
    /// By workspace: the id of its tmux session, once it has one.
    sessions: HashMap<WorkspaceId, Mutex<Option<TmuxSessionId>>>,
    builder: Builder,
    workspaces: HashMap<WorkspaceId, Workspace>,
    /// By record: the pane that a rebuilt workspace keeps for it.
    slots: Mutex<HashMap<SessionId, PaneId>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a server outside the service and the login, where the system has a way to.
fn start_server(tmux: &Tmux, placeholder: &ExecPipe, env: &Environment) -> Result<Pane> {
    let how = PaneCommand { words: &placeholder.command()?, cwd: Path::new("/"), env };
    let scoped = service::manager()
        .server_prefixes()
        .iter()
        .find_map(|prefix| tmux.start(prefix, &how, true).ok());
    Ok(scoped.map_or_else(|| tmux.start(&[], &how, true), Ok)?)
}

impl PaneAllocator {
    pub fn prepare(
        context: &Context,
        snapshot: &Snapshot,
        socket: &Path,
        env: &Environment,
    ) -> Result<Self> {
        let tmux = Tmux::new(&tmux_program(&snapshot.records)?, socket);
        // A second server on the socket of one that cannot be reached would strand the first.
        let mut on_socket = snapshot.scan.servers.iter().filter(|server| {
            server.tmux.socket() == socket && Process::identified(&server.id).is_some()
        });
        let listed = match on_socket.next_back() {
            Some(server) => Some(server.panes.clone().map_err(|problem| anyhow!(problem))?),
            None if !socket.exists() => None,
            None => match tmux.list() {
                Err(tmux::Error::NoServer) => None,
                listed => Some(listed?),
            },
        };

        let (mut panes, placeholder) = match listed.filter(|panes| !panes.is_empty()) {
            Some(panes) => (panes, None),
            None => {
                let placeholder = ExecPipe::new(&context.store)?;
                let pane = start_server(&tmux, &placeholder, env)?;
                (tmux.list()?, Some((placeholder, pane.id)))
            }
        };
        let server = panes
            .first()
            .and_then(|pane| Process::find(pane.server_pid))
            .context("the tmux server has gone")?
            .id();

        let from_elsewhere =
            |session: &Session| session.run().is_some_and(|run| run.server != server);
        let records = &snapshot.records;
        let any_to_rebuild =
            records.sessions.iter().any(|session| session.is_down() && from_elsewhere(session))
                || records
                    .workspaces
                    .iter()
                    .any(|stored| stored.session.is_some() && stored.server != server);
        let beside_resurrect = any_to_rebuild && tmux.has_resurrect();
        if beside_resurrect {
            resurrect::wait_until_done(&server);
            panes = tmux.list()?;
        }

        let by_tag: HashMap<_, _> = panes
            .iter()
            .filter_map(|pane| Some((pane.launched_for.as_ref()?, &pane.session)))
            .collect();
        let existing: HashSet<_> = panes.iter().map(|pane| &pane.session).collect();
        let mut sessions = HashMap::new();
        for session in &snapshot.records.sessions {
            let own =
                session.run().filter(|run| run.server == server && existing.contains(&run.session));
            let tmux_session: &mut Mutex<Option<TmuxSessionId>> =
                sessions.entry(session.place.workspace.clone()).or_default();
            if let Some(found) = by_tag.get(&session.id).copied().or(own.map(|run| &run.session)) {
                *tmux_session = Mutex::new(Some(found.clone()));
            } else if beside_resurrect
                && from_elsewhere(session)
                && let Some(namesake) = panes.iter().find(|pane| pane.session_name == session.name)
            {
                lock(tmux_session).get_or_insert_with(|| namesake.session.clone());
            }
        }
        // One that came back with no agent in it.
        for stored in records.workspaces.iter().filter(|stored| stored.server == server) {
            if let Some(found) = stored.session.as_ref().filter(|id| existing.contains(id))
                && let Some(session) = sessions.get(&stored.id)
            {
                lock(session).get_or_insert_with(|| found.clone());
            }
        }
        Ok(Self {
            names_in_use: Mutex::new(panes.iter().map(|pane| pane.session_name.clone()).collect()),
            names_on_record: snapshot
                .records
                .sessions
                .iter()
                .map(|session| session.name.clone())
                .collect(),
            tmux,
            server,
            panes,
            placeholder: Mutex::new(placeholder),
            sessions,
            beside_resurrect,
            builder: Builder::new(context, records),
            workspaces: records
                .workspaces
                .iter()
                .map(|stored| (stored.id.clone(), stored.clone()))
                .collect(),
            slots: Mutex::default(),
        })
    }

    /// A launch that an earlier restore did not live to record.
    pub fn unfinished_launch(&self, session: &Session) -> Option<&Pane> {
        let tagged =
            self.panes.iter().find(|pane| pane.launched_for.as_ref() == Some(&session.id))?;
        (!tagged.dead && !Process::find(tagged.pid)?.is_interactive_shell()).then_some(tagged)
    }

    fn dead_pane_of(&self, session: &Session) -> Option<&Pane> {
        let own = session.run().filter(|run| run.server == self.server);
        let is_its = |pane: &&Pane| {
            pane.launched_for.as_ref() == Some(&session.id)
                || own.is_some_and(|run| run.pane == pane.id)
        };
        // A pane that was alive when it was listed may have been emptied since, for a restart.
        self.panes.iter().filter(is_its).find(|pane| pane.dead || Process::find(pane.pid).is_none())
    }

    /// Opens a pane for a record: its own old one, a window in its session, or a new session.
    pub fn open_pane(
        &self,
        session: &Session,
        command: &PaneCommand,
        notes: &mut Vec<String>,
    ) -> Result<Pane> {
        let mut tmux_session =
            lock(self.sessions.get(&session.place.workspace).context("it has no workspace")?);
        let note_name = |wanted: &str, pane: &Pane, notes: &mut Vec<String>| {
            if wanted != session.name {
                notes.push(format!(
                    "the name {} is taken, so it is now {}",
                    session.name, pane.session_name
                ));
            }
        };
        if tmux_session.is_none()
            && let Some(workspace) = self.workspaces.get(&session.place.workspace)
        {
            let name = self.reserve_name(&session.name);
            let destination = Destination {
                tmux: &self.tmux,
                name: &name,
                env: command.env,
                session: Some(&session.id),
            };
            match self.builder.build(workspace, &destination, notes) {
                Some(built) => {
                    note_name(&name, &built.first, notes);
                    *tmux_session = Some(built.first.session);
                    lock(&self.slots).extend(built.slots);
                }
                None => _ = lock(&self.names_in_use).remove(&name),
            }
        }
        let resurrected = || {
            if !self.beside_resurrect {
                return None;
            }
            let pane = resurrect::old_pane(session, &self.panes);
            pane.filter(|pane| tmux_session.as_ref() == Some(&pane.session))
        };
        let slot = lock(&self.slots).get(&session.id).cloned();
        let respawn = slot
            .or_else(|| Some(self.dead_pane_of(session).or_else(resurrected)?.id.clone()))
            .map(|pane| Target::Respawn { pane });
        let window = tmux_session.clone().map(|session| Target::NewWindow { session });
        // Either may have been closed since the listing.
        if let Some(pane) = respawn
            .into_iter()
            .chain(window)
            .find_map(|target| self.tmux.open(&target, command, &session.id).ok())
        {
            return Ok(pane);
        }
        loop {
            let name = self.reserve_name(&session.name);
            let pane = match self.tmux.open(
                &Target::NewSession { name: name.clone() },
                command,
                &session.id,
            ) {
                Err(tmux::Error::NameTaken) => continue,
                opened => opened?,
            };
            note_name(&name, &pane, notes);
            if session.run().is_some() {
                self.tmux.move_window(&pane, session.place.window);
            }
            *tmux_session = Some(pane.session.clone());
            return Ok(pane);
        }
    }

    /// Builds a workspace that has no agent, unless a session has its name. Gives the session's id.
    pub fn rebuild_workspace(
        &self,
        workspace: &Workspace,
        env: &Environment,
        notes: &mut Vec<String>,
    ) -> Option<TmuxSessionId> {
        let name = &workspace.name;
        let destination = Destination { tmux: &self.tmux, name, env, session: None };
        if !lock(&self.names_in_use).insert(name.clone()) {
            return None;
        }
        Some(self.builder.build(workspace, &destination, notes)?.first.session)
    }

    fn reserve_name(&self, wanted: &str) -> String {
        let mut in_use = lock(&self.names_in_use);
        let name = names::first_free(wanted, |name| {
            in_use.contains(name) || (name != wanted && self.names_on_record.contains(name))
        });
        in_use.insert(name.clone());
        name
    }

    /// Closes the pane of a launch that has failed, and gives its name back if the session goes too.
    pub fn close_failed_pane(&self, session: &Session, pane: &Pane) {
        // In a workspace the dead pane stays: it holds the place, and marks the session as rebuilt.
        let workspace = self.workspaces.get(&session.place.workspace);
        if workspace.is_some_and(|stored| stored.agents().any(|id| *id == session.id))
            && self.tmux.pane_count(&pane.session) > 1
        {
            return;
        }
        let tmux_session = self.sessions.get(&session.place.workspace).map(lock);
        _ = self.tmux.close(&pane.id);
        if let Some(mut tmux_session) = tmux_session
            && self.tmux.pane_count(&pane.session) == 0
        {
            *tmux_session = None;
            lock(&self.names_in_use).remove(&pane.session_name);
        }
    }

    /// Closes the pane that has kept a new server up. Nothing may be opened afterwards.
    pub fn close_placeholder(&self) {
        if let Some((_handoff, pane)) = lock(&self.placeholder).take() {
            _ = self.tmux.close(&pane);
        }
    }
}

impl Drop for PaneAllocator {
    fn drop(&mut self) {
        self.close_placeholder();
    }
}
