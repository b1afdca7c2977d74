//! The real okaeri against real tmux, a module for each area. `.config/nextest.toml` says which
//! tests `scripts/test` runs.

mod backup;
mod commands;
mod described_agents;
mod endings;
mod formats;
mod hosts;
mod imports;
mod moving;
mod outside;
mod real_claude;
mod real_other_agents;
mod recovery;
mod restore;
mod same_session;
mod top;
mod transfer;
mod unfinished_work;
mod upgrade;
mod vault;
mod watcher;
mod web;
mod workspace;
