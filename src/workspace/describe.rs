//! Reads a tmux session into the workspace that is stored for it.

use std::collections::HashMap;

use super::foreground;
use super::listed::Listed;
use crate::context::Context;
use crate::host;
use crate::model::{
    LinkedWindow, OsText, PaneContent, PaneId, SavedPane, Session, TmuxOptions, TmuxSessionId,
    Window, Workspace, WorkspaceId,
};
use crate::scan::Scan;
use crate::scan::tmux_servers::{self, TmuxServer};
use crate::store::harmless::has_secret_name;
use crate::tmux::{Pane, Tmux};

/// tmux takes a command for each session, window and pane, and a command costs it more the more
/// sessions it has: reading all of 800 sessions takes 30 times as long as listing them.
const READ_AGAIN: usize = 16;
const SESSIONS_PER_CALL: usize = 100;

/// What is known of one server.
pub struct Describer<'a> {
    context: &'a Context,
    scan: &'a Scan,
    server: &'a TmuxServer,
    occupants: &'a HashMap<&'a PaneId, &'a Session>,
    /// The workspace of each tmux session that has one.
    ids: &'a HashMap<&'a TmuxSessionId, WorkspaceId>,
    /// Of the sessions, windows and panes whose options have been read.
    options: HashMap<&'a str, TmuxOptions>,
    config_files: Vec<OsText>,
    default_title: String,
}

impl<'a> Describer<'a> {
    /// Asks the server for the options of `sessions`.
    pub fn new(
        context: &'a Context,
        scan: &'a Scan,
        server: &'a TmuxServer,
        occupants: &'a HashMap<&'a PaneId, &'a Session>,
        ids: &'a HashMap<&'a TmuxSessionId, WorkspaceId>,
        sessions: &[&Listed<'a>],
    ) -> Self {
        let options = read_options(&server.tmux, sessions);
        let process = scan.processes.identified(&server.id);
        let config_files = process.map(tmux_servers::config_files).unwrap_or_default();
        let default_title = host::hostname();
        Self { context, scan, server, occupants, ids, options, config_files, default_title }
    }

    /// Nothing if one of its panes is just opening or closing. `old` is what was stored for it.
    pub fn workspace(&self, listed: &Listed, old: Option<&Workspace>) -> Option<Workspace> {
        let old = old.filter(|old| old.server == self.server.id);
        let windows = listed.panes.chunk_by(|a, b| a.window == b.window);
        let mut links = Vec::new();
        for (pane, link) in &listed.links {
            links.extend(self.ids.get(&pane.session).map(|workspace| LinkedWindow {
                index: link.window_index,
                active: link.window_active,
                workspace: workspace.clone(),
                window: pane.window_index,
            }));
        }
        let leader = listed.links.first().and_then(|(_, link)| link.leader.as_ref());
        Some(Workspace {
            id: self.ids[listed.id].clone(),
            name: listed.name.into(),
            machine: self.context.machine.clone(),
            socket: OsText::new(self.server.tmux.socket()),
            server: self.server.id.clone(),
            session: Some(listed.id.clone()),
            windows: windows.map(|panes| self.window(panes, old)).collect::<Option<_>>()?,
            links,
            grouped_with: leader.and_then(|leader| self.ids.get(leader)).cloned(),
            options: self.options_of(listed.id, old.map(|old| &old.options)),
            config_files: self.config_files.clone(),
        })
    }

    fn options_of(&self, id: &str, stored: Option<&TmuxOptions>) -> TmuxOptions {
        self.options.get(id).or(stored).cloned().unwrap_or_default()
    }

    fn window(&self, panes: &[Pane], old: Option<&Workspace>) -> Option<Window> {
        let first = &panes[0];
        let shares_a_pane = |window: &&Window| {
            window.panes.iter().any(|saved| panes.iter().any(|pane| pane.id == saved.id))
        };
        let before = old.and_then(|old| old.windows.iter().find(shares_a_pane));
        Some(Window {
            index: first.window_index,
            name: (!first.window_automatic).then(|| first.window_name.clone()),
            layout: first.window_layout.clone(),
            active: first.window_active,
            zoomed: first.window_zoomed,
            panes: panes.iter().map(|pane| self.pane(pane, old)).collect::<Option<_>>()?,
            options: self.options_of(&first.window, before.map(|window| &window.options)),
        })
    }

    fn pane(&self, pane: &Pane, old: Option<&Workspace>) -> Option<SavedPane> {
        let (occupant, processes) = (self.occupants.get(&pane.id), &self.scan.processes);
        let config = &self.context.config.workspace;
        let (cwd, holds) = match occupant {
            Some(session) => {
                (Some(session.cwd.path().into()), PaneContent::Agent(session.id.clone()))
            }
            None if pane.dead => (None, PaneContent::Shell),
            None => foreground::read(processes.get(pane.pid)?, processes, config),
        };
        let before = old.and_then(|old| old.panes().find(|saved| saved.id == pane.id));
        let mut title = Some(pane.title.clone()).filter(|title| *title != self.default_title);
        // A working agent animates its title, and a dead pane may not have been given its own yet.
        if occupant.is_some_and(|session| session.mid_turn || !session.is_live()) {
            title = before.and_then(|saved| saved.title.clone());
        }
        // Some shells make a title of the command line, with any secret that is in it.
        title.take_if(|title| {
            let has_option = title.split(" -").skip(1).any(|rest| !rest.starts_with(' '));
            has_option || title.contains('=') || title.contains("://")
        });
        if let PaneContent::Command { name, is_whole: false, .. } = &holds {
            title = title.filter(|title| !title.contains(name) && !title.contains(['/', ':', '=']));
        }
        Some(SavedPane {
            id: pane.id.clone(),
            cwd: OsText::new(cwd.or_else(|| host::home().ok())?),
            active: pane.active,
            holds,
            title,
            options: self.options_of(&pane.id, before.map(|saved| &saved.options)),
        })
    }
}

/// The sessions whose options are due: all that are new, and some of the others, attached ones first.
pub fn with_due_options<'a, 'b>(
    sessions: &[&'a Listed<'b>],
    is_stored: impl Fn(&Listed) -> bool,
) -> Vec<&'a Listed<'b>> {
    let (mut due, new): (Vec<&Listed>, Vec<_>) =
        sessions.iter().partition(|listed| is_stored(listed));
    fastrand::shuffle(&mut due);
    due.sort_by_key(|listed| !listed.panes.iter().any(|pane| pane.session_attached));
    due.truncate(READ_AGAIN);
    due.extend(new);
    due
}

/// The options of these sessions and of all that is in them, by id. Any that could not be read are missing.
fn read_options<'a>(tmux: &Tmux, sessions: &[&Listed<'a>]) -> HashMap<&'a str, TmuxOptions> {
    let mut all = HashMap::new();
    for batch in sessions.chunks(SESSIONS_PER_CALL) {
        let mut ids: Vec<&str> = Vec::new();
        for listed in batch {
            ids.push(listed.id);
            for window in listed.panes.chunk_by(|a, b| a.window == b.window) {
                ids.push(&window[0].window);
                ids.extend(window.iter().map(|pane| &*pane.id));
            }
        }
        match tmux.options(&ids) {
            Ok(mut found) => {
                all.extend(ids.into_iter().map(|id| (id, found.remove(id).unwrap_or_default())));
            }
            Err(error) => log::debug!("the options of some tmux sessions are not known: {error}"),
        }
    }
    for options in all.values_mut() {
        options.retain(|name, _| !(name.starts_with('@') && has_secret_name(name)));
    }
    all
}
