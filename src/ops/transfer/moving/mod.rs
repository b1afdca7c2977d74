//! Moves a session between two machines, of which either may be this one.
//!
//! The source parks it before anything is sent, and the target records it as closed. Only
//! `In::Start` lets the target run it. So the source takes it back only before that is sent, or on
//! the target's word that it does not run there. In any other case it stays parked, with a notice.

mod driver;
mod messages;
pub mod source;
pub mod target;

pub use driver::{MoveRequest, Moved, Report, run};
