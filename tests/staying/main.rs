//! Losing nothing and staying up, end to end: the real binary, real tmux and the stand-in agent.

mod copies;
mod going_back;
mod identity;
mod links;
mod menus;
mod repairs;
mod revival;
#[allow(dead_code, reason = "its own suite uses the rest")]
#[path = "../keeping/scenes.rs"]
mod scenes;
mod sweep;
mod vault;
