//! Links windows into the other sessions that showed them, and groups sessions again.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::build::Builder;
use crate::model::{LinkedWindow, TmuxSessionId, Workspace, WorkspaceId};
use crate::tmux::{Pane, PaneCommand, Target};

/// The tmux session of each workspace that has one.
type Sessions = HashMap<WorkspaceId, TmuxSessionId>;

/// One workspace, while its links are being made.
struct Linking<'a> {
    builder: &'a Builder<'a>,
    workspace: &'a Workspace,
    sessions: &'a mut Sessions,
    /// Those that can be made now, each with a pane of the window that it is to.
    links: Vec<(&'a LinkedWindow, &'a Pane)>,
    /// All that the server had before any link was made.
    panes: &'a [Pane],
}

impl Builder<'_> {
    /// Makes those links of a workspace whose windows are there and not linked yet. A workspace
    /// that has no tmux session gets one for them.
    pub fn link(&self, workspace: &Workspace, sessions: &mut Sessions) -> Result<()> {
        let panes = &self.tmux.list()?;
        let with_pane = |link| Some((link, window_of(link, sessions, panes)?));
        let links: Vec<_> = workspace.links.iter().filter_map(with_pane).collect();
        if links.is_empty() {
            return Ok(());
        }
        // tmux.conf, a plugin or the user may have opened it again.
        let namesake =
            panes.iter().flat_map(Pane::sessions).find(|(_, name)| **name == workspace.name);
        let existing = sessions.get(&workspace.id).or(namesake.map(|(id, _)| id)).cloned();
        let mut linking = Linking { builder: self, workspace, sessions, links, panes };
        match (&workspace.grouped_with, existing) {
            (Some(leader), None) => linking.join_group(leader),
            // A group shares its windows by itself, and only the active one is its own.
            (Some(_), Some(session)) => linking.select_active(&session),
            (None, Some(session)) => linking.add_links(&session),
            (None, None) => linking.open_with_links(),
        }
    }
}

/// A pane of the window that a link is to.
fn window_of<'a>(link: &LinkedWindow, sessions: &Sessions, panes: &'a [Pane]) -> Option<&'a Pane> {
    let place = (sessions.get(&link.workspace)?, link.window);
    panes.iter().find(|pane| {
        (&pane.session, pane.window_index) == place
            || pane.links.iter().any(|other| (&other.session, other.window_index) == place)
    })
}

impl Linking<'_> {
    fn join_group(&mut self, leader: &WorkspaceId) -> Result<()> {
        let Some(leader) = self.sessions.get(leader) else { return Ok(()) };
        let session = self.builder.tmux.add_grouped_session(&self.workspace.name, leader)?.session;
        self.close_new_panes(&session);
        self.sessions.insert(self.workspace.id.clone(), session.clone());
        self.select_active(&session)?;
        Ok(self.builder.tmux.set_options(&session, &self.workspace.options)?)
    }

    fn select_active(&self, session: &TmuxSessionId) -> Result<()> {
        let is_in_use =
            |pane: &Pane| pane.session_attached && pane.sessions().any(|(id, _)| id == session);
        if let Some(link) = self.workspace.links.iter().find(|link| link.active)
            && window_of(link, self.sessions, self.panes).is_some()
            && !self.panes.iter().any(is_in_use)
        {
            self.builder.tmux.select_window(session, link.index)?;
        }
        Ok(())
    }

    fn open_with_links(&mut self) -> Result<()> {
        let Self { builder, workspace, .. } = *self;
        let (tmux, name) = (&builder.tmux, &*workspace.name);
        if workspace.windows.is_empty() {
            // A session cannot be opened without a window of its own.
            let words = ["/bin/sh", "-c", "read line"].map(Into::into);
            let how = PaneCommand { words: &words, cwd: Path::new("/"), env: &builder.env };
            let session = tmux.add_pane(&Target::NewSession { name: name.into() }, &how)?.session;
            let linked = self.add_links(&session);
            self.close_new_panes(&session);
            return linked.and(Ok(tmux.set_options(&session, &workspace.options)?));
        }
        let mut notes = Vec::new();
        let built = builder.build(workspace, name, None, &mut notes);
        notes.iter().for_each(|note| log::warn!("{name}: {note}"));
        built.map_or(Ok(()), |built| self.add_links(&built.first.session))
    }

    fn add_links(&mut self, session: &TmuxSessionId) -> Result<()> {
        self.sessions.insert(self.workspace.id.clone(), session.clone());
        for (link, pane) in &self.links {
            if pane.sessions().all(|(id, _)| id != session) {
                self.builder.tmux.link_window(&pane.window, session, link.index)?;
                if link.active {
                    self.builder.tmux.select_window(session, link.index)?;
                }
            }
        }
        Ok(())
    }

    /// Closes the panes of a session that the server did not have before.
    fn close_new_panes(&self, session: &TmuxSessionId) {
        self.builder.tmux.close_others(session, |id| self.panes.iter().any(|pane| pane.id == *id));
    }
}
