//! Recovering from crashes and damage, end to end: the real binary, real tmux and the stand-in agent.

mod going_back;
mod identity;
mod links;
mod menus;
mod revival;
