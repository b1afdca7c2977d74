//! One session as a dashboard shows it.

use serde::Serialize;

use crate::format::{short_path, size};
use crate::model::{SessionId, State};
use crate::ui::view::{Group, SessionView};

#[derive(Clone, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub view: SessionView,
    /// Its state and activity in one word.
    pub status: String,
    pub tone: Tone,
    /// From `~`.
    pub directory: String,
    pub remarks: Vec<String>,
    /// The last answer, or its beginning.
    pub answer: Option<String>,
    pub offers: Vec<Offer>,
}

/// The colour that something is shown in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Busy,
    Warn,
    Bad,
    Quiet,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Wake,
    Restore,
    Restart,
    Park,
    Stop,
}

/// An action that suits a session's state. The operation may still refuse it.
#[derive(Clone, Serialize)]
pub struct Offer {
    pub action: Action,
    /// With one, the user is asked first.
    pub warning: Option<&'static str>,
}

impl Action {
    pub fn word(self) -> &'static str {
        match self {
            Self::Wake => "wake",
            Self::Restore => "restore",
            Self::Restart => "restart",
            Self::Park => "park",
            Self::Stop => "stop",
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        let all = [Self::Wake, Self::Restore, Self::Restart, Self::Park, Self::Stop];
        all.into_iter().find(|action| action.word() == word)
    }
}

impl Entry {
    pub fn new(mut view: SessionView, answer: Option<String>) -> Self {
        // In bytes it would differ at every scan, and each difference is sent to the phone.
        view.memory_bytes = view.memory_bytes.map(|bytes| bytes.next_multiple_of(1_000_000));
        // Those that stopped a launch are in its problem, and those of an ended agent are past.
        if !matches!(view.state, State::Running | State::Blocked) {
            view.differences.clear();
        }
        let (status, tone) = (view.state_word().into(), tone(&view));
        let directory = short_path(view.cwd.as_ref());
        let (remarks, offers) = (remarks(&view), offers(&view));
        Self { view, status, tone, directory, remarks, answer, offers }
    }

    pub fn id(&self) -> &SessionId {
        &self.view.id
    }

    pub fn offer(&self, action: Action) -> Option<&Offer> {
        self.offers.iter().find(|offer| offer.action == action)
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
    let mut remarks = Vec::new();
    if view.agent != "claude" {
        remarks.push(view.agent.to_string());
    }
    remarks.extend(view.memory_bytes.map(|bytes| size(bytes).replace(".0 MB", " MB")));
    if view.outdated {
        remarks.push("old version".into());
    }
    if !view.on_this_machine {
        remarks.push("on another machine".into());
    }
    remarks
}

fn offers(view: &SessionView) -> Vec<Offer> {
    let plain = |action| Offer { action, warning: None };
    let warned = |action, warning| Offer { action, warning: Some(warning) };
    let stop = warned(Action::Stop, "Its agent is ended. It can be restored for 30 days.");
    match view.state {
        _ if !view.on_this_machine => Vec::new(),
        State::Running | State::Blocked if view.mid_turn || view.group == Group::Working => vec![
            warned(Action::Restart, "The work that it is doing is cut off."),
            warned(Action::Stop, "Its work is cut off. It can be restored for 30 days."),
        ],
        State::Running | State::Blocked => vec![plain(Action::Restart), plain(Action::Park), stop],
        State::Waiting | State::Failed => vec![plain(Action::Restore), plain(Action::Park), stop],
        State::Parked => vec![plain(Action::Wake), stop],
        State::Closed => vec![plain(Action::Restore)],
    }
}
