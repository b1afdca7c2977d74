//! What is stored about one session. A field that is added later needs `#[serde(default)]`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::conversation::{Conversation, ConversationState};
use super::difference::Difference;
use super::event::{Event, EventKind};
use super::ids::{AgentId, MachineId, ProcessId, SessionId, WorkspaceId};
use super::launch::Launch;
use super::os_text::OsText;
use super::problem::{Problem, ProblemKind};
use super::status::{Run, State, Status, Transition, WaitCause};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    /// The tmux session's name, which several sessions may share.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subname: Option<Subname>,
    pub agent: AgentId,
    pub cwd: OsText,
    #[serde(flatten)]
    status: Status,
    /// When the status last changed.
    since: Timestamp,
    /// The process that it had last, while it has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_run: Option<Run>,
    pub created: Timestamp,
    pub last_used: Timestamp,
    pub title: Option<String>,
    pub conversation: ConversationState,
    /// The conversations that it had before, oldest first.
    pub previous_conversations: Vec<Conversation>,
    /// The permission mode that it was last seen in, in its agent's own words.
    #[serde(default)]
    pub mode: Option<String>,
    /// How its latest launch left it other than it was.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    pub mid_turn: bool,
    /// Whether it has ever had a link through which a phone can reach it.
    pub had_link: bool,
    /// Crashes in a row, each soon after a start.
    pub crashes: u32,
    /// Launches in a row at which tmux did not answer.
    pub tmux_failures: u32,
    /// Relaunches in a row that were meant to regain the link.
    pub relinks: u32,
    pub machine: MachineId,
    pub place: Place,
    pub launch: Launch,
}

/// What tells a session from others of the same name: `review` in `shop/review`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subname {
    pub text: String,
    /// It was given with `okaeri rename`, so it does not follow the window's name.
    pub chosen: bool,
    /// Another session has the same name now.
    pub needed: bool,
}

/// Where in tmux a session belongs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub socket: OsText,
    pub workspace: WorkspaceId,
    pub window: u32,
    pub pane: u32,
}

/// The fields of a session that change with every turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnState {
    last_used: Timestamp,
    mid_turn: bool,
    title: Option<String>,
    used: bool,
    screen_read: Timestamp,
}

impl TurnState {
    /// Whether the two differ by more than the time at which the screen was read.
    pub fn differs_from(&self, other: &Self) -> bool {
        *self != Self { screen_read: self.screen_read, ..other.clone() }
    }
}

impl Session {
    /// A session that has not run yet, in the directory of its launch.
    pub fn new(id: SessionId, name: &str, agent: AgentId, launch: Launch, now: Timestamp) -> Self {
        Self {
            id,
            name: name.into(),
            subname: None,
            agent,
            cwd: launch.directory.clone(),
            status: Status::Waiting {
                cause: WaitCause::Interrupted,
                reason: "it is being started".into(),
            },
            since: now,
            last_run: None,
            created: now,
            last_used: now,
            title: None,
            conversation: ConversationState::Unseen,
            previous_conversations: Vec::new(),
            mode: None,
            differences: Vec::new(),
            mid_turn: false,
            had_link: false,
            crashes: 0,
            tmux_failures: 0,
            relinks: 0,
            machine: MachineId::default(),
            place: Place::default(),
            launch,
        }
    }

    /// Changes the status, and returns the line for the log. Nothing else writes the status.
    pub fn apply(&mut self, transition: Transition, now: Timestamp) -> Event {
        let run = self.run().cloned();
        let status = match (transition, self.live_run().cloned()) {
            (Transition::Run(run), _) | (Transition::Unblock, Some(run)) => Status::Running { run },
            (Transition::Block(reason), Some(run)) => Status::Blocked { run, reason },
            // Without a process there is nothing to block or unblock.
            (Transition::Block(_) | Transition::Unblock, None) => self.status.clone(),
            (Transition::Wait(cause, reason), _) => Status::Waiting { cause, reason },
            (Transition::Fail(problem), _) => Status::Failed { problem },
            (Transition::Park(reason), _) => Status::Parked { reason },
            (Transition::Close(reason), _) => Status::Closed { reason },
        };
        (self.status, self.since) = (status, now);
        self.last_run = if self.is_live() { None } else { run };
        self.status_event()
    }

    /// The log line that says that it entered its present status.
    pub fn status_event(&self) -> Event {
        self.event(self.state().into(), self.status.reason().unwrap_or_default(), self.since)
    }

