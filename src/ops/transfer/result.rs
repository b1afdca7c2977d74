//! What became of one session in an export or an import.

use crate::model::Session;

pub struct Transfer {
    pub session: Session,
    pub outcome: TransferOutcome,
    pub notes: Vec<String>,
    /// What needs attention.
    pub problems: Vec<String>,
}

impl Transfer {
    pub fn skipped(session: Session, problem: String) -> Self {
        let outcome = TransferOutcome::Skipped;
        Self { session, outcome, notes: Vec::new(), problems: vec![problem] }
    }

    pub fn is_skipped(&self) -> bool {
        self.outcome == TransferOutcome::Skipped
    }

    /// Whether it has arrived here, and waits for a restore.
    pub fn is_waiting(&self) -> bool {
        matches!(self.outcome, TransferOutcome::Imported | TransferOutcome::AlreadyHere)
            && self.session.is_down()
    }
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TransferOutcome {
    Exported,
    Moved,
    Imported,
    #[strum(serialize = "already here")]
    AlreadyHere,
    /// Nothing was done with it, for the reason in its problems.
    Skipped,
}
