//! The real Codex, Copilot CLI, Gemini CLI and OpenCode in a [`Sandbox`].
//!
//! ```no_run
//! use okaeri_lab::other_agents::CODEX;
//!
//! let sandbox = okaeri_lab::Sandbox::new();
//! let codex = CODEX.install(&sandbox);
//! let pane = codex.start("app", &["--no-daemon"]);
//! assert_eq!(codex.ask(&pane, "apple"), ["apple"]);
//! ```

mod builds;
mod commands;
mod installed;
mod mock_api;
mod settings;

pub use builds::{Build, CODEX, COPILOT, GEMINI, OPENCODE};
pub use commands::Shell;
pub use installed::Installed;
pub use mock_api::{MARK, Turn, answer_to};
