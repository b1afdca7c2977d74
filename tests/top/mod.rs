//! `okaeri top` and `okaeri attach` with no name, in real tmux, by keys and screen.

mod actions;
mod attaching;
mod list;
pub mod screen;
mod terminal;
