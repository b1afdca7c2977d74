use super::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Resumed,
    Running,
    New,
    Fresh,
    Blocked,
    Failed,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fresh | Self::Blocked | Self::Failed)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Resumed => "resumed",
            Self::Running => "running",
            Self::New => "new",
            Self::Fresh => "fresh",
            Self::Blocked => "blocked",
            Self::Failed => "failed",
        }
    }
}

/// How bringing one session back ended.
#[derive(Clone, Debug)]
pub struct LaunchResult {
    /// The record as it is afterwards.
    pub record: Record,
    pub outcome: Outcome,
    pub reason: Option<String>,
    /// What else was done: a repair, another name.
    pub notes: Vec<String>,
    pub last_words: Vec<String>,
    /// A shell command that takes the user further.
    pub command: Option<String>,
    pub cut_off_mid_turn: bool,
}

impl LaunchResult {
    pub fn new(record: Record, outcome: Outcome) -> Self {
        Self {
            record,
            outcome,
            reason: None,
            notes: Vec::new(),
            last_words: Vec::new(),
            command: None,
            cut_off_mid_turn: false,
        }
    }

    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// The reason, the agent's last words and the notes, as one line.
    pub fn explanation(&self) -> String {
        let words = (!self.last_words.is_empty()).then(|| self.last_words.join(" "));
        let parts: Vec<&str> =
            (self.reason.iter().chain(&words).chain(&self.notes)).map(String::as_str).collect();
        parts.join("; ")
    }
}
