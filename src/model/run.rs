//! What has been seen of a session's processes and launches.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::ending::Ending;
use super::ids::{PaneId, ProcessId, TmuxSessionId};
use super::os_text::OsText;
use super::outside::Outside;
use super::problem::Problem;

/// A session in one word. It is derived from what is wanted and what was seen, and never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Running,
    /// Alive, and at a dialog.
    Blocked,
    /// Wanted, and not running.
    Waiting,
    Failed,
    Parked,
    Closed,
}

/// One process of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub process: ProcessId,
    /// Set if it is in no pane, and the next three fields then mean nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outside: Option<Outside>,
    /// Its tmux server.
    pub server: ProcessId,
    pub session: TmuxSessionId,
    pub pane: PaneId,
    pub started: Timestamp,
    pub version: Option<String>,
    pub by_okaeri: bool,
    /// It has opened its conversation and taken prompts, at some time.
    pub ready: bool,
    /// Somebody has prompted this process.
    pub used: bool,
    pub was_linked: bool,
    /// A process outside the pane that does its work, and has to be ended with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<ProcessId>,
    /// The path that its directory had before a rename, and that the agent may go on reporting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<OsText>,
    /// When its screen was last read.
    #[serde(default)]
    pub screen_read: Timestamp,
    /// The agent is its pane's own command, so the pane's exit status is the agent's.
    #[serde(default)]
    pub is_pane_command: bool,
    /// What its pane does when the pane's command ends.
    #[serde(default)]
    pub dead_pane: DeadPane,
    /// okaeri has set `dead_pane`, and so closes the pane once the session is closed.
    #[serde(default)]
    pub holds_pane: bool,
    /// Why it is alive and takes no prompts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
    /// Nothing while it is alive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

/// The values of tmux's `remain-on-exit`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeadPane {
    #[default]
    Closes,
    StaysIfFailed,
    Stays,
}

/// The latest launch, if it did not come up, or a crash loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub problem: Problem,
    /// The end of what the agent printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub last_words: String,
    /// A command that helps more than a plain restore.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    pub at: Clock,
    /// Another attempt may succeed with nothing changed.
    #[serde(default)]
    pub may_pass: bool,
}

/// How a session that has not yet run here came to be on record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    Imported,
    /// It is known only from the agent's own files, which do not have its flags.
    Unrecorded,
}

impl Run {
    /// Its process, and its worker if it has one.
    pub fn processes(&self) -> Vec<ProcessId> {
        std::iter::once(&self.process).chain(&self.worker).cloned().collect()
    }
}

impl Arrival {
    pub const FLAGS_UNKNOWN: &str =
        "it was never recorded, so its flags are not known and it will ask before it acts";
}

impl Failure {
    pub fn new(problem: Problem, at: Clock) -> Self {
        Self { problem, last_words: String::new(), remedy: None, at, may_pass: false }
    }
}

impl State {
    pub fn word(self) -> &'static str {
        self.into()
    }
}
