//! Puts a session's new pane where its old one was, when no workspace is built around it.

use super::build::layout_note;
use crate::host::{self, Process};
use crate::model::{
    PaneId, ProcessId, SavedPane, Session, State, TmuxSessionId, WaitCause, Window, Workspace,
};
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
        let pane = open(Target::NewWindow { session: tmux_session.clone() })?;
        if let Some(shell) = self.shell_in_its_place()
            && tmux.swap(&pane.id, &shell.id).is_ok()
        {
            let (window, window_index) = (shell.window.clone(), shell.window_index);
            return Some(Pane { window, window_index, index: shell.index, ..pane });
        }
        if let Some((window, saved)) = closed.filter(|(window, _)| window.panes.len() == 1) {
            notes.extend(restore_window(tmux, window, saved, &pane).err().map(layout_note));
        }
        if self.session.run().is_some() {
            tmux.move_window(&pane, self.session.place.window);
        }
        Some(pane)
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

    /// The pane of the shell that the agent was typed into, if the next one is to change places with
    /// it: it is in a split, the agent did not crash there, and the shell runs nothing but okaeri.
    fn shell_in_its_place(&self) -> Option<&Pane> {
        let Self { session, panes, .. } = self;
        let was_meant =
            session.state() == State::Parked || session.waits_because(WaitCause::Interrupted);
        let run = session.run().filter(|run| was_meant && run.server == *self.server)?;
        let pane = panes.iter().find(|pane| pane.id == run.pane)?;
        let is_split = panes.iter().any(|other| other.window == pane.window && other.id != pane.id);
        let shell =
            Process::find(pane.pid).filter(|root| is_split && root.is_interactive_shell())?;
        let idle_groups = [shell.group, Process::find(std::process::id())?.group];
        shell.foreground.is_some_and(|group| idle_groups.contains(&group)).then_some(pane)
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
    if session.run().is_some() {
        tmux.move_window(pane, session.place.window);
    }
    let Some(workspace) = workspace else {
        return Ok(());
    };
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
