//! Links windows into the other sessions that showed them, and groups sessions again.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::build::{Builder, Destination};
use crate::model::{Environment, LinkedWindow, TmuxSessionId, Workspace, WorkspaceId};
use crate::tmux::{Pane, PaneCommand, Position, Tmux};

pub struct Linker<'a> {
    pub tmux: &'a Tmux,
    pub builder: &'a Builder,
    pub env: &'a Environment,
    /// The tmux session of each workspace that has one.
    pub sessions: HashMap<WorkspaceId, TmuxSessionId>,
}

impl Linker<'_> {
    /// Makes those links of a workspace whose windows are there and not linked yet. If `may_open`,
    /// a workspace that has no tmux session gets one for them.
    pub fn link(&mut self, workspace: &Workspace, may_open: bool) -> Result<()> {
        if !self.sessions.contains_key(&workspace.id) && !may_open {
            return Ok(());
        }
        let panes = self.tmux.list()?;
        let mut due = Vec::new();
        for link in &workspace.links {
            due.extend(self.window_of(link, &panes).map(|pane| (link, pane)));
        }
        if due.is_empty() {
            return Ok(());
        }
        // tmux.conf, a plugin or the user may have opened it again.
        let namesake =
            panes.iter().flat_map(Pane::sessions).find(|(_, name)| **name == workspace.name);
        let existing = self.sessions.get(&workspace.id).or(namesake.map(|(id, _)| id)).cloned();
        match (&workspace.grouped_with, existing) {
            (Some(leader), None) => self.join_group(workspace, leader, &panes),
            // A group shares its windows by itself, and only the active one is its own.
            (Some(_), Some(session)) => self.select_active(workspace, &session, &panes),
            (None, Some(session)) => self.add_links(workspace, session, &due),
            (None, None) => self.open_with_links(workspace, &due, &panes),
        }
    }

    /// A pane of the window that a link is to.
    fn window_of<'p>(&self, link: &LinkedWindow, panes: &'p [Pane]) -> Option<&'p Pane> {
        let place = (self.sessions.get(&link.workspace)?, link.window);
        panes.iter().find(|pane| {
            (&pane.session, pane.window_index) == place
                || pane.links.iter().any(|other| (&other.session, other.window_index) == place)
        })
    }

    fn join_group(
        &mut self,
        workspace: &Workspace,
        leader: &WorkspaceId,
        panes: &[Pane],
    ) -> Result<()> {
        let Some(leader) = self.sessions.get(leader) else {
            return Ok(());
        };
        let session = self.tmux.add_grouped_session(&workspace.name, leader)?.session;
        self.close_new_panes(&session, panes);
        self.sessions.insert(workspace.id.clone(), session.clone());
        self.select_active(workspace, &session, panes)?;
        Ok(self.tmux.set_options(&session, &workspace.options)?)
    }

    fn select_active(
        &self,
        workspace: &Workspace,
        session: &TmuxSessionId,
        panes: &[Pane],
    ) -> Result<()> {
        let is_in_use =
            |pane: &Pane| pane.session_attached && pane.sessions().any(|(id, _)| id == session);
        let active = workspace.links.iter().find(|link| link.active);
        match active.filter(|link| self.window_of(link, panes).is_some()) {
            Some(link) if !panes.iter().any(is_in_use) => {
                Ok(self.tmux.select_window(session, link.index)?)
            }
            _ => Ok(()),
        }
    }

    fn open_with_links(
        &mut self,
        workspace: &Workspace,
        due: &[(&LinkedWindow, &Pane)],
        panes: &[Pane],
    ) -> Result<()> {
        let (tmux, name, env) = (self.tmux, &*workspace.name, self.env);
        if workspace.windows.is_empty() {
            // A session cannot be opened without a window of its own.
            let words = ["/bin/sh", "-c", "read line"].map(Into::into);
            let how = PaneCommand { words: &words, cwd: Path::new("/"), env };
            let session = tmux.add_pane(&Position::Session(name, None), &how)?.session;
            let linked = self.add_links(workspace, session.clone(), due);
            self.close_new_panes(&session, panes);
            return linked.and(Ok(tmux.set_options(&session, &workspace.options)?));
        }
        let mut notes = Vec::new();
        let destination = Destination { tmux, name, env, session: None };
        let built = self.builder.build(workspace, &destination, &mut notes);
        notes.iter().for_each(|note| log::warn!("{name}: {note}"));
        built.map_or(Ok(()), |built| self.add_links(workspace, built.first.session, due))
    }

    fn add_links(
        &mut self,
        workspace: &Workspace,
        session: TmuxSessionId,
        due: &[(&LinkedWindow, &Pane)],
    ) -> Result<()> {
        self.sessions.insert(workspace.id.clone(), session.clone());
        for (link, pane) in due {
            if pane.sessions().all(|(id, _)| *id != session) {
                self.tmux.link_window(&pane.window, &session, link.index)?;
                if link.active {
                    self.tmux.select_window(&session, link.index)?;
                }
            }
        }
        Ok(())
    }

    /// Closes the panes of a session that are not among those from `before`.
    fn close_new_panes(&self, session: &TmuxSessionId, before: &[Pane]) {
        self.tmux.close_others(session, |id| before.iter().any(|pane| pane.id == *id));
    }
}
