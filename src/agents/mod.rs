//! The agents that okaeri can keep: each is a description, and an adapter for what needs code.

mod adapter;
mod claude;
mod codex;
pub mod command_line;
mod conversation_files;
mod copilot;
mod description;
mod files;
mod gemini;
pub mod jsonl;
mod opencode;
mod probe;
mod recognition;

use std::sync::LazyLock;

pub use adapter::{Agent, Interrupted, Registered, Said, Speaker, StoredConversation};
use anyhow::{Context, Result};
pub use conversation_files::Files;
pub use description::{Description, OpenMode, ResumeMenu, fill};
pub use probe::Probe;
pub use recognition::Recognition;

/// Claude Code is last, since it is the only one that is known by more than its command line.
static ALL: LazyLock<Vec<Box<dyn Agent>>> = LazyLock::new(|| {
    vec![
        Box::new(codex::Codex(Description::shipped(include_str!("codex/codex.toml")))),
        Box::new(copilot::Copilot(Description::shipped(include_str!("copilot/copilot.toml")))),
        Box::new(gemini::Gemini(Description::shipped(include_str!("gemini/gemini.toml")))),
        Box::new(opencode::OpenCode(Description::shipped(include_str!("opencode/opencode.toml")))),
        Box::new(claude::Claude(Description::shipped(include_str!("claude/claude.toml")))),
    ]
});

pub fn all() -> Vec<&'static dyn Agent> {
    ALL.iter().map(|agent| &**agent).collect()
}

pub fn named(name: &str) -> Result<&'static dyn Agent> {
    let found = ALL.iter().find(|agent| agent.description().name == name).map(|agent| &**agent);
    found.with_context(|| format!("unknown agent {name}; okaeri knows {}", names().join(", ")))
}

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|agent| &*agent.description().name).collect()
}
