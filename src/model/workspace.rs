//! What is stored about a tmux session besides its agents.

use serde::{Deserialize, Serialize};

use super::{OsText, ProcessId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    /// What its records have as [`super::Place::workspace`].
    pub id: String,
    pub name: String,
    pub machine: String,
    pub socket: OsText,
    pub server: ProcessId,
    /// tmux's id for it on `server`. None once it has been closed there.
    pub session: Option<String>,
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
    /// tmux's id for it on the workspace's server.
    pub id: String,
    pub cwd: OsText,
    pub active: bool,
    pub holds: PaneContent,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneContent {
    #[default]
    Shell,
    /// By its record's id.
    Agent(String),
    /// A program on the allow-list, with its arguments.
    Program(Vec<OsText>),
    /// Any other, by name alone: arguments may hold secrets.
    Other(String),
}

impl Workspace {
    pub fn tiles(&self) -> impl Iterator<Item = &SavedPane> {
        self.windows.iter().flat_map(|window| &window.panes)
    }

    /// The ids of the records that have a pane in it.
    pub fn agents(&self) -> impl Iterator<Item = &String> {
        self.tiles().filter_map(|tile| match &tile.holds {
            PaneContent::Agent(id) => Some(id),
            _ => None,
        })
    }

    /// Whether it has lost a pane or a program since `before`, as it would in a shutdown.
    pub fn is_less_than(&self, before: &Self) -> bool {
        let is_program = |tile: &&SavedPane| matches!(tile.holds, PaneContent::Program(_));
        self.tiles().count() < before.tiles().count()
            || self.tiles().filter(is_program).count() < before.tiles().filter(is_program).count()
    }
}
