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

/// The links of one workspace that can be made now.
struct Due<'a> {
    workspace: &'a Workspace,
    /// Each with a pane of the window that it is to.
    links: Vec<(&'a LinkedWindow, &'a Pane)>,
    /// All that the server had before any link was made.
    panes: &'a [Pane],
}

impl Linker<'_> {
    /// Makes those links of a workspace whose windows are there and not linked yet. If `may_open`,
    /// a workspace that has no tmux session gets one for them.
    pub fn link(&mut self, workspace: &Workspace, may_open: bool) -> Result<()> {
        if !self.sessions.contains_key(&workspace.id) && !may_open {
            return Ok(());
        }
        let panes = self.tmux.list()?;
        let with_pane = |link| Some((link, self.window_of(link, &panes)?));
        let links = workspace.links.iter().filter_map(with_pane).collect();
        let due = Due { workspace, links, panes: &panes };
        if due.links.is_empty() {
            return Ok(());
        }
        // tmux.conf, a plugin or the user may have opened it again.
        let namesake =
            panes.iter().flat_map(Pane::sessions).find(|(_, name)| **name == workspace.name);
        let existing = self.sessions.get(&workspace.id).or(namesake.map(|(id, _)| id)).cloned();
        match (&workspace.grouped_with, existing) {
            (Some(leader), None) => self.join_group(&due, leader),
            // A group shares its windows by itself, and only the active one is its own.
            (Some(_), Some(session)) => self.select_active(&due, &session),
            (None, Some(session)) => self.add_links(&due, session),
            (None, None) => self.open_with_links(&due),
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

    fn join_group(&mut self, due: &Due, leader: &WorkspaceId) -> Result<()> {
        let Due { workspace, panes, .. } = *due;
        let Some(leader) = self.sessions.get(leader) else { return Ok(()) };
        let session = self.tmux.add_grouped_session(&workspace.name, leader)?.session;
        self.close_new_panes(&session, panes);
        self.sessions.insert(workspace.id.clone(), session.clone());
        self.select_active(due, &session)?;
        Ok(self.tmux.set_options(&session, &workspace.options)?)
    }

    fn select_active(&self, due: &Due, session: &TmuxSessionId) -> Result<()> {
        let Due { workspace, panes, .. } = *due;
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

    fn open_with_links(&mut self, due: &Due) -> Result<()> {
        let Due { workspace, panes, .. } = *due;
        let (tmux, name, env) = (self.tmux, &*workspace.name, self.env);
        if workspace.windows.is_empty() {
            // A session cannot be opened without a window of its own.
            let words = ["/bin/sh", "-c", "read line"].map(Into::into);
            let how = PaneCommand { words: &words, cwd: Path::new("/"), env };
            let session = tmux.add_pane(&Position::Session(name, None), &how)?.session;
            let linked = self.add_links(due, session.clone());
            self.close_new_panes(&session, panes);
            return linked.and(Ok(tmux.set_options(&session, &workspace.options)?));
        }
        let mut notes = Vec::new();
        let destination = Destination { tmux, name, env, session: None };
        let built = self.builder.build(workspace, &destination, &mut notes);
        notes.iter().for_each(|note| log::warn!("{name}: {note}"));
        built.map_or(Ok(()), |built| self.add_links(due, built.first.session))
    }

    fn add_links(&mut self, due: &Due, session: TmuxSessionId) -> Result<()> {
        self.sessions.insert(due.workspace.id.clone(), session.clone());
        for (link, pane) in &due.links {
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
