//! What one scan of the machine found.

use std::collections::{HashMap, HashSet};
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use super::conversation::ConversationState;
use super::ids::{AgentId, BootId, MachineId, PaneId, ProcessId, SessionId, TmuxSessionId};
use super::launch::Launch;
use super::os_text::OsText;
use super::session::Session;

#[derive(Clone, Debug, Default)]
pub struct Clock {
    pub now: Timestamp,
    pub boot: BootId,
    pub uptime_ms: u64,
}

#[derive(Debug, Default)]
pub struct Observation {
    pub clock: Clock,
    pub machine: MachineId,
    pub live: Vec<LiveAgent>,
    /// The sessions whose process is gone.
    pub dead: HashMap<SessionId, DeadAgent>,
    /// The sessions that some command is working on, and that no other may change.
    pub claimed: HashSet<SessionId>,
    /// Whether a watcher was there, so that a death seen now has happened just now.
    pub watched: bool,
    /// Whether the system is shutting down, or may be.
    pub stopping: bool,
}

/// One live interactive agent.
#[derive(Clone, Debug, Default)]
pub struct LiveAgent {
    pub process: ProcessId,
    pub agent: AgentId,
    pub started: Timestamp,
    /// Its pane. Missing when tmux could not be asked.
    pub location: Option<PaneLocation>,
    /// How it was started. Read only for a process that is not on record, or only in part.
    pub launch: Option<Launch>,
    /// The session for which okaeri opened this pane, until that launch has been recorded.
    pub launched_for: Option<SessionId>,
    /// When its screen was read for this report.
    pub screen_read: Option<Timestamp>,
    /// The dialog that keeps it from getting ready.
    pub dialog: Option<String>,
    pub report: Report,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PaneLocation {
    pub socket: OsText,
    pub server: ProcessId,
    /// The name of the tmux session.
    pub name: String,
    pub session: TmuxSessionId,
    pub pane: PaneId,
    pub window_index: u32,
    pub pane_index: u32,
}

/// What an agent's files and screen say about it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub conversation: ConversationState,
    /// It has opened its conversation and takes prompts.
    pub ready: bool,
    pub activity: Option<Activity>,
    pub cwd: Option<OsText>,
    /// The path that its directory had before it was renamed under it.
    pub moved_from: Option<OsText>,
    pub title: Option<String>,
    /// The name that the user gave it inside the agent, never a generated one.
    pub name: Option<String>,
    pub version: Option<String>,
    pub link: Link,
    /// Its permission mode. Nothing if that could not be told, which leaves the record as it is.
    pub mode: Option<String>,
    /// A process outside the pane that does its work.
    pub worker: Option<ProcessId>,
    /// Its last turn was refused for a usage limit.
    pub limit: Option<UsageLimit>,
    /// What in its files or on its screen no longer looks as okaeri expects.
    pub drift: Option<String>,
    /// Its conversation is the one that it was asked to open, which it has not confirmed.
    pub unverified: bool,
    /// Somebody has prompted this very process.
    pub used: bool,
    pub last_used: Option<Timestamp>,
    /// The agent's own idea of when it started, where that is better than the kernel's.
    pub started: Option<Timestamp>,
    /// Its last turn failed because it was not logged in.
    pub logged_out: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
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

/// Whether a phone can reach a session.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    None,
    /// The user has turned it off.
    TurnedOff,
    /// At this address.
    Connected(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UsageLimit {
    pub until: Option<Timestamp>,
}

/// What costs more to find out about a live agent, and so is read only when asked for.
#[derive(Clone, Debug, Default)]
pub struct Details {
    /// The question or the permission that it is waiting for.
    pub question: Option<String>,
    pub input: Input,
    pub pending: Vec<PendingWork>,
}

/// What a key press would go to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Input {
    /// This agent never tells.
    #[default]
    NotRead,
    /// A dialog, or something that cannot be told now.
    Unknown,
    EmptyPrompt,
    /// A prompt that is partly typed.
    Draft,
}

/// Work that ends with the agent, each in a few words.
#[derive(Clone, Debug, PartialEq)]
pub enum PendingWork {
    BackgroundJob(String),
    ScheduledTask(String),
}

#[derive(Clone, Debug, Default)]
pub struct DeadAgent {
    pub evidence: ExitEvidence,
    /// Its tmux server still runs, and answers.
    pub server_alive: bool,
}

/// What a dead agent left behind.
#[derive(Clone, Debug, Default)]
pub struct ExitEvidence {
    pub kind: ExitKind,
    /// Its last report, which may be newer than the record. Unless that is ready, only its mode counts.
    pub report: Option<Report>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExitKind {
    /// It cleaned up and gave no reason, as on Ctrl-C or SIGTERM.
    #[default]
    Clean,
    /// It wrote down that the user told it to quit.
    Quit,
    /// This agent leaves the same behind however it ends.
    Unclear,
    /// It had no time to clean up.
    Crash,
}

impl Observation {
    /// Whether a session is this machine's, and no command has claimed it.
    pub fn may_change(&self, session: &Session) -> bool {
        session.machine == self.machine && !self.claimed.contains(&session.id)
    }

    /// Whether a session's latest process was started since the last boot.
    pub fn ran_in_this_boot(&self, session: &Session) -> bool {
        session.process().is_some_and(|process| process.boot == self.clock.boot)
    }
}

impl Activity {
    pub fn is_mid_turn(self) -> bool {
        matches!(self, Self::Busy | Self::Asking)
    }

    /// Whether ending the agent now would cut work short.
    pub fn is_working(self) -> bool {
        self.is_mid_turn() || self == Self::Background
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Link {
    pub fn address(&self) -> Option<&str> {
        match self {
            Self::Connected(address) => Some(address),
            _ => None,
        }
    }
}

impl Report {
    pub fn is_linked(&self) -> bool {
        self.link.address().is_some()
    }
}

impl LiveAgent {
    /// Whether it is too early to tell what it will be: it may yet open anything, or fail.
    pub fn is_starting(&self) -> bool {
        !self.report.ready
            && self.dialog.is_none()
            && self.report.conversation.doubt().is_none()
            && self.report.drift.is_none()
    }
}
