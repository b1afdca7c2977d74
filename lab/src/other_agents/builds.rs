//! The agents under test, and what their screens show.

use std::path::Path;

use super::settings;
use crate::Sandbox;

/// An agent as npm has it. `lab/agents.txt` must list the same version.
#[derive(Clone, Copy)]
pub struct Build {
    pub name: &'static str,
    pub version: &'static str,
    /// The command that ends it on purpose.
    pub quit: &'static str,
    /// On the screen once it takes a prompt.
    pub(super) prompt: &'static str,
    /// On the screen during a turn.
    pub(super) busy: &'static str,
    /// On the screen when it asks whether it may run a command.
    pub(super) question: &'static str,
    pub(super) configure: fn(&Sandbox, url: &str, trusted: &Path),
}

pub const CODEX: Build = Build {
    name: "codex",
    version: "0.177.3",
    quit: "/quit",
    prompt: " · ~/git/",
    busy: "esc to interrupt",
    question: "Would you like to run",
    configure: settings::codex,
};

pub const COPILOT: Build = Build {
    name: "copilot",
    version: "1.0.102",
    quit: "/exit",
    prompt: "/ commands",
    busy: " Working",
    question: "Do you want to run this command?",
    configure: settings::copilot,
};

pub const GEMINI: Build = Build {
    name: "gemini",
    version: "0.72.0",
    quit: "/quit",
    prompt: "Type your message",
    busy: "esc to cancel",
    question: "Allow execution of",
    configure: settings::gemini,
};

pub const OPENCODE: Build = Build {
    name: "opencode",
    version: "1.19.5",
    quit: "/exit",
    prompt: "ctrl+p commands",
    busy: "esc interrupt",
    question: "Permission required",
    configure: settings::opencode,
};
