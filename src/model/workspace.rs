//! What is stored about a tmux session besides its agents.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::ids::{MachineId, PaneId, ProcessId, SessionId, TmuxSessionId, WorkspaceId};
use super::os_text::OsText;
use super::session::Session;

/// The options that are set on one tmux session, window or pane, by name.
pub type TmuxOptions = BTreeMap<String, OsText>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    pub machine: MachineId,
    pub socket: OsText,
    pub server: ProcessId,
    /// tmux's id for it on `server`. None once it has been closed there.
    pub session: Option<TmuxSessionId>,
    /// Its own windows.
    pub windows: Vec<Window>,
    /// The windows of other workspaces that it shows too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkedWindow>,
    /// The oldest workspace of its session group, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grouped_with: Option<WorkspaceId>,
    #[serde(default, skip_serializing_if = "TmuxOptions::is_empty")]
    pub options: TmuxOptions,
    /// What its server was given with `-f`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub config_files: Vec<OsText>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkedWindow {
    pub index: u32,
    pub active: bool,
    /// Whose window it is, and its index there.
    pub workspace: WorkspaceId,
    pub window: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub index: u32,
    /// None if the name follows the running program.
    pub name: Option<String>,
    pub layout: String,
    pub active: bool,
    pub zoomed: bool,
    pub panes: Vec<SavedPane>,
    #[serde(default, skip_serializing_if = "TmuxOptions::is_empty")]
    pub options: TmuxOptions,
}

/// A pane, as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedPane {
    pub id: PaneId,
    pub cwd: OsText,
    pub active: bool,
    pub holds: PaneContent,
    /// None if it has tmux's default title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "TmuxOptions::is_empty")]
    pub options: TmuxOptions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneContent {
    #[default]
    Shell,
    Agent(SessionId),
    /// A program on the allow-list, with its arguments.
    Program(Vec<OsText>),
    /// Any other, with a line to paste. Unless that is whole, what may be secret is left out of it.
    Command {
        name: String,
        line: String,
        is_whole: bool,
        /// The line with every word, if `line` is not whole and all are known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        whole: Option<OsText>,
    },
    /// Any other by name alone, as release 0.1.0 stored it.
    Other(String),
}

impl Workspace {
    pub fn panes(&self) -> impl Iterator<Item = &SavedPane> {
        self.windows.iter().flat_map(|window| &window.panes)
    }

    /// The sessions that have a pane in it.
    pub fn agents(&self) -> impl Iterator<Item = &SessionId> {
        self.panes().filter_map(|pane| match &pane.holds {
            PaneContent::Agent(id) => Some(id),
            _ => None,
        })
    }

    /// The window and the pane of a session's agent, or those of the shell that it left behind.
    pub fn place_of(&self, session: &Session) -> Option<(&Window, &SavedPane)> {
        let last_pane =
            session.run.as_ref().filter(|run| run.server == self.server).map(|run| &run.pane);
        let is_its = |pane: &&SavedPane| match &pane.holds {
            PaneContent::Agent(id) => *id == session.id,
            PaneContent::Shell => last_pane == Some(&pane.id),
            _ => false,
        };
        self.windows.iter().find_map(|window| Some((window, window.panes.iter().find(is_its)?)))
    }

    /// Whether it shows a window of one of these workspaces.
    pub fn shows_any_of(&self, others: &HashSet<WorkspaceId>) -> bool {
        self.links.iter().any(|link| others.contains(&link.workspace))
    }

    /// Takes over the links that `before` had to workspaces whose windows are still to come back.
    pub fn keep_links_to(&mut self, awaited: &HashSet<WorkspaceId>, before: &Self) {
        for link in before.links.iter().filter(|link| awaited.contains(&link.workspace)) {
            let is_same =
                |now: &LinkedWindow| (&now.workspace, now.window) == (&link.workspace, link.window);
            if !self.links.iter().any(is_same) {
                self.links.push(link.clone());
            }
        }
    }

    /// Whether it has lost a pane or a program since `before`, as it would in a shutdown.
    pub fn has_shrunk_since(&self, before: &Self) -> bool {
        let is_program = |pane: &&SavedPane| {
            matches!(pane.holds, PaneContent::Program(_) | PaneContent::Command { .. })
        };
        self.panes().count() < before.panes().count()
            || self.links.len() < before.links.len()
            || self.panes().filter(is_program).count() < before.panes().filter(is_program).count()
    }
}
