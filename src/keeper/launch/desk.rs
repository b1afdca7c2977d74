//! One tmux server during a restore: starting it, and finding each record a pane in it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow};

use super::handoff::Handoff;
use crate::host::{Process, service};
use crate::keeper::workspace::{Builder, Site, resurrect};
use crate::keeper::{Keeper, Survey};
use crate::model::{Environment, ProcessId, Record, Workspace, plan};
use crate::tmux::{self, Opened, Pane, SessionQueue, Started, Target, Tmux};

pub struct Desk {
    pub tmux: Tmux,
    pub server: ProcessId,
    /// The plugin is loaded, and may have brought back sessions of its own.
    pub beside_resurrect: bool,
    /// As they were before anything was launched.
    panes: Vec<Pane>,
    /// Keeps a new server up until it has sessions of its own.
    holder: Mutex<Option<(Handoff, String)>>,
    new_sessions: SessionQueue,
    names_in_use: Mutex<HashSet<String>>,
    /// Not to be handed out as a variant of another name.
    names_on_record: HashSet<String>,
    /// By workspace: the id of its tmux session, once it has one.
    sessions: HashMap<String, Mutex<Option<String>>>,
    builder: Builder,
    workspaces: HashMap<String, Workspace>,
    /// By record: the pane that a rebuilt workspace keeps for it.
    slots: Mutex<HashMap<String, String>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a server outside the service and the login, where the system has a way to.
fn start_server(tmux: &Tmux, holder: &Handoff, env: &Environment) -> Result<Started> {
    let how = Opened { command: &holder.command()?, cwd: Path::new("/"), env };
    let scoped = service::manager()
        .server_prefixes()
        .iter()
        .find_map(|prefix| tmux.start(prefix, &how, true).ok());
    Ok(scoped.map_or_else(|| tmux.start(&[], &how, true), Ok)?)
}

impl Desk {
    pub fn prepare(
        keeper: &Keeper,
        survey: &Survey,
        socket: &Path,
        env: &Environment,
    ) -> Result<Self> {
        let tmux = Tmux::new(&keeper.tmux_program(&survey.ledger)?, socket);
        // A second server on the socket of one that cannot be reached would strand the first.
        let mut on_socket = survey.look.servers.iter().filter(|server| {
            server.tmux.socket() == socket && Process::identified(&server.id).is_some()
        });
        let listed = match on_socket.next_back() {
            Some(server) => Some(server.panes.clone().map_err(|trouble| anyhow!(trouble))?),
            None if !socket.exists() => None,
            None => match tmux.list() {
                Err(tmux::Error::NoServer) => None,
                listed => Some(listed?),
            },
        };
        let mut has_resurrect = None;
        let (mut panes, holder) = match listed.filter(|panes| !panes.is_empty()) {
            Some(panes) => (panes, None),
            None => {
                let holder = Handoff::new(&keeper.store)?;
                let started = start_server(&tmux, &holder, env)?;
                has_resurrect = Some(started.has_resurrect);
                (started.panes.map_or_else(|| tmux.list(), Ok)?, Some((holder, started.holder.id)))
            }
        };
        let server = panes
            .first()
            .and_then(|pane| Process::find(pane.server_pid))
            .context("the tmux server has gone")?
            .id();

        let from_elsewhere =
            |record: &Record| record.run.as_ref().is_some_and(|run| run.server != server);
        let ledger = &survey.ledger;
        let any_to_rebuild =
            ledger.sessions.iter().any(|record| record.state.is_lost() && from_elsewhere(record))
                || ledger
                    .workspaces
                    .iter()
                    .any(|stored| stored.session.is_some() && stored.server != server);
        let beside_resurrect =
            any_to_rebuild && has_resurrect.unwrap_or_else(|| tmux.has_resurrect());
        if beside_resurrect {
            resurrect::let_finish(&server);
            panes = tmux.list()?;
        }

        let by_tag: HashMap<_, _> = panes
            .iter()
            .filter_map(|pane| Some((pane.launched_for.as_ref()?, &pane.session)))
            .collect();
        let existing: HashSet<_> = panes.iter().map(|pane| &pane.session).collect();
        let mut sessions = HashMap::new();
        for record in &survey.ledger.sessions {
            let own = record
                .run
                .as_ref()
                .filter(|run| run.server == server && existing.contains(&run.session));
            let session: &mut Mutex<Option<String>> =
                sessions.entry(record.place.workspace.clone()).or_default();
            if let Some(found) = by_tag.get(&record.id).copied().or(own.map(|run| &run.session)) {
                *session = Mutex::new(Some(found.clone()));
            } else if beside_resurrect
                && from_elsewhere(record)
                && let Some(namesake) = panes.iter().find(|pane| pane.session_name == record.name)
            {
                lock(session).get_or_insert_with(|| namesake.session.clone());
            }
        }
        // One that came back with no agent in it.
        for stored in ledger.workspaces.iter().filter(|stored| stored.server == server) {
            if let Some(found) = stored.session.as_ref().filter(|id| existing.contains(id))
                && let Some(session) = sessions.get(&stored.id)
            {
                lock(session).get_or_insert_with(|| found.clone());
            }
        }
        Ok(Self {
            names_in_use: Mutex::new(panes.iter().map(|pane| pane.session_name.clone()).collect()),
            names_on_record: survey
                .ledger
                .sessions
                .iter()
                .map(|record| record.name.clone())
                .collect(),
            tmux,
            server,
            panes,
            holder: Mutex::new(holder),
            sessions,
            beside_resurrect,
            builder: Builder::new(keeper, ledger),
            workspaces: ledger
                .workspaces
                .iter()
                .map(|stored| (stored.id.clone(), stored.clone()))
                .collect(),
            slots: Mutex::default(),
            new_sessions: SessionQueue::default(),
        })
    }

