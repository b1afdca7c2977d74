//! Finds each session a pane in a tmux server.

mod places;
mod prepare;
mod together;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

use super::readiness::SharedScreens;
use crate::host::Process;
use crate::model::{
    PaneId, ProcessId, SavedPane, Session, SessionId, TmuxSessionId, Window, Workspace,
    WorkspaceId, names,
};
use crate::tmux::{self, Hold, Layout, Pane, PaneCommand, Target, Tmux};
use crate::workspace::exec_pipe::ExecPipe;
use crate::workspace::{Builder, Placeholder, resurrect};

pub struct PaneAllocator<'a> {
    pub tmux: Tmux,
    pub server: ProcessId,
    /// The plugin is loaded, and may have brought back sessions of its own.
    pub beside_resurrect: bool,
    /// As they were before anything was launched.
    pub panes: Vec<Pane>,
    /// Keeps a new server up until it has sessions of its own.
    placeholder: Mutex<Option<Placeholder>>,
    /// Keeps a server up that was running already, should its last session end meanwhile.
    _hold: Option<Hold>,
    pub screens: SharedScreens,
    leaves_sessions_alone: OnceLock<bool>,
    names_in_use: Mutex<HashSet<String>>,
    /// By workspace: the id of its tmux session, once it has one.
    sessions: HashMap<WorkspaceId, Mutex<Option<TmuxSessionId>>>,
    builder: Builder<'a>,
    workspaces: HashMap<&'a WorkspaceId, &'a Workspace>,
    /// By record: the pane that a rebuilt workspace keeps for it.
    slots: Mutex<HashMap<SessionId, PaneId>>,
    /// The workspaces that show windows of others, each with whether it has no agent to open it.
    /// Locked while links are made.
    with_links: Mutex<Vec<(WorkspaceId, bool)>>,
    /// The titles that agents' panes had. An agent's own comes first, so they are set last.
    titles: Mutex<HashMap<PaneId, String>>,
}

/// A pane that waits for its command.
pub struct OpenedPane {
    pub pane: Pane,
    pub pipe: ExecPipe,
    pub notes: Vec<String>,
}

/// A pane that is to be opened for a record.
pub struct Opening<'a> {
    pub session: &'a Session,
    pub command: PaneCommand<'a>,
    pub notes: &'a mut Vec<String>,
}

fn name_note(session: &Session, wanted: &str, pane: &Pane) -> Option<String> {
    (wanted != session.name)
        .then(|| format!("the name {} is taken, so it is now {}", session.name, pane.session_name))
}

