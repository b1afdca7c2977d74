//! How a session's agent was started.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::os_text::OsText;

pub type Environment = BTreeMap<String, OsText>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// The program as found on PATH; an interpreter is followed by its options and script.
    pub command: Vec<OsText>,
    /// The arguments to replay.
    pub args: Vec<OsText>,
    /// What relative paths in `args` refer to.
    pub directory: OsText,
    /// When these arguments were first given.
    pub at: Timestamp,
    /// Allow-listed variables only. One that is on the list and not here was unset.
    pub env: Environment,
    /// The names of the variables that held a secret.
    pub credentials: Vec<String>,
    /// It was typed into a shell, so its pane gets a shell when it ends.
    pub from_shell: bool,
    /// The agent had overwritten its command line, so `args` is empty whatever it was given.
    #[serde(default)]
    pub args_unknown: bool,
    pub sandbox: Option<Sandbox>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sandbox {
    /// The words that start the agent inside it, the agent's own name included.
    Wrapper(Vec<OsText>),
    /// Confined in a way that cannot be repeated.
    Unknown,
}
