//! Something about a session that its owner has not dealt with yet.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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

    /// A notice whose `since` is set when it is first stored.
    pub fn new(kind: ProblemKind, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            kind,
            what: what.into(),
            detail: String::new(),
            fix: fix.into(),
            since: Timestamp::default(),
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

    /// The command to paste, for a session of that label.
    pub fn remedy(&self, label: &str) -> String {
        match self.fix.strip_suffix(" NAME") {
            Some(start) => format!("{start} {}", shell::last_argument(label)),
            None => self.fix.clone(),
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
