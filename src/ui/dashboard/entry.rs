//! One session as a dashboard shows it.

use serde::{Deserialize, Serialize};

use super::markdown;
use crate::format::{short_path, size};
use crate::model::State;
use crate::ui::view::{Group, SessionView};

#[derive(Clone, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub view: SessionView,
    /// Its state and activity in one word.
    pub status: &'static str,
    pub tone: Tone,
    /// From `~`.
    pub directory: String,
    pub remarks: Vec<String>,
    /// The last answer. The page gets its beginning with every list.
    #[serde(serialize_with = "markdown::serialize_beginning")]
    pub answer: Option<String>,
    /// The actions that suit its state. An operation may still refuse.
    pub offers: Vec<Action>,
}

/// The colour that something is shown in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Busy,
    Warn,
    Bad,
    Quiet,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Wake,
    Restore,
    Trust,
    Continue,
    /// Go back to the conversation that could not be resumed.
    Return,
    Dismiss,
    /// Move it into tmux.
    Adopt,
    Restart,
    Park,
    Stop,
}

impl Action {
    /// The verb, and what is shown while it is under way.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Wake => ("wake", "waking"),
            Self::Restore => ("restore", "restoring"),
            Self::Trust => ("trust", "trusting the folder of"),
            Self::Continue => ("continue", "continuing"),
            Self::Return => ("go back in", "going back in"),
            Self::Dismiss => ("dismiss", "dismissing the notices of"),
            Self::Adopt => ("adopt", "adopting"),
            Self::Restart => ("restart", "restarting"),
            Self::Park => ("park", "parking"),
            Self::Stop => ("stop", "stopping"),
        }
    }

    pub fn word(self) -> &'static str {
        self.words().0
    }
}

impl Entry {
    pub fn new(mut view: SessionView, answer: Option<String>) -> Self {
        // In bytes it would differ at every scan, and each difference is sent to the phone.
        view.memory_bytes = view.memory_bytes.map(|bytes| bytes.next_multiple_of(1_000_000));
        let (status, tone) = (view.state_word(), tone(&view));
        let directory = short_path(view.cwd.as_ref());
        let (remarks, offers) = (remarks(&view), offers(&view));
        Self { view, status, tone, directory, remarks, answer, offers }
    }

    pub fn offers(&self, action: Action) -> bool {
        self.offers.contains(&action)
    }
}

fn tone(view: &SessionView) -> Tone {
    match (view.state, view.group) {
        (State::Failed, _) => Tone::Bad,
        (State::Closed, _) | (_, Group::Parked) => Tone::Quiet,
        (_, Group::NeedsYou) => Tone::Warn,
        (_, Group::Working) => Tone::Busy,
        (_, Group::Idle) => Tone::Good,
    }
}

fn remarks(view: &SessionView) -> Vec<String> {
    let is_elsewhere = !view.stale && !view.on_this_machine && view.host.is_none();
    let remarks = [
        (view.agent != "claude").then(|| view.agent.to_string()),
        view.place().map(Into::into),
        view.memory_bytes.map(|bytes| size(bytes).replace(".0 MB", " MB")),
        view.outdated.then(|| "old version".into()),
        view.stale.then(|| "as last seen".into()),
        is_elsewhere.then(|| "on another machine".into()),
    ];
    remarks.into_iter().flatten().collect()
}

fn offers(view: &SessionView) -> Vec<Action> {
    use Action::{Adopt, Continue, Dismiss, Park, Restart, Restore, Return, Stop, Trust, Wake};
    let by_state: &[Action] = match view.state {
        _ if !view.is_current() => return Vec::new(),
        _ if view.restoring => &[Stop],
        _ if view.place().is_some() => &[Adopt, Stop],
        State::Running | State::Blocked if view.mid_turn || view.group == Group::Working => {
            &[Restart, Stop]
        }
        State::Running | State::Blocked => &[Restart, Park, Stop],
        State::Waiting | State::Failed => &[Restore, Park, Stop],
        State::Parked => &[Wake, Stop],
        State::Closed => &[Restore],
    };
    let by_notice = [
        (Trust, view.waits_for_trust),
        (Continue, view.unfinished && view.state == State::Running && !view.outside_tmux),
        (Return, view.lost_conversation.is_some()),
        (Dismiss, view.problem.is_some()),
    ];
    let by_notice = by_notice.into_iter().filter_map(|(action, suits)| suits.then_some(action));
    by_notice.chain(by_state.iter().copied()).collect()
}
