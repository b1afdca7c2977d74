//! What following a tie has found.

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// It is in this conversation.
    One(String),
    /// It is in the conversation on record as far as can be told, and nothing confirms that.
    Unchanged,
    /// It has had no prompt.
    Empty,
    Doubt {
        why: String,
        remedy: String,
        candidates: Vec<String>,
    },
    /// What the description says should be there is not. Holds a sentence that says so.
    Absent(String),
}

impl Finding {
    pub fn doubt(why: impl Into<String>, remedy: &str, candidates: Vec<String>) -> Self {
        Self::Doubt { why: why.into(), remedy: remedy.into(), candidates }
    }
}
