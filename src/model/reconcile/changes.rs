//! What reconciling is told, and what it tells.

use crate::model::event::Event;
use crate::model::os_text::OsText;
use crate::model::problem::Problem;

/// Whether the config ignores a tmux session's name or a directory.
pub type IsIgnored<'a> = &'a dyn Fn(&str, &OsText) -> bool;

#[derive(Debug, Default)]
pub struct Changes {
    pub events: Vec<Event>,
    /// Why agents that should have been adopted could not be.
    pub problems: Vec<Problem>,
    /// The pid of each agent that was rightly not adopted, and why not.
    pub skipped: Vec<(u32, &'static str)>,
}
