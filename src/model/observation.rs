//! What one scan of the machine found.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::activity::{Activity, Draft};
use super::clock::Clock;
use super::conversation::ConversationState;
use super::ending::{Ending, Trace};
use super::ids::{AgentId, ConversationId, MachineId, PaneId, ProcessId, SessionId, TmuxSessionId};
use super::launch::{Choices, Launch};
use super::os_text::OsText;
use super::outside::Outside;
use super::run::DeadPane;
use super::session::Session;

#[derive(Debug, Default)]
pub struct Observation {
    pub clock: Clock,
    pub machine: MachineId,
    /// In the order of their pids.
    pub live: Vec<LiveAgent>,
    /// The sessions whose process is gone.
    pub dead: HashMap<SessionId, DeadAgent>,
    /// The sessions that some command is working on, and that no other may change.
    pub claimed: HashSet<SessionId>,
    /// The live commands that have a request on record.
    pub requesters: HashSet<ProcessId>,
    /// Whether a watcher is there, to take the steps that are due.
    pub watched: bool,
    /// Whether the system is known to be shutting down.
    pub stopping: bool,
    /// When the first process started, in milliseconds since boot. In a container that is its start.
    pub system_started_ms: u64,
    /// The socket on which a session from outside tmux comes back.
    pub tmux_socket: OsText,
    /// Whether every tmux server answered.
    pub tmux_answers: bool,
    /// The sessions whose missing directory is back, or whose conversation is no longer open elsewhere.
    pub unblocked: HashSet<SessionId>,
    /// Only the watcher and its tasks look these up.
    pub idle: Option<IdleFacts>,
}

/// What the watcher's own actions on idle sessions depend on.
#[derive(Debug, Default)]
pub struct IdleFacts {
    pub is_online: bool,
    /// The session that is never parked, so that a phone can still reach the machine.
    pub last_reachable: Option<SessionId>,
    /// In bytes, if the config limits it.
    pub memory: HashMap<SessionId, u64>,
}

/// One live interactive agent.
#[derive(Clone, Debug, Default)]
pub struct LiveAgent {
    pub process: ProcessId,
    pub agent: AgentId,
    pub started: Timestamp,
    /// Its pane. Missing when tmux could not be asked.
    pub location: Option<PaneLocation>,
    /// Where it is, if that is not in tmux.
    pub outside: Option<Outside>,
    /// How it was started. Read only for a process that is not on record, or only in part.
    pub launch: Option<Launch>,
    /// The session for which okaeri opened this pane, until that launch has been recorded.
    pub launched_for: Option<SessionId>,
    /// When its screen was read for this report.
    pub screen_read: Option<Timestamp>,
    /// The dialog that keeps it from getting ready.
    pub dialog: Option<String>,
    /// okaeri can read this agent's prompt, and so may type into it.
    pub takes_prompts: bool,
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
    /// Somebody is attached to a tmux session that shows the pane.
    pub attached: bool,
    /// The agent is the pane's own command.
    pub is_pane_command: bool,
    pub dead_pane: DeadPane,
}

/// What an agent's files and screen say about it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub conversation: ConversationState,
    /// The conversation that it had before it went to the background.
    pub continues: Option<ConversationId>,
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
    /// Nothing if they were not read, which leaves the record as it is.
    pub choices: Option<Choices>,
    /// A process outside the pane that does its work.
    pub worker: Option<ProcessId>,
    /// Its last turn was refused for a usage limit.
    pub limit: Option<UsageLimit>,
    /// Its last turn ended in any other error of the API, with these words.
    pub api_error: Option<String>,
    /// What is in its prompt. Nothing if that was not read, which leaves the record as it is.
    pub draft: Option<Option<Draft>>,
    /// It takes no keys until it is told to continue.
    pub suspended: bool,
    /// What in its files or on its screen no longer looks as okaeri expects.
    pub drift: Option<String>,
    /// Its conversation is the one that it was asked to open, which it has not confirmed.
    pub unverified: bool,
    /// Somebody has prompted this very process.
    pub used: bool,
    pub last_used: Option<Timestamp>,
    /// When it was last prompted, if it says so itself.
    pub prompted: Option<Timestamp>,
    /// The agent's own idea of when it started, where that is better than the kernel's.
    pub started: Option<Timestamp>,
    /// Its last turn failed because it was not logged in.
    pub logged_out: bool,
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
    /// Turns have been withdrawn on its screen, and are still in its files.
    pub has_unsaved_rewind: bool,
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
    pub ending: Ending,
    /// As in [`ExitEvidence`].
    pub report: Option<Report>,
}

/// What a dead agent left behind.
#[derive(Clone, Debug, Default)]
pub struct ExitEvidence {
    pub trace: Trace,
    /// Its last report, which may be newer than the record. Unless that is ready, only its mode counts.
    pub report: Option<Report>,
}

impl Observation {
    /// Whether a session is this machine's, and no command has claimed it.
    pub fn may_change(&self, session: &Session) -> bool {
        session.machine == self.machine && !self.claimed.contains(&session.id)
    }

    /// Whether a command is at work on a session, so that the watcher leaves it alone.
    pub fn is_attended(&self, session: &Session) -> bool {
        let requester = session.wish.requester();
        self.claimed.contains(&session.id)
            || requester.is_some_and(|by| self.requesters.contains(by))
    }

    pub fn has_booted_since(&self, then: &Clock) -> bool {
        then.boot != self.clock.boot || then.uptime_ms < self.system_started_ms
    }

    /// The index in `live` of the agent with this pid.
    pub fn position(&self, pid: u32) -> Option<usize> {
        self.live.binary_search_by_key(&pid, |agent| agent.process.pid).ok()
    }

    pub fn agent_of(&self, session: &Session) -> Option<&LiveAgent> {
        let process = session.process()?;
        Some(&self.live[self.position(process.pid)?]).filter(|agent| agent.process == *process)
    }

    /// Whether a session's latest process was started since the last boot.
    pub fn ran_in_this_boot(&self, session: &Session) -> bool {
        session.process().is_some_and(|process| process.boot == self.clock.boot)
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
