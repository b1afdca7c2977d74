//! Where a session is in its life cycle.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{PaneId, ProcessId, TmuxSessionId};
use super::os_text::OsText;
use super::problem::Problem;

/// Each `reason` is for people only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Status {
    Running {
        run: Run,
    },
    /// Alive, and in need of a person.
    Blocked {
        run: Run,
        reason: String,
    },
    /// Not running, and due to come back.
    Waiting {
        cause: WaitCause,
        reason: String,
    },
    Failed {
        problem: Problem,
    },
    Parked {
        reason: String,
    },
    Closed {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitCause {
    /// A shutdown, a power cut, a death that nobody watched, or a launch that is under way.
    Interrupted,
    Crashed,
    /// It ended within seconds of others, or with its tmux server.
    EndedTogether,
    /// It ended quietly and alone: it is closed unless the grace period shows otherwise.
    EndedQuietly,
    Imported,
    /// It is known only from the registry file that it left.
    Unrecorded,
}

/// A change of status.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "one exists at a time")]
pub enum Transition {
    /// A process has become the session's own.
    Run(Run),
    Block(String),
    Unblock,
    Wait(WaitCause, String),
    Fail(Problem),
    Park(String),
    Close(String),
}

/// A [`Status`] without its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Blocked,
    Waiting,
    Failed,
    Parked,
    Closed,
}

/// One process of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub process: ProcessId,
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
    /// When it was found dead, in milliseconds since boot: the wall clock can jump.
    pub ended: Option<u64>,
}

impl Run {
    /// Its process, and its worker if it has one.
    pub fn processes(&self) -> Vec<ProcessId> {
        std::iter::once(&self.process).chain(&self.worker).cloned().collect()
    }
}

impl Status {
    pub fn state(&self) -> State {
        match self {
            Self::Running { .. } => State::Running,
            Self::Blocked { .. } => State::Blocked,
            Self::Waiting { .. } => State::Waiting,
            Self::Failed { .. } => State::Failed,
            Self::Parked { .. } => State::Parked,
            Self::Closed { .. } => State::Closed,
        }
    }

    /// Why it is not simply running, in words.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Running { .. } => None,
            Self::Failed { problem } => Some(problem.to_string()),
            Self::Blocked { reason, .. }
            | Self::Waiting { reason, .. }
            | Self::Parked { reason }
            | Self::Closed { reason } => Some(reason.clone()),
        }
    }
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Blocked => "blocked",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::Parked => "parked",
            Self::Closed => "closed",
        }
    }
}
