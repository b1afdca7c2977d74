//! What became of one session in an export or an import.

use crate::model::Session;

pub struct Transfer {
    pub session: Session,
    pub outcome: TransferOutcome,
    pub notes: Vec<String>,
    /// What needs attention.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum TransferOutcome {
    Exported,
    Moved,
    Imported,
    AlreadyHere,
}

impl TransferOutcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::Exported => "exported",
            Self::Moved => "moved",
            Self::Imported => "imported",
            Self::AlreadyHere => "already here",
        }
    }
}
