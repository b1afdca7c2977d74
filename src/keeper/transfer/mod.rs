//! Moving sessions between machines.

mod export;
mod import;

use crate::model::Record;

/// What became of one session in an export or an import.
#[derive(Default)]
pub struct Transfer {
    pub record: Record,
    pub outcome: &'static str,
    pub notes: Vec<String>,
    /// What needs attention.
    pub problems: Vec<String>,
}
