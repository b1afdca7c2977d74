//! The only code that runs tmux.

mod client;
mod configured_variables;
mod escape;
mod input;
mod layout;
mod listing;
mod panes;
mod server;
#[cfg(test)]
mod tests;

pub use client::{Error, Tmux, default_socket, locate, parse_variable, standard_socket};
pub use configured_variables::configured_variables;
pub use layout::Position;
pub use listing::Pane;
pub use panes::{DeadPane, PaneCommand, Target};
