//! How a session's agent was started.

use std::collections::{BTreeMap, BTreeSet};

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
    /// The harmless values of those that were set by hand, and of the agent's settings.
    pub env: Environment,
    /// The names of the agent's keys among its variables.
    pub credentials: Vec<String>,
    /// The variables that are not stored by value.
    #[serde(default)]
    pub variables: Variables,
    /// It was typed into a shell, so its pane gets a shell when it ends.
    pub from_shell: bool,
    /// The agent had overwritten its command line, so `args` is empty whatever it was given.
    #[serde(default)]
    pub args_unknown: bool,
    pub sandbox: Option<Sandbox>,
    /// The parents between its pane's shell and the agent, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launchers: Vec<Launcher>,
    pub umask: Option<u32>,
    /// Its niceness, if that was above its tmux server's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nice: Option<i32>,
    /// How much likelier than others it was to be ended for want of memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oom_adjustment: Option<i32>,
    /// How its user or groups differed from its tmux server's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// The limits on resources that it had and its tmux server had not, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<String>,
    /// The watcher has checked that it could come back by itself, and has said so if not.
    #[serde(default)]
    pub examined: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variables {
    pub stage: Stage,
    /// Where each comes from. One that has a hash and is not here is the session's own.
    pub sources: BTreeMap<String, Source>,
    /// A keyed hash of each value that must come back the same.
    pub hashes: BTreeMap<String, String>,
    /// The PATH of the user's shell, by which the session's own entries are told from the shell's.
    pub shell_path: Option<OsText>,
    /// Those that name its ssh-agent, which it keeps for as long as that answers.
    #[serde(skip_serializing_if = "Environment::is_empty")]
    pub ssh_agent: Environment,
    /// Those that its latest launch went without. That was said then, and is not said again.
    pub left_out: BTreeSet<String>,
}

/// How much is known of a session's variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Only the agent's settings and the names of its keys: its process has not been read.
    #[default]
    Partial,
    /// Every variable, by value or by hash.
    Recorded,
    /// From formats 1 and 2: all but the agent's settings have been compared with the shell's.
    Traced,
    /// All have been compared with those of the user's shell.
    Sourced,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The shell of any new pane.
    Shell,
    /// The shell, but only in the session's directory.
    Directory,
    /// The shell from which tmux is started, and not that of a pane.
    Login,
    /// The shell sets it, and the session did not have it.
    Unset,
    /// It was the session's own on another machine, and was not imported.
    NotImported,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launcher {
    pub name: String,
    pub replay: Replay,
    /// The variables that the agent had, and that this process did not have with the same value.
    pub sets: Vec<String>,
    /// It had started other programs than the agent.
    #[serde(default)]
    pub has_helpers: bool,
    /// The session's latest launch went without it. That was said then, and is not said again.
    #[serde(default)]
    pub left_out: bool,
}

/// Whether a launcher can be run again. In `words`, a NUL and a name stand for a variable's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replay {
    Never,
    /// Its command line ends in the agent's. These are its words, the agent's own name included.
    Always {
        words: Vec<OsText>,
    },
    /// Only if the config lists it. It takes `words` for itself, and passes `args` to the agent.
    IfListed {
        words: Vec<OsText>,
        args: Vec<OsText>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sandbox {
    /// From format 1: the words that start the agent inside it, the agent's own name included.
    Wrapper(Vec<OsText>),
    /// It comes back only if one of its launchers is run again.
    #[serde(alias = "unknown")]
    Confined,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    OtherUser(u32),
    /// It had given up these groups.
    WithoutGroups(Vec<u32>),
    /// It had taken on these groups.
    WithGroups(Vec<u32>),
}

/// What an agent's process was working with, whether by its flags or by a command typed into it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The model that it was told to use.
    pub model: Option<String>,
    /// The time of the `/model` that chose it. Only the settings of that moment gave its full name.
    pub model_chosen_at: Option<Timestamp>,
    /// The model that it took when it was told none. The default may have changed since.
    pub default_model: Option<String>,
    /// The directories that were added to its own by a command.
    pub directories: Vec<OsText>,
}

impl Choices {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Replay {
    /// Splits a word that ends in a variable's value into its start and that variable's name.
    pub fn variable_in(word: &OsText) -> Option<(&str, &str)> {
        word.to_str()?.split_once('\0')
    }
}

impl Launch {
    /// Takes from a reading of the live process what a partial record lacks.
    pub fn complete_from(&mut self, read: &Self) {
        let Self { command, args, directory, at, from_shell, args_unknown, variables, .. } =
            self.clone();
        *self = Self { command, args, directory, at, from_shell, args_unknown, ..read.clone() };
        // What the process has gone without may yet come back.
        for name in variables.left_out {
            let source = variables.sources.get(&name).map(|source| (name.clone(), *source));
            self.variables.sources.extend(source);
            self.variables.left_out.insert(name);
        }
    }
}
