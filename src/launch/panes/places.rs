//! Puts a session's new pane where its old one was, when no workspace is built around it.

use std::time::Duration;

use super::{Opening, PaneAllocator};
use crate::host::{self, Processes, wait};
use crate::model::{SavedPane, Session, TmuxSessionId, Window};
use crate::tmux::{Error, Layout, Pane, Target};
use crate::workspace::{idle_shell, layout_note};

impl PaneAllocator<'_> {
    /// Opens a pane in the split that the session's has gone from, or else in a new window.
    pub(super) fn open_in(
        &self,
        tmux_session: &TmuxSessionId,
        opening: &mut Opening,
    ) -> Option<Pane> {
        let Opening { session, command, notes } = opening;
        let open = |target: Target| self.tmux.open(&target, command, &session.id).ok();
        let is_here = self.workspace_of(session).is_some_and(|stored| stored.server == self.server);
        let exists =
            |saved: &SavedPane| is_here && self.panes.iter().any(|pane| pane.id == saved.id);
        let closed = self.place_of(session).filter(|(_, saved)| !exists(saved));
        if let Some((window, saved)) = closed
            && let Some(pane) = split_for(window, saved, exists).and_then(open)
        {
            // The user may have changed the window since, and then the layout does not fit.
            _ = self.tmux.lay_out(window, &pane.id);
            notes.extend(self.tmux.set_options(&pane.id, &saved.options).err().map(layout_note));
            return Some(pane);
        }
        if let Some(own) = self.own_pane(session)
            && let Some(pane) = open(take_own_pane(own, session))
        {
            if own.id != pane.id {
                notes.push("its own pane is in use, so it is beside that".into());
            }
            return Some(pane);
        }
        let pane = open(Target::NewWindow(tmux_session))?;
        if let Some((window, saved)) = closed.filter(|(window, _)| window.panes.len() == 1) {
            notes.extend(self.restore_window(window, saved, &pane).err().map(layout_note));
        }
        if session.run.is_some() {
            self.tmux.move_window(&pane, session.place.window);
        }
        Some(pane)
    }

    /// The pane that the agent ran in, if that is still there.
    pub(super) fn own_pane(&self, session: &Session) -> Option<&Pane> {
        let run = session.run.as_ref().filter(|run| run.server == self.server)?;
        self.panes.iter().find(|pane| pane.id == run.pane)
    }

    /// Makes a new tmux session, of which `pane` is the only one, as the record's own was. Returns
    /// a note if it is not quite that.
    pub(super) fn restore_session(&self, session: &Session, pane: &Pane) -> Option<String> {
        if session.run.is_some() && session.outside().is_none() {
            self.tmux.move_window(pane, session.place.window);
        }
        let workspace = self.workspace_of(session)?;
        let restored = match workspace.place_of(session) {
            Some((window, saved)) if window.panes.len() == 1 => {
                // tmux 3.2 ignores the size that a session is opened with.
                if Layout::size_of(&pane.window_layout) != Layout::size_of(&window.layout) {
                    _ = self.tmux.lay_out(window, &pane.id);
                }
                self.restore_window(window, saved, pane)
            }
            _ => Ok(()),
        };
        restored
            .and(self.tmux.set_options(&pane.session, &workspace.options))
            .err()
            .map(layout_note)
    }

    fn restore_window(&self, window: &Window, saved: &SavedPane, pane: &Pane) -> Result<(), Error> {
        self.tmux.name_window(window, pane).and(self.tmux.set_options(&pane.id, &saved.options))
    }
}

impl Drop for PaneAllocator<'_> {
    /// Gives panes their titles again, unless their programs have set others.
    fn drop(&mut self) {
        let titles = self.titles.get_mut();
        if titles.is_empty() {
            return;
        }
        let default_title = host::hostname();
        for pane in self.tmux.list().unwrap_or_default() {
            if let Some(title) = titles.get(&pane.id).filter(|_| pane.title == default_title) {
                _ = self.tmux.set_title(&pane.id, title);
            }
        }
    }
}

/// Takes the place of the shell that the agent has left behind, unless that has been put to
/// another use: it runs a program or a job, or is in another directory.
fn take_own_pane<'a>(pane: &'a Pane, session: &Session) -> Target<'a> {
    let is_unused = || {
        let processes = Processes::below(pane.pid).ok()?;
        let shell = idle_shell(&processes, pane.pid)?;
        let cwd = shell.cwd()?;
        // The shell that okaeri leaves behind begins where the agent was launched, before any `/cd`.
        let by_okaeri = session.run.as_ref().is_some_and(|run| run.by_okaeri);
        let began = shell.env().get("PWD").filter(|_| by_okaeri);
        let mut own = [&session.cwd, &session.launch.directory].into_iter().chain(began);
        own.any(|directory| directory.path() == cwd).then_some(())
    };
    // The shell takes a moment to take over from the agent.
    match wait::poll(Duration::from_millis(500), is_unused) {
        Some(()) => Target::Respawn(&pane.id),
        None => Target::Split { pane: &pane.id, before: false },
    }
}

/// The split that puts `own` next to the nearest pane of its window that is still there.
fn split_for<'a>(
    window: &'a Window,
    own: &SavedPane,
    exists: impl Fn(&SavedPane) -> bool,
) -> Option<Target<'a>> {
    let position = window.panes.iter().position(|saved| saved.id == own.id)?;
    let (earlier, later) = window.panes.split_at(position);
    let after = earlier.iter().rfind(|saved| exists(saved));
    let next_to = after.or_else(|| later.iter().find(|saved| exists(saved)))?;
    Some(Target::Split { pane: &next_to.id, before: after.is_none() })
}