    /// A launch that an earlier restore did not live to record.
    pub fn unfinished_launch(&self, record: &Record) -> Option<&Pane> {
        let tagged =
            self.panes.iter().find(|pane| pane.launched_for.as_ref() == Some(&record.id))?;
        (!tagged.dead && !Process::find(tagged.pid)?.is_interactive_shell()).then_some(tagged)
    }

    fn dead_pane_of(&self, record: &Record) -> Option<&Pane> {
        let own = record.run.as_ref().filter(|run| run.server == self.server);
        let is_its = |pane: &&Pane| {
            pane.launched_for.as_ref() == Some(&record.id)
                || own.is_some_and(|run| run.pane == pane.id)
        };
        // A pane that was alive when it was listed may have been emptied since, for a restart.
        self.panes.iter().filter(is_its).find(|pane| pane.dead || Process::find(pane.pid).is_none())
    }

    /// Opens a pane for a record: its own old one, a window in its session, or a new session.
    pub fn seat(&self, record: &Record, how: &Opened, notes: &mut Vec<String>) -> Result<Pane> {
        let mut session =
            lock(self.sessions.get(&record.place.workspace).context("it has no workspace")?);
        let note_name = |wanted: &str, pane: &Pane, notes: &mut Vec<String>| {
            if wanted != record.name {
                notes.push(format!(
                    "the name {} is taken, so it is now {}",
                    record.name, pane.session_name
                ));
            }
        };
        if session.is_none()
            && let Some(workspace) = self.workspaces.get(&record.place.workspace)
        {
            let name = self.reserve_name(&record.name);
            let site =
                Site { tmux: &self.tmux, name: &name, env: how.env, record: Some(&record.id) };
            match self.builder.build(workspace, &site, notes) {
                Some(built) => {
                    note_name(&name, &built.first, notes);
                    *session = Some(built.first.session);
                    lock(&self.slots).extend(built.slots);
                }
                None => _ = lock(&self.names_in_use).remove(&name),
            }
        }
        let resurrected = || {
            let pane =
                self.beside_resurrect.then(|| resurrect::old_pane(record, &self.panes))??;
            (session.as_ref() == Some(&pane.session)).then_some(pane)
        };
        let slot = lock(&self.slots).get(&record.id).cloned();
        let respawn = slot
            .or_else(|| Some(self.dead_pane_of(record).or_else(resurrected)?.id.clone()))
            .map(|pane| Target::Respawn { pane });
        let window = session.clone().map(|session| Target::NewWindow { session });
        // Either may have been closed since the listing.
        if let Some(pane) = respawn
            .into_iter()
            .chain(window)
            .find_map(|target| self.tmux.open(&target, how, &record.id).ok())
        {
            return Ok(pane);
        }
        loop {
            let name = self.reserve_name(&record.name);
            let pane = match self.new_sessions.open(&self.tmux, &name, how, &record.id) {
                Err(tmux::Error::NameTaken) => continue,
                opened => opened?,
            };
            note_name(&name, &pane, notes);
            if record.run.is_some() {
                self.tmux.move_window(&pane, record.place.window);
            }
            *session = Some(pane.session.clone());
            return Ok(pane);
        }
    }

    /// Builds a workspace that has no agent, unless a session has its name. Gives the session's id.
    pub fn furnish(
        &self,
        workspace: &Workspace,
        env: &Environment,
        notes: &mut Vec<String>,
    ) -> Option<String> {
        let name = &workspace.name;
        let site = Site { tmux: &self.tmux, name, env, record: None };
        let is_free = lock(&self.names_in_use).insert(name.clone());
        Some(is_free.then(|| self.builder.build(workspace, &site, notes))??.first.session)
    }

    fn reserve_name(&self, wanted: &str) -> String {
        let mut in_use = lock(&self.names_in_use);
        let name = plan::free_name(wanted, |name| {
            in_use.contains(name) || (name != wanted && self.names_on_record.contains(name))
        });
        in_use.insert(name.clone());
        name
    }

    /// Closes the pane of a launch that has failed, and gives its name back if the session goes too.
    pub fn vacate(&self, record: &Record, pane: &Pane) {
        // In a workspace the dead pane stays: it holds the place, and marks the session as rebuilt.
        let workspace = self.workspaces.get(&record.place.workspace);
        if workspace.is_some_and(|stored| stored.agents().any(|id| *id == record.id))
            && self.tmux.pane_count(&pane.session) > 1
        {
            return;
        }
        let session = self.sessions.get(&record.place.workspace).map(lock);
        _ = self.tmux.close(&pane.id);
        if let Some(mut session) = session
            && self.tmux.pane_count(&pane.session) == 0
        {
            *session = None;
            lock(&self.names_in_use).remove(&pane.session_name);
        }
    }

    /// For when nothing more will be opened.
    pub fn dismiss_holder(&self) {
        if let Some((_handoff, pane)) = lock(&self.holder).take() {
            _ = self.tmux.close(&pane);
        }
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.dismiss_holder();
    }
}
