//! Recovering from crashes and damage, end to end: the real binary, real tmux and the stand-in agent.

mod copies;
mod going_back;
mod identity;
mod links;
mod menus;
mod repairs;
mod revival;
mod sweep;
mod vault;
