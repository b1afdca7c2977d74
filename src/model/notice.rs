//! Something about a session that its owner has not dealt with yet.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::ConversationId;
use super::problem::ProblemKind;
use super::shell;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: ProblemKind,
    /// In okaeri's own words, so that a notification may have it.
    pub what: String,
    /// Text from the conversation or the pane, which no notification has.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// A command to paste. A last word `NAME` stands for the session, whose name may change.
    pub fix: String,
    pub since: Timestamp,
    /// For lost work: what ended the agent.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cause: String,
    /// It tells of something that happened, and so lasts until the session is prompted. Any other
    /// notice lasts as long as its cause.
    #[serde(default)]
    pub is_past: bool,
    /// Kept while its cause lasts, so that it is not raised again.
    #[serde(default)]
    pub dismissed: bool,
}

impl Notice {
    pub const DISMISS: &str = "okaeri dismiss NAME";
    pub const CONTINUE: &str = "okaeri continue NAME";

    /// A notice about work that has ended with an agent. `name` is in the conversation's own words.
    pub fn lost(kind: ProblemKind, what: &str, name: String) -> Self {
        Self { detail: name, is_past: true, ..Self::new(kind, what, Self::CONTINUE) }
    }

    pub fn lost_turn(prompt: String) -> Self {
        Self::lost(ProblemKind::MidTurn, "it was cut off mid-turn", prompt)
    }

    pub fn lost_question(about: String) -> Self {
        Self::lost(ProblemKind::Question, "it was cut off while it waited for your answer", about)
    }

    /// Whether a prompt can take up what it tells of.
    pub fn is_unfinished_work(&self) -> bool {
        self.fix == Self::CONTINUE
    }

    /// Whether it is about work that was cut off, as opposed to a wait for a usage limit.
    pub fn is_cut_off_work(&self) -> bool {
        self.is_unfinished_work() && self.kind != ProblemKind::Limit
    }

    /// Whether it is still true after a prompt. A draft's notice has the only copy of its text.
    pub fn outlasts_prompts(&self) -> bool {
        !self.is_past || matches!(self.kind, ProblemKind::AtRisk | ProblemKind::Draft)
    }

    /// The conversation that its remedy goes back to.
    pub fn conversation_to_restore(&self) -> Option<ConversationId> {
        let words = shlex::split(&self.fix).filter(|_| self.kind == ProblemKind::Fresh)?;
        let id = words.into_iter().skip_while(|word| word != "--conversation").nth(1)?;
        Some(id.into())
    }

    /// A notice whose `since` is set when it is first stored.
    pub fn new(kind: ProblemKind, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            kind,
            what: what.into(),
            detail: String::new(),
            fix: fix.into(),
            since: Timestamp::default(),
            cause: String::new(),
            is_past: false,
            dismissed: false,
        }
    }

    /// A notice about something that has just happened.
    pub fn happened(self, now: Timestamp) -> Self {
        Self { since: now, is_past: true, ..self }
    }

    /// All that it says.
    pub fn text(&self) -> String {
        match self.detail.as_str() {
            "" => self.what.clone(),
            detail => format!("{}: {detail}", self.what),
        }
    }

    /// A command for the session of that label, in a form that outlasts a rename.
    pub fn for_any_name(command: &str, label: &str) -> String {
        let start = command.strip_suffix(&format!(" {}", shell::last_argument(label)));
        start.map_or(command.into(), |start| format!("{start} NAME"))
    }

    /// The command to paste, for a session of that label.
    pub fn remedy(&self, label: &str) -> String {
        let name = shell::last_argument(label);
        match (self.fix.strip_suffix(" NAME"), self.fix.strip_prefix("okaeri move NAME ")) {
            (_, Some(host)) => format!("okaeri move {name} {host}"),
            (Some(start), _) => format!("{start} {name}"),
            _ => self.fix.clone(),
        }
    }
}

/// Replaces the notices that last as long as their cause. One that goes on keeps its time, and
/// stays dismissed.
pub fn replace_standing(notices: &mut Vec<Notice>, standing: Vec<Notice>, now: Timestamp) {
    let before: Vec<_> = notices.extract_if(.., |notice| !notice.is_past).collect();
    for (index, mut notice) in standing.into_iter().enumerate() {
        let is_dated = notice.since != Timestamp::default();
        let is_same =
            |old: &&Notice| old.kind == notice.kind && (!is_dated || old.since == notice.since);
        match before.iter().find(is_same) {
            Some(old) => (notice.since, notice.dismissed) = (old.since, old.dismissed),
            None if is_dated => {}
            None => notice.since = now,
        }
        notices.insert(index, notice);
    }
}
