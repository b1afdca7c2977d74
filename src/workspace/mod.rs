//! The tmux session around the agents: keeping it on record, and building it again.

mod build;
mod command;
mod contents;
mod describe;
pub mod exec_pipe;
mod foreground;
mod kept_panes;
mod links;
mod listed;
pub mod resurrect;
pub mod scrollback;
mod tmux_server;
mod track;

pub use build::{Builder, layout_note};
pub use command::line as command_line;
pub use contents::DEAD_COMMAND;
pub use foreground::idle_shell;
pub use kept_panes::{
    close_empty_pane, hold_panes, keep_pane, keep_parked_pane, let_go, wanted_dead_pane,
};
pub use tmux_server::{Placeholder, start_server};
pub use track::{track, went_down};