    pub fn event(&self, what: EventKind, why: impl Into<String>, at: Timestamp) -> Event {
        Event {
            at,
            id: self.id.clone(),
            name: self.label(),
            what,
            why: why.into(),
            after_boot: None,
        }
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn state(&self) -> State {
        self.status.state()
    }

    pub fn since(&self) -> Timestamp {
        self.since
    }

    /// Whether its process was alive at the last scan.
    pub fn is_live(&self) -> bool {
        self.live_run().is_some()
    }

    /// Whether it is not running, and is meant to be.
    pub fn is_down(&self) -> bool {
        matches!(self.state(), State::Waiting | State::Failed)
    }

    /// Whether it is a server, whose sessions are started from a phone.
    pub fn is_server(&self) -> bool {
        self.conversation.served().is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.state() == State::Closed
    }

    pub fn waits_because(&self, wanted: WaitCause) -> bool {
        matches!(self.status, Status::Waiting { cause, .. } if cause == wanted)
    }

    /// Why it has failed, if it has.
    pub fn failure(&self) -> Option<&Problem> {
        match &self.status {
            Status::Failed { problem } => Some(problem),
            _ => None,
        }
    }

    pub fn failed_because(&self, kind: ProblemKind) -> bool {
        self.failure().is_some_and(|problem| problem.kind == kind)
    }

    pub fn live_run(&self) -> Option<&Run> {
        match &self.status {
            Status::Running { run } | Status::Blocked { run, .. } => Some(run),
            _ => None,
        }
    }

    /// Its latest process, alive or not.
    pub fn run(&self) -> Option<&Run> {
        self.live_run().or(self.last_run.as_ref())
    }

    pub fn run_mut(&mut self) -> Option<&mut Run> {
        match &mut self.status {
            Status::Running { run } | Status::Blocked { run, .. } => Some(run),
            _ => self.last_run.as_mut(),
        }
    }

    pub fn process(&self) -> Option<&ProcessId> {
        Some(&self.run()?.process)
    }

    pub fn turn_state(&self) -> TurnState {
        TurnState {
            last_used: self.last_used,
            mid_turn: self.mid_turn,
            title: self.title.clone(),
            used: self.run().is_some_and(|run| run.used),
            screen_read: self.run().map(|run| run.screen_read).unwrap_or_default(),
        }
    }

    pub fn set_turn_state(&mut self, state: TurnState) {
        let TurnState { last_used, mid_turn, title, used, screen_read } = state;
        (self.last_used, self.mid_turn, self.title) = (last_used, mid_turn, title);
        if let Some(run) = self.run_mut() {
            (run.used, run.screen_read) = (used, screen_read);
        }
    }

    /// A copy that has no process, and no memory of one.
    pub fn without_run(&self) -> Self {
        let mut copy = self.clone();
        if copy.is_live() {
            let reason = "it was running elsewhere".into();
            copy.apply(Transition::Wait(WaitCause::Interrupted, reason), self.since);
        }
        Self { last_run: None, ..copy }
    }

    /// What messages call it: `shop`, or `shop/review` if there are several in `shop`.
    pub fn label(&self) -> String {
        match &self.subname {
            Some(sub) if sub.needed || sub.chosen => format!("{}/{}", self.name, sub.text),
            _ => self.name.clone(),
        }
    }

    /// `name@id`, which means this session and no other.
    pub fn full_name(&self) -> String {
        format!("{}@{}", self.name, self.id)
    }

    /// The current conversation and the earlier ones.
    pub fn conversations(&self) -> impl Iterator<Item = &Conversation> {
        let served = self.conversation.served().unwrap_or_default();
        self.conversation.get().into_iter().chain(served).chain(&self.previous_conversations)
    }

    /// Makes `next` the conversation, and keeps the one that it replaces.
    pub fn switch_conversation(&mut self, mut next: ConversationState, displaced: bool) {
        if let Some(next) = next.get_mut() {
            let known = self.conversations().find(|known| known.id == next.id);
            if next.transcript.is_none() {
                next.transcript = known.and_then(|known| known.transcript.clone());
            }
            next.displaced = false;
            self.previous_conversations.retain(|earlier| earlier.id != next.id);
        }
        self.previous_conversations.retain(|earlier| !next.serves(&earlier.id));
        for old in self.conversation.served().unwrap_or_default() {
            if !next.serves(&old.id) {
                self.previous_conversations.push(Conversation { displaced, ..old.clone() });
            }
        }
        if self.conversation.id() != next.id() {
            if let Some(old) = self.conversation.get() {
                self.previous_conversations.push(Conversation { displaced, ..old.clone() });
            }
            self.title = None;
        }
        // A fork that has had no prompt has its history only in the conversation that it came from.
        if let Some(origin) = next.get().and_then(|next| next.origin.as_ref())
            && !self.conversations().any(|known| known.id == origin.id)
        {
            self.previous_conversations.push(Conversation::new(&origin.id));
        }
        self.conversation = next;
    }
}
