//! What is stored about one session. A new field must be an `Option` or have `#[serde(default)]`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::activity::{Activity, Draft};
use super::conversation::{Conversation, ConversationState};
use super::difference::Difference;
use super::ending::{Ending, Meaning};
use super::event::{Event, EventKind};
use super::ids::{AgentId, ConversationId, MachineId, ProcessId, SessionId, WorkspaceId};
use super::launch::{Choices, Launch, Replay, Sandbox};
use super::notice::Notice;
use super::os_text::OsText;
use super::outside::{Outside, Terminal};
use super::problem::ProblemKind;
use super::run::{Arrival, Failure, Run, State};
use super::shell;
use super::wish::{Want, Wish};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    /// The tmux session's name, which several sessions may share.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subname: Option<Subname>,
    pub agent: AgentId,
    pub cwd: OsText,
    /// What is wanted. All else is what was seen.
    #[serde(flatten)]
    pub wish: Wish,
    /// Its latest process, alive or not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrival: Option<Arrival>,
    /// When its state last changed.
    since: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    pub created: Timestamp,
    pub last_used: Timestamp,
    pub title: Option<String>,
    pub conversation: ConversationState,
    /// The conversations that it had before, oldest first.
    pub previous_conversations: Vec<Conversation>,
    /// The permission mode that it was last seen in, in its agent's own words.
    pub mode: Option<String>,
    #[serde(default, skip_serializing_if = "Choices::is_empty")]
    pub choices: Choices,
    /// How its latest launch left it other than it was.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    pub mid_turn: bool,
    /// What its agent was last seen doing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    /// What was last seen in its prompt, unsent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft: Option<Draft>,
    /// The prompts that okaeri has sent by itself after a launch, since the agent was last idle.
    #[serde(default)]
    pub continuations: u32,
    /// Whether it has ever had a link through which a phone can reach it.
    pub had_link: bool,
    /// Crashes in a row, each soon after a start.
    pub crashes: u32,
    /// Launches in a row at which tmux did not answer.
    pub tmux_failures: u32,
    /// Relaunches in a row that were meant to regain the link.
    pub relinks: u32,
    /// Keys of the work and the memory that have come with it from other machines. What is still
    /// the same over there may be replaced when it goes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub received: Vec<String>,
    /// What its agent has yet to be told about its move to this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_here: Option<String>,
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
    activity: Option<Activity>,
    draft: Option<Draft>,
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
            agent,
            cwd: launch.directory.clone(),
            since: now,
            created: now,
            last_used: now,
            launch,
            ..Self::default()
        }
    }

    /// Changes what is wanted or what was seen, and returns the line for the log.
    pub fn change(&mut self, now: Timestamp, change: impl FnOnce(&mut Self)) -> Event {
        let before = (self.state(), self.process().cloned(), self.failure.clone());
        change(self);
        if before != (self.state(), self.process().cloned(), self.failure.clone()) {
            self.since = now;
        }
        self.event(self.state().into(), self.reason().unwrap_or_default(), now)
    }

    pub fn set_wish(&mut self, wish: Wish, now: Timestamp) -> Event {
        self.change(now, |session| {
            if wish.want == Want::Closed {
                session.notices.clear();
            }
            session.wish = wish;
        })
    }

    /// Records a launch that did not come up, which ends the request for it.
    pub fn fail(&mut self, failure: Failure) -> Event {
        self.change(failure.at.now, |session| {
            session.wish = Wish::default();
            session.arrival.take_if(|arrival| *arrival == Arrival::Imported);
            session.failure = Some(failure);
        })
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

    pub fn state(&self) -> State {
        // In these cases an agent is on its way, or open elsewhere.
        let is_final = |failure: &Failure| {
            !failure.may_pass
                && !matches!(failure.problem.kind, ProblemKind::Blocked | ProblemKind::Stray)
        };
        let has_failed = self.wish.request.is_none() && self.failure.as_ref().is_some_and(is_final);
        match (self.live_run(), self.wish.want) {
            (Some(run), _) if run.blocked.is_some() => State::Blocked,
            (Some(_), _) => State::Running,
            (None, Want::Parked) => State::Parked,
            (None, Want::Closed) => State::Closed,
            (None, Want::Up) if has_failed => State::Failed,
            (None, Want::Up) => State::Waiting,
        }
    }

    /// Why it is not simply running, in words.
    pub fn reason(&self) -> Option<String> {
        if let Some(run) = self.live_run() {
            let requested = self.wish.request.as_ref();
            let pending = requested.map(|_| format!("it is to be {}", self.wish.verb().1));
            return run.blocked.clone().or(pending);
        }
        Some(match (&self.failure, self.arrival, self.ending()) {
            _ if self.wish.want != Want::Up || self.wish.request.is_some() => self.wish.why.clone(),
            (Some(failure), ..) if failure.last_words.is_empty() => failure.problem.to_string(),
            (Some(failure), ..) => format!("{}; {}", failure.problem, failure.last_words),
            (_, Some(Arrival::Imported), _) => {
                "it was imported, and a boot does not start it".into()
            }
            (_, Some(Arrival::Unrecorded), _) => Arrival::FLAGS_UNKNOWN.into(),
            (.., Some(ending)) => match ending.meaning() {
                Meaning::Meant(why) => why.into(),
                Meaning::MaybeMeant => "its pane was closed, perhaps by a shutdown".into(),
                Meaning::Crash if self.is_agent_server() => {
                    "it exited, though nobody asked it to".into()
                }
                Meaning::Crash => "it crashed".into(),
                Meaning::WentDown if ending.evidence.rebooted => "the machine went down".into(),
                Meaning::WentDown => "the system was shutting down".into(),
                Meaning::Unknown(what) => what,
            },
            (.., None) => "it has not been started yet".into(),
        })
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

    /// Whether it is an agent's server, whose sessions are started from a phone.
    pub fn is_agent_server(&self) -> bool {
        self.conversation.served().is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.state() == State::Closed
    }

    /// Where its latest process is or was, if not in tmux.
    pub fn outside(&self) -> Option<&Outside> {
        self.run.as_ref()?.outside.as_ref()
    }

    pub fn terminal_mut(&mut self) -> Option<&mut Terminal> {
        let Outside::Terminal(terminal) = self.run.as_mut()?.outside.as_mut()? else { return None };
        Some(terminal)
    }

    /// Whether it is parked only because its process outside tmux has ended.
    pub fn is_parked_from_outside(&self) -> bool {
        let was_asked_for = self.ending().is_some_and(|ending| ending.evidence.requested);
        self.state() == State::Parked && self.outside().is_some() && !was_asked_for
    }

    /// Whether it is one of those that come in any number, and so must take no live session's room.
    pub fn is_set_aside(&self) -> bool {
        self.is_closed() || self.is_parked_from_outside()
    }

    /// Fails if its agent runs where okaeri cannot type into it or attach to it.
    pub fn ensure_in_tmux(&self) -> Result<(), String> {
        let Some(outside) = self.outside().filter(|_| self.is_live()) else { return Ok(()) };
        let adopt = shell::okaeri("adopt", &self.label(), &[]);
        Err(format!(
            "it runs {}, where okaeri has no screen or keys; `{adopt}` moves it into tmux",
            outside.words()
        ))
    }

    pub fn failed_because(&self, kind: ProblemKind) -> bool {
        self.is_down() && self.failure.as_ref().is_some_and(|failure| failure.problem.kind == kind)
    }

    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.ending.is_none())
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.run.as_ref()?.ending.as_ref()
    }

    pub fn process(&self) -> Option<&ProcessId> {
        Some(&self.run.as_ref()?.process)
    }

    /// Whether it has stopped at a dialog that `okaeri trust` answers.
    pub fn waits_for_trust(&self) -> bool {
        let blocked = self.live_run().and_then(|run| run.blocked.as_ref());
        &*self.agent == "claude" && blocked.is_some_and(|why| why.ends_with("the trust dialog"))
    }

    /// Every list of words that it would be launched with.
    pub fn command_lines(&mut self) -> impl Iterator<Item = &mut Vec<OsText>> {
        let Launch { command, args, launchers, sandbox, .. } = &mut self.launch;
        let mut lines = vec![command, args];
        for launcher in launchers {
            match &mut launcher.replay {
                Replay::Always { words } => lines.push(words),
                Replay::IfListed { words, args } => lines.extend([words, args]),
                Replay::Never => {}
            }
        }
        if let Some(Sandbox::Wrapper(words)) = sandbox {
            lines.push(words);
        }
        lines.into_iter().chain(self.wish.request.iter_mut().flat_map(|request| &mut request.flags))
    }

    /// The notices that are shown.
    pub fn open_notices(&self) -> impl Iterator<Item = &Notice> {
        self.notices.iter().filter(|notice| !notice.dismissed)
    }

    pub fn turn_state(&self) -> TurnState {
        TurnState {
            last_used: self.last_used,
            mid_turn: self.mid_turn,
            activity: self.activity,
            draft: self.draft.clone(),
            title: self.title.clone(),
            used: self.run.as_ref().is_some_and(|run| run.used),
            screen_read: self.run.as_ref().map(|run| run.screen_read).unwrap_or_default(),
        }
    }

    pub fn set_turn_state(&mut self, state: TurnState) {
        let TurnState { last_used, mid_turn, title, used, screen_read, activity, draft } = state;
        (self.activity, self.draft) = (activity, draft);
        (self.last_used, self.mid_turn, self.title) = (last_used, mid_turn, title);
        if let Some(run) = self.run.as_mut() {
            (run.used, run.screen_read) = (used, screen_read);
        }
    }

    /// A copy that has no process, and no memory of one.
    pub fn without_run(&self) -> Self {
        let wish = Wish { request: None, ..self.wish.clone() };
        Self { run: None, failure: None, notices: Vec::new(), wish, ..self.clone() }
    }

    /// Points it at another conversation, as a person has asked.
    pub fn go_back_to(&mut self, id: &ConversationId) {
        if self.conversation.is(id) {
            return;
        }
        if self.conversation.is_unprompted() {
            self.conversation = ConversationState::NoneYet;
        }
        self.switch_conversation(ConversationState::Known(Conversation::new(id)), false);
        self.mid_turn = false;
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
            (next.displaced, next.left) = (false, None);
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
            if !displaced {
                self.notices.retain(|notice| notice.kind != ProblemKind::Fresh);
            }
        }
        // A fork that has had no prompt has its history only in the conversation that it came from.
        if let Some(origin) = next.get().and_then(|next| next.origin.as_ref())
            && !self.conversations().any(|known| known.id == origin.id)
        {
            let left = Some(origin.at);
            self.previous_conversations
                .push(Conversation { left, ..Conversation::new(&origin.id) });
        }
        self.conversation = next;
    }
}
