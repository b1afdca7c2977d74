//! What is stored about one session. Every field added later needs `#[serde(default)]`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::OsText;

pub type Environment = BTreeMap<String, OsText>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    /// The tmux session's name, which several records may share.
    pub name: String,
    pub agent: String,
    pub cwd: OsText,
    pub state: State,
    /// How it came to be not running.
    pub cause: Option<Cause>,
    /// Why it is in this state, in words.
    pub reason: Option<String>,
    pub since: Timestamp,
    pub created: Timestamp,
    pub last_used: Timestamp,
    pub title: Option<String>,
    pub conversation: Option<Conversation>,
    /// Oldest first.
    pub previous_conversations: Vec<Conversation>,
    /// Why there is no `conversation`, though the agent may have one.
    pub doubt: Option<Doubt>,
    /// Known to have had no prompt, as opposed to not known to have had one.
    pub never_prompted: bool,
    pub mid_turn: bool,
    /// Whether it has ever had a Remote Control link.
    pub had_link: bool,
    /// Crashes in a row, each soon after a start, or tries in a row at which tmux did not answer.
    pub crashes: u32,
    /// Relaunches in a row that were meant to regain the link.
    pub relinks: u32,
    pub machine: String,
    pub place: Place,
    pub launch: Launch,
    /// The latest process, alive or not.
    pub run: Option<Run>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Blocked,
    #[default]
    Waiting,
    Failed,
    Parked,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A shutdown, a power cut, or a death that nobody watched.
    Interrupted,
    Crashed,
    CrashLoop,
    /// Died within seconds of others, or with its tmux server.
    Together,
    /// Died quietly and alone: closed unless the grace period shows otherwise.
    Quiet,
    Imported,
    /// Known only from the registry file that it left.
    Leftover,
    NoDirectory,
    /// tmux did not answer, which may pass.
    NoTmux,
    LaunchFailed,
    /// Closed or parked on purpose.
    Deliberate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: String,
    /// Where its transcript was last seen.
    pub transcript: Option<OsText>,
    /// A fresh start took its place, which the user did not choose.
    pub displaced: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub why: String,
    pub remedy: String,
    pub candidates: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub socket: OsText,
    /// Shared by the records of one tmux session, across boots and renames.
    pub workspace: String,
    pub window: u32,
    pub pane: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// The program as found on PATH; an interpreter is followed by its options and script.
    pub command: Vec<OsText>,
    /// The arguments to replay.
    pub args: Vec<OsText>,
    /// What relative paths in `args` refer to.
    pub directory: OsText,
    /// When these arguments were first given.
    pub at: Timestamp,
    /// Allow-listed variables only. One that is on the list and not here was unset.
    pub env: Environment,
    /// Names only.
    pub credentials: Vec<String>,
    pub from_shell: bool,
    pub sandbox: Option<Sandbox>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sandbox {
    /// The words that start the agent inside it, the agent's own name included.
    Wrapper(Vec<OsText>),
    /// Confined in a way that cannot be done again.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub process: ProcessId,
    pub server: ProcessId,
    /// tmux's ids, such as `$3` and `%7`. They mean something on `server` only.
    pub session: String,
    pub pane: String,
    pub started: Timestamp,
    pub version: Option<String>,
    pub by_okaeri: bool,
    pub ready: bool,
    /// Whether anybody has prompted this process.
    pub used: bool,
    pub was_linked: bool,
    /// When it was found dead, in milliseconds since boot: the wall clock can jump.
    pub ended: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub boot: String,
    pub pid: u32,
    pub start: u64,
}

impl State {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Running | Self::Blocked)
    }

    /// Not running, and meant to be.
    pub fn is_lost(self) -> bool {
        matches!(self, Self::Waiting | Self::Failed)
    }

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

impl Conversation {
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// An id becomes a file name and an argument, so it may be neither a path nor an option.
    pub fn is_valid_id(id: &str) -> bool {
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        (1..=128).contains(&id.len()) && !id.starts_with('-') && id.chars().all(plain)
    }
}

impl Record {
    pub fn conversation_id(&self) -> Option<&str> {
        Some(&self.conversation.as_ref()?.id)
    }

    /// The current conversation and the earlier ones.
    pub fn conversations(&self) -> impl Iterator<Item = &Conversation> {
        self.conversation.iter().chain(&self.previous_conversations)
    }

    pub fn process(&self) -> Option<&ProcessId> {
        Some(&self.run.as_ref()?.process)
    }

    /// The run, if its process was alive at the last look.
    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|_| self.state.is_live())
    }

    /// Makes `next` the conversation, and keeps the one it replaces.
    pub fn switch_conversation(&mut self, next: Option<Conversation>, displaced: bool) {
        if self.conversation_id() == next.as_ref().map(|next| next.id.as_str()) {
            if let Some(located) = next.filter(|next| next.transcript.is_some()) {
                self.conversation = Some(located);
            }
            return;
        }
        let next = next.map(|next| {
            let mut known = self.previous_conversations.extract_if(.., |c| c.id == next.id);
            let transcript = known.next().and_then(|known| known.transcript);
            Conversation {
                transcript: next.transcript.clone().or(transcript),
                ..Conversation::new(next.id.clone())
            }
        });
        if let Some(old) = std::mem::replace(&mut self.conversation, next) {
            self.previous_conversations.push(Conversation { displaced, ..old });
        }
        self.title = None;
    }

    pub fn enter(&mut self, state: State, cause: Cause, reason: impl Into<String>, now: Timestamp) {
        self.state = state;
        self.cause = Some(cause);
        self.reason = Some(reason.into());
        self.since = now;
    }
}
