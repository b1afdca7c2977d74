//! The vault, end to end: the real binary, real tmux and the stand-in agent.

mod copies;
mod cost;
mod expiry;
mod forms;
mod limits;
mod on_purpose;
mod repairs;
mod scenes;
mod sweep;
