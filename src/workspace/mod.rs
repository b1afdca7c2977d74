//! The tmux session around the agents: keeping it on record, and building it again.

mod build;
mod foreground;
pub mod resurrect;
pub mod scrollback;
mod track;

pub use build::{Builder, Destination};
pub use track::{track, went_down};