impl PaneAllocator<'_> {
    fn workspace_of(&self, session: &Session) -> Option<&Workspace> {
        self.workspaces.get(&session.place.workspace).copied()
    }

    fn place_of(&self, session: &Session) -> Option<(&Window, &SavedPane)> {
        self.workspace_of(session)?.place_of(session)
    }

    /// A launch that an earlier restore did not live to record.
    pub fn unfinished_launch(&self, session: &Session) -> Option<&Pane> {
        let tagged =
            self.panes.iter().find(|pane| pane.launched_for.as_ref() == Some(&session.id))?;
        (!tagged.dead && !Process::find(tagged.pid)?.is_interactive_shell()).then_some(tagged)
    }

    fn dead_pane_of(&self, session: &Session) -> Option<&Pane> {
        let own = self.own_pane(session).map(|pane| &pane.id);
        let is_its =
            |pane: &&Pane| pane.launched_for.as_ref() == Some(&session.id) || own == Some(&pane.id);
        // A pane that was alive when it was listed may have been emptied since, for a restart.
        self.panes.iter().filter(is_its).find(|pane| pane.dead || Process::find(pane.pid).is_none())
    }

    /// Opens a pane for a record, as near to where it was as can be.
    pub fn open_pane(&self, opening: &mut Opening) -> Result<Pane> {
        let session = opening.session;
        let mut tmux_session =
            self.sessions.get(&session.place.workspace).context("it has no workspace")?.lock();
        if tmux_session.is_none()
            && !self.is_alone(session)
            && let Some(workspace) = self.workspace_of(session)
        {
            *tmux_session = self.build_for(opening, workspace);
        }
        let pane = match self.reopen(opening, tmux_session.as_ref()) {
            Some(pane) => pane,
            None => {
                let pane = self.open_session(opening)?;
                *tmux_session = Some(pane.session.clone());
                opening.notes.extend(self.restore_session(session, &pane));
                pane
            }
        };
        drop(tmux_session);
        self.after_opening(session, &pane);
        Ok(pane)
    }

    /// Whether its own pane is all there is to build.
    fn is_alone(&self, session: &Session) -> bool {
        self.workspace_of(session).is_none() || self.own_window(session).is_some()
    }

    /// The stored window of a record that had its tmux session to itself.
    fn own_window(&self, session: &Session) -> Option<&Window> {
        let workspace = self.workspace_of(session).filter(|stored| stored.panes().count() == 1)?;
        workspace.place_of(session).map(|(window, _)| window)
    }

    fn after_opening(&self, session: &Session, pane: &Pane) {
        let title = self.place_of(session).and_then(|(_, saved)| saved.title.clone());
        self.titles.lock().extend(title.map(|title| (pane.id.clone(), title)));
        self.link_windows();
    }

    /// Builds the workspace of a record, and returns the id of its tmux session.
    fn build_for(&self, opening: &mut Opening, workspace: &Workspace) -> Option<TmuxSessionId> {
        let Opening { session, notes, .. } = opening;
        let name = self.reserve_name(&session.name);
        let Some(built) = self.builder.build(workspace, &name, Some(session), notes) else {
            self.names_in_use.lock().remove(&name);
            return None;
        };
        notes.extend(name_note(session, &name, &built.first));
        self.slots.lock().extend(built.slots);
        Some(built.first.session)
    }

    /// Opens a pane in a tmux session that exists: the one kept for the record, or else a new one.
    fn reopen(&self, opening: &mut Opening, tmux_session: Option<&TmuxSessionId>) -> Option<Pane> {
        let session = opening.session;
        let resurrected = || {
            let pane = self.beside_resurrect.then(|| resurrect::old_pane(session, &self.panes))?;
            pane.filter(|pane| tmux_session == Some(&pane.session))
        };
        let slot = self.slots.lock().get(&session.id).cloned();
        let kept =
            slot.or_else(|| Some(self.dead_pane_of(session).or_else(resurrected)?.id.clone()));
        // It may have been closed since the listing.
        let respawned = kept.and_then(|pane| self.respawn(&pane, opening));
        respawned.or_else(|| self.open_in(tmux_session?, opening))
    }

    pub fn respawn(&self, pane: &PaneId, opening: &Opening) -> Option<Pane> {
        self.tmux.open(&Target::Respawn(pane), &opening.command, &opening.session.id).ok()
    }

    /// Opens a tmux session for a record.
    fn open_session(&self, Opening { session, command, notes }: &mut Opening) -> Result<Pane> {
        loop {
            let name = self.reserve_name(&session.name);
            let target = match self.own_window(session) {
                Some(own) => Target::OldSession { name: &name, size: Layout::size_of(&own.layout) },
                None => Target::NewSession { name: name.clone() },
            };
            let pane = match self.tmux.open(&target, command, &session.id) {
                Err(tmux::Error::NameTaken) => continue,
                opened => opened?,
            };
            notes.extend(name_note(session, &name, &pane));
            return Ok(pane);
        }
    }

    /// Builds a workspace that has no agent, unless a session has its name. Gives the session's id.
    pub fn rebuild_workspace(
        &self,
        workspace: &Workspace,
        notes: &mut Vec<String>,
    ) -> Option<TmuxSessionId> {
        // What is left of a session whose only agent was ended, or that only shows others' windows.
        if workspace.windows.is_empty()
            || (workspace.panes().count(), workspace.agents().count()) == (1, 1)
        {
            self.link_windows();
            return None;
        }
        if !self.names_in_use.lock().insert(workspace.name.clone()) {
            return None;
        }
        let session = self.builder.build(workspace, &workspace.name, None, notes)?.first.session;
        *self.sessions.get(&workspace.id)?.lock() = Some(session.clone());
        self.link_windows();
        Some(session)
    }

    /// Makes the links between the sessions that are there by now. The caller holds no lock.
    fn link_windows(&self) {
        let with_links = self.with_links.lock();
        if with_links.is_empty() {
            return;
        }
        let open =
            self.sessions.iter().filter_map(|(id, open)| Some((id.clone(), open.lock().clone()?)));
        let mut open: HashMap<_, _> = open.collect();
        for (id, may_open) in with_links.iter() {
            let workspace = self.workspaces[id];
            if (*may_open || open.contains_key(id))
                && let Err(error) = self.builder.link(workspace, &mut open)
            {
                log::warn!("{}: its linked windows are not all back: {error:#}", workspace.name);
            }
            if let Some(opened) = open.get(id) {
                self.sessions[id].lock().get_or_insert_with(|| opened.clone());
            }
        }
    }

    fn reserve_name(&self, wanted: &str) -> String {
        let mut in_use = self.names_in_use.lock();
        // A record's name is not handed out as a variant of another name.
        let on_record = &self.builder.records.sessions;
        let name = names::first_free(wanted, |name| {
            in_use.contains(name)
                || (name != wanted && on_record.iter().any(|other| other.name == name))
        });
        in_use.insert(name.clone());
        name
    }

    /// Closes the pane of a launch that has failed, and gives its name back if the session goes too.
    pub fn close_failed_pane(&self, session: &Session, pane: &Pane) {
        // In a workspace the dead pane stays: it holds the place, and marks the session as rebuilt.
        let has_it = |stored: &Workspace| stored.agents().any(|id| *id == session.id);
        if self.workspace_of(session).is_some_and(has_it) && self.tmux.pane_count(&pane.session) > 1
        {
            return;
        }
        let tmux_session = self.sessions.get(&session.place.workspace).map(Mutex::lock);
        _ = self.tmux.close(&pane.id);
        if let Some(mut tmux_session) = tmux_session
            && self.tmux.pane_count(&pane.session) == 0
        {
            *tmux_session = None;
            self.names_in_use.lock().remove(&pane.session_name);
        }
    }

    /// A session's workspace, if that was on an earlier tmux server.
    pub fn workspace_to_rebuild(&self, session: &Session) -> Option<&Workspace> {
        self.workspace_of(session).filter(|stored| stored.server != self.server)
    }

    /// Whether okaeri has just started the tmux server.
    pub fn is_new(&self) -> bool {
        self.placeholder.lock().is_some()
    }

    /// Closes the pane that has kept a new server up. Nothing may be opened afterwards.
    pub fn close_placeholder(&self) {
        self.placeholder.lock().take();
    }
}
