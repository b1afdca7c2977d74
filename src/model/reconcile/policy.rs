//! What reconciling is told, and what it tells.

use std::time::Duration;

use crate::model::event::Event;
use crate::model::os_text::OsText;
use crate::model::problem::Problem;
use crate::model::session::Session;

/// The settings that reconciling depends on.
pub struct Policy<'a> {
    /// How long after a lone, quiet exit a session counts as closed.
    pub close_after: Duration,
    pub revive_limit: u32,
    /// Whether the config ignores a tmux session's name or a directory.
    pub is_ignored: &'a dyn Fn(&str, &OsText) -> bool,
}

#[derive(Debug, Default)]
pub struct Changes {
    pub events: Vec<Event>,
    /// Closed sessions that have been dropped, and whose copies can go.
    pub expired: Vec<Session>,
    /// Why agents that should have been adopted could not be.
    pub problems: Vec<Problem>,
    /// The pid of each agent that was rightly not adopted, and why not.
    pub skipped: Vec<(u32, &'static str)>,
}
