//! What one look at the machine found.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::{Conversation, Doubt, Launch, OsText, ProcessId};

#[derive(Clone, Debug, Default)]
pub struct Clock {
    pub now: Timestamp,
    pub boot: String,
    pub uptime_ms: u64,
}

#[derive(Debug, Default)]
pub struct Observation {
    pub clock: Clock,
    pub machine: String,
    pub sightings: Vec<LiveAgent>,
    /// By record id: the records whose process is gone.
    pub deaths: HashMap<String, Death>,
    /// Ids of the records that some command is working on, and that are its business alone.
    pub claimed: HashSet<String>,
    /// Whether a watcher was there, so that a death seen now has happened just now.
    pub watched: bool,
    /// Whether the system is shutting down, or may be.
    pub stopping: bool,
}

/// One live interactive agent.
#[derive(Clone, Debug, Default)]
pub struct LiveAgent {
    pub process: ProcessId,
    pub agent: String,
    pub started: Timestamp,
    /// Missing when tmux could not be asked.
    pub seat: Option<PaneLocation>,
    /// Read only for a process that has no record yet.
    pub launch: Option<Launch>,
    /// The record for which okaeri opened this pane, until that launch has been recorded.
    pub launched_for: Option<String>,
    /// What keeps it from getting ready.
    pub dialog: Option<String>,
    pub report: Report,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PaneLocation {
    pub socket: OsText,
    pub server: ProcessId,
    pub name: String,
    pub session: String,
    pub pane: String,
    pub window_index: u32,
    pub pane_index: u32,
}

/// What an agent says of itself.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub identity: Identity,
    /// It has opened its conversation and takes prompts.
    pub ready: bool,
    pub activity: Option<Activity>,
    pub cwd: Option<OsText>,
    pub title: Option<String>,
    pub version: Option<String>,
    pub linked: bool,
    /// Certain that the conversation has had no prompt.
    pub never_prompted: bool,
    /// Somebody has prompted this very process.
    pub used: bool,
    pub last_used: Option<Timestamp>,
    /// The agent's own idea of when it started, where that is better than the kernel's.
    pub started: Option<Timestamp>,
    /// Its last turn failed for want of a login.
    pub logged_out: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Identity {
    /// Could not look: what is on record stands.
    #[default]
    Unknown,
    Certain(Conversation),
    /// It has no conversation until its first prompt.
    NoneYet,
    Doubtful(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Idle,
    Busy,
    /// The turn is over, and work that it started goes on.
    Background,
    /// Mid-turn, waiting for a permission or an answer.
    Asking,
    /// A menu is open.
    Dialog,
}

/// What a dead agent left behind.
#[derive(Clone, Debug, Default)]
pub struct Ending {
    pub trace: Trace,
    /// Its last report, which may be newer than the record.
    pub report: Option<Report>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trace {
    /// It tidied up and left no word, as on Ctrl-C or SIGTERM.
    #[default]
    None,
    /// It wrote down that the user told it to quit.
    Quit,
    /// It leaves the same however it ends.
    Unclear,
    /// It had no time to tidy up.
    Crash,
}

#[derive(Clone, Debug, Default)]
pub struct Death {
    pub ending: Ending,
    /// Its tmux server still runs, and answers.
    pub server_alive: bool,
}

impl Activity {
    pub fn is_mid_turn(self) -> bool {
        matches!(self, Self::Busy | Self::Asking)
    }

    /// Whether ending the agent now would cut work short.
    pub fn is_working(self) -> bool {
        self.is_mid_turn() || self == Self::Background
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Busy => "busy",
            Self::Background => "background",
            Self::Asking => "asking",
            Self::Dialog => "dialog",
        }
    }
}

impl Report {
    pub fn conversation_id(&self) -> Option<&str> {
        match &self.identity {
            Identity::Certain(conversation) => Some(&conversation.id),
            _ => None,
        }
    }
}

impl LiveAgent {
    /// A process that is still starting may yet turn out to be anything, or fail.
    pub fn is_settled(&self) -> bool {
        let doubtful = matches!(self.report.identity, Identity::Doubtful(_));
        self.report.ready || self.dialog.is_some() || doubtful
    }
}
