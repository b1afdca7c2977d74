//! What is stored about a tmux session besides its agents.

use serde::{Deserialize, Serialize};

use super::ids::{MachineId, PaneId, ProcessId, SessionId, TmuxSessionId, WorkspaceId};
use super::os_text::OsText;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: String,
    pub machine: MachineId,
    pub socket: OsText,
    pub server: ProcessId,
    /// tmux's id for it on `server`. None once it has been closed there.
    pub session: Option<TmuxSessionId>,
    pub windows: Vec<Window>,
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
}

/// A pane, as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedPane {
    pub id: PaneId,
    pub cwd: OsText,
    pub active: bool,
    pub holds: PaneContent,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneContent {
    #[default]
    Shell,
    Agent(SessionId),
    /// A program on the allow-list, with its arguments.
    Program(Vec<OsText>),
    /// Any other, by name alone: arguments may hold secrets.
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

    /// Whether it has lost a pane or a program since `before`, as it would in a shutdown.
    pub fn has_shrunk_since(&self, before: &Self) -> bool {
        let is_program = |pane: &&SavedPane| matches!(pane.holds, PaneContent::Program(_));
        self.panes().count() < before.panes().count()
            || self.panes().filter(is_program).count() < before.panes().filter(is_program).count()
    }
}
