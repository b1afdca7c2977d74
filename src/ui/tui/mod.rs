//! `okaeri top`: the live list of sessions in a terminal.

mod draw;
pub mod event_loop;
mod keys;
mod screen;
mod session_list;
mod state;
mod text;
