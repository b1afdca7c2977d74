//! The agents that okaeri can keep: each is a description, and an adapter for what needs code.

mod adapter;
mod claude;
mod codex;
pub mod command_line;
mod conversation_files;
mod copilot;
mod described;
mod description;
mod description_file;
mod description_rules;
mod files;
mod gemini;
pub mod jsonl;
mod opencode;
mod pattern;
mod probe;
mod recognition;
mod registry;
pub mod screen_text;
mod tie;
pub mod trial;

use std::path::PathBuf;
use std::sync::LazyLock;

pub use adapter::{Agent, Interrupted, Registered, Said, ServerExit, Speaker, StoredConversation};
use anyhow::{Result, bail};
pub use conversation_files::{Files, Form, Members, Side};
pub use description::{Description, OpenMode, ResumeMenu, fill};
use itertools::Itertools;
use parking_lot::RwLock;
pub use probe::Probe;
pub use recognition::Recognition;
pub use registry::Entry;
use registry::Registry;
pub use tie::Tie;

/// An agent may be in use when the descriptions change, so an old registry is never freed.
static REGISTRY: LazyLock<RwLock<&'static Registry>> = LazyLock::new(|| {
    let user_files = registry::read_user_files(&user_directory());
    RwLock::new(Box::leak(Box::new(Registry::new(user_files))))
});

fn current() -> &'static Registry {
    *REGISTRY.read()
}

/// The directory of the user's own descriptions.
pub fn user_directory() -> PathBuf {
    crate::config::path().with_file_name("agents")
}

/// Reads the user's descriptions again.
pub fn reload() {
    let user_files = registry::read_user_files(&user_directory());
    if user_files != current().user_files {
        let registry = Box::leak(Box::new(Registry::new(user_files)));
        *REGISTRY.write() = registry;
    }
}

/// The mistakes in the user's descriptions, each with its file, line and key.
pub fn problems() -> Vec<&'static str> {
    current().rejected.iter().map(|rejected| &*rejected.problem).collect()
}

/// Every agent, in the order in which they are asked to recognise a process.
pub fn all() -> Vec<&'static dyn Agent> {
    current().entries.iter().map(|entry| &*entry.agent).collect()
}

/// Every agent with its description's source, by name.
pub fn entries() -> Vec<&'static Entry> {
    current().entries.iter().sorted_by_key(|entry| &entry.agent.description().name).collect()
}

pub fn entry(name: &str) -> Result<&'static Entry> {
    let Registry { entries, rejected, .. } = current();
    if let Some(entry) = entries.iter().find(|entry| entry.agent.description().name == name) {
        return Ok(entry);
    }
    if let Some(rejected) = rejected.iter().find(|rejected| rejected.name == name) {
        bail!("the description of {name} has a mistake: {}", rejected.problem);
    }
    bail!("unknown agent {name}; okaeri knows {}", names().join(", "))
}

pub fn named(name: &str) -> Result<&'static dyn Agent> {
    Ok(&*entry(name)?.agent)
}

pub fn names() -> Vec<&'static str> {
    entries().into_iter().map(|entry| &*entry.agent.description().name).collect()
}
