//! Puts a session's new pane where its old one was, when no workspace is built around it.

use std::time::Duration;

use super::build::layout_note;
use super::foreground;
use crate::host::{self, Processes, wait};
use crate::model::{PaneId, ProcessId, SavedPane, Session, TmuxSessionId, Window, Workspace};
use crate::tmux::{Error, Layout, Pane, PaneCommand, Target, Tmux};

/// What tells where a session was, on a server that still has its tmux session.
pub struct OldPlace<'a> {
    pub session: &'a Session,
    pub workspace: Option<&'a Workspace>,
    pub server: &'a ProcessId,
    pub panes: &'a [Pane],
}

impl OldPlace<'_> {
    /// Opens a pane in the split that the session's has gone from, or else in a new window.
    pub fn open(
        &self,
        tmux: &Tmux,
        tmux_session: &TmuxSessionId,
        command: &PaneCommand,
        notes: &mut Vec<String>,
    ) -> Option<Pane> {
        let open = |target: Target| tmux.open(&target, command, &self.session.id).ok();
        let place = self.workspace.and_then(|stored| stored.place_of(self.session));
        let closed = place.filter(|(_, saved)| !self.exists(saved));
        if let Some((window, saved)) = closed
            && let Some(pane) = self.split_for(window, saved).and_then(open)
        {
            // The user may have changed the window since, and then the layout does not fit.
            _ = tmux.lay_out(window, &pane.id);
            notes.extend(tmux.set_options(&pane.id, &saved.options).err().map(layout_note));
            return Some(pane);
        }
        if let Some(pane) = self.take_own_pane().and_then(open) {
            if self.own_pane().is_some_and(|own| own.id != pane.id) {
                notes.push("its own pane is in use, so it is beside that".into());
            }
            return Some(pane);
        }
        let pane = open(Target::NewWindow { session: tmux_session.clone() })?;
        if let Some((window, saved)) = closed.filter(|(window, _)| window.panes.len() == 1) {
            notes.extend(restore_window(tmux, window, saved, &pane).err().map(layout_note));
        }
        if self.session.run.is_some() {
            tmux.move_window(&pane, self.session.place.window);
        }
        Some(pane)
    }

    /// The pane that the agent ran in, if that is still there.
    fn own_pane(&self) -> Option<&Pane> {
        let run = self.session.run.as_ref().filter(|run| run.server == *self.server)?;
        self.panes.iter().find(|pane| pane.id == run.pane)
    }

    /// Takes the place of the shell that the agent has left behind, unless that has been put to
    /// another use: it runs a program or a job, or is in another directory.
    fn take_own_pane(&self) -> Option<Target> {
        let (pane, session) = (self.own_pane()?, self.session);
        let is_unused = || {
            let processes = Processes::below(pane.pid).ok()?;
            let shell = foreground::idle_shell(&processes, pane.pid)?;
            let cwd = shell.cwd()?;
            // The shell that okaeri leaves behind begins where the agent was launched, before any `/cd`.
            let by_okaeri = session.run.as_ref().is_some_and(|run| run.by_okaeri);
            let began = shell.env().get("PWD").filter(|_| by_okaeri);
            let mut own = [&session.cwd, &session.launch.directory].into_iter().chain(began);
            own.any(|directory| directory.path() == cwd).then_some(())
        };
        // The shell takes a moment to take over from the agent.
        Some(match wait::poll(Duration::from_millis(500), is_unused) {
            Some(()) => Target::Respawn { pane: pane.id.clone() },
            None => Target::Split { pane: pane.id.clone(), before: false },
        })
    }

    fn exists(&self, saved: &SavedPane) -> bool {
        self.workspace.is_some_and(|stored| stored.server == *self.server)
            && self.panes.iter().any(|pane| pane.id == saved.id)
    }

    /// The split that puts `own` next to the nearest pane of its window that is still there.
    fn split_for(&self, window: &Window, own: &SavedPane) -> Option<Target> {
        let position = window.panes.iter().position(|saved| saved.id == own.id)?;
        let (earlier, later) = window.panes.split_at(position);
        let after = earlier.iter().rfind(|saved| self.exists(saved));
        let next_to = after.or_else(|| later.iter().find(|saved| self.exists(saved)))?;
        Some(Target::Split { pane: next_to.id.clone(), before: after.is_none() })
    }
}

/// The width and height that a window had.
pub fn size(window: &Window) -> Option<(u32, u32)> {
    Layout::parse(&window.layout)?.size()
}

/// Makes a new tmux session, of which `pane` is the only one, as the record's own was.
pub fn restore_session(
    tmux: &Tmux,
    session: &Session,
    workspace: Option<&Workspace>,
    pane: &Pane,
) -> Result<(), Error> {
    if session.run.is_some() && session.outside().is_none() {
        tmux.move_window(pane, session.place.window);
    }
    let Some(workspace) = workspace else { return Ok(()) };
    let restored = match workspace.place_of(session) {
        Some((window, saved)) if window.panes.len() == 1 => {
            // tmux 3.2 ignores the size that a session is opened with.
            let size_now = Layout::parse(&pane.window_layout).and_then(|layout| layout.size());
            if size_now != size(window) {
                _ = tmux.lay_out(window, &pane.id);
            }
            restore_window(tmux, window, saved, pane)
        }
        _ => Ok(()),
    };
    restored.and(tmux.set_options(&pane.session, &workspace.options))
}

fn restore_window(
    tmux: &Tmux,
    window: &Window,
    saved: &SavedPane,
    pane: &Pane,
) -> Result<(), Error> {
    tmux.name_window(window, pane).and(tmux.set_options(&pane.id, &saved.options))
}

/// Gives panes their titles again, unless their programs have set others.
pub fn restore_titles(tmux: &Tmux, titles: &[(PaneId, String)]) {
    if titles.is_empty() {
        return;
    }
    let default_title = host::hostname();
    for pane in tmux.list().unwrap_or_default().iter().filter(|pane| pane.title == default_title) {
        if let Some((_, title)) = titles.iter().find(|(id, _)| *id == pane.id) {
            _ = tmux.set_title(&pane.id, title);
        }
    }
}
