//! The only code that runs tmux.

mod client;
mod configured_variables;
mod escape;
mod hold;
mod input;
mod layout;
mod links;
mod listing;
mod options;
mod pane;
mod panes;
mod server;
#[cfg(test)]
mod tests;
mod windows;

pub use client::{Error, Tmux, default_socket, locate, parse_variable, standard_socket};
pub use configured_variables::configured_variables;
pub use hold::Hold;
pub use layout::Layout;
pub use links::sort;
pub use listing::ScreenTexts;
pub use pane::{Link, Pane};
pub use panes::{NewSession, PaneCommand, Target};
