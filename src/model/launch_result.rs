//! How bringing one session back ended.

use jiff::Timestamp;
use serde::Serialize;

use super::difference::Difference;
use super::event::{Event, EventKind};
use super::notice::Notice;
use super::problem::ProblemKind;
use super::session::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Resumed,
    Running,
    New,
    Fresh,
    Blocked,
    Failed,
}

#[derive(Clone, Debug)]
pub struct LaunchResult {
    /// The session as it is afterwards.
    pub session: Session,
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// What else was done: a repair, another name.
    pub notes: Vec<String>,
    /// The last lines that the agent printed.
    pub last_words: Vec<String>,
    /// A shell command that takes the user further.
    pub command: Option<String>,
    pub cut_off_mid_turn: bool,
    /// What had ended with its last process, and has not come back.
    pub lost: Vec<Notice>,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fresh | Self::Blocked | Self::Failed)
    }
}

impl LaunchResult {
    pub fn new(session: Session, outcome: Outcome) -> Self {
        Self {
            session,
            outcome,
            reason: None,
            notes: Vec::new(),
            last_words: Vec::new(),
            command: None,
            cut_off_mid_turn: false,
            lost: Vec::new(),
        }
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// The reason, the agent's last words and the notes, as one line.
    pub fn explanation(&self) -> String {
        let mut parts = Vec::from_iter(self.reason.clone());
        if !self.last_words.is_empty() {
            parts.push(self.last_words.join(" "));
        }
        parts.extend(self.remarks());
        parts.join("; ")
    }

    /// The differences of a session that has come up. Those that stopped one are in its reason.
    pub fn differences(&self) -> &[Difference] {
        match self.outcome {
            Outcome::Running | Outcome::Failed => &[],
            _ => &self.session.differences,
        }
    }

    /// The differences and the notes.
    pub fn remarks(&self) -> Vec<String> {
        let differences = self.differences().iter().map(|found| found.problem.what.clone());
        differences.chain(self.notes.iter().cloned()).collect()
    }

    /// What the owner of a session that has come up has to know about this launch.
    pub fn notices(&self, now: Timestamp) -> Vec<Notice> {
        let (mut notices, label) = (Vec::new(), self.session.label());
        if self.outcome == Outcome::Fresh {
            let reason = self.reason.as_deref().unwrap_or_default();
            let what = format!("it came back without its conversation: {reason}");
            let command = self.command.as_deref().unwrap_or(Notice::DISMISS);
            let fix = Notice::for_any_name(command, &label);
            let detail = self.last_words.join(" ");
            notices.push(Notice { detail, ..Notice::new(ProblemKind::Fresh, what, fix) });
        }
        notices.extend(self.differences().iter().map(|difference| difference.notice(&label)));
        notices.extend(self.lost.iter().cloned());
        notices.into_iter().map(|notice| notice.happened(now)).collect()
    }

    /// The line for the log. A session that was running already gets none.
    pub fn event(&self, now: Timestamp) -> Option<Event> {
        let what = match self.outcome {
            Outcome::Running => return None,
            Outcome::Resumed => EventKind::Resumed,
            Outcome::New => EventKind::New,
            Outcome::Fresh => EventKind::Fresh,
            Outcome::Blocked => EventKind::Blocked,
            Outcome::Failed => EventKind::Failed,
        };
        Some(self.session.event(what, self.explanation(), now))
    }
}
