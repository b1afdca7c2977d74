//! The facts about an agent that need no code, and the command lines that follow from them.

use std::ffi::OsStr;
use std::path::PathBuf;

use serde::Deserialize;

use super::command_line::{self, Argument, Grammar};
use crate::model::{AgentId, Conversation, Environment, OsText, is_valid_id};

/// A variable's name may have one `*` in it. In arguments, `{id}` and the like are filled in.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    /// In records, the config and `--agent`; also the default program.
    pub name: AgentId,
    /// Parts of the paths of its programs, which may be run under another name.
    pub program: Vec<String>,
    /// Typical resident memory, by which starts are paced.
    pub memory_mb: u64,
    /// Its directory: the first of these that starts with `~` or with a variable that is set.
    pub home: Vec<String>,
    /// The paths in its directory that change when it starts or has something new to report.
    pub watch: Vec<String>,

    pub options: Grammar,
    /// The options that are not replayed.
    pub drop: Vec<String>,
    /// The options and subcommands that make it no session to keep. `*` is any subcommand.
    pub ignore: Vec<String>,
    /// The options whose value is the conversation that it opens…
    pub opens: Vec<String>,
    /// …unless one of these is given too.
    pub opens_another: Vec<String>,
    /// Whether its conversation ids are UUIDs, so that any other word is a name or a search.
    pub uuids: bool,
    /// The arguments that open `{id}`. They follow the replayed ones, or have them at `{args}`.
    pub resume: Vec<String>,
    /// The arguments that send `{prompt}` after a resume. None if it cannot be relied on to.
    pub prompt: Vec<String>,
    /// The arguments that open a fork of `{id}` that cannot be reached from elsewhere…
    pub rehearse: Vec<String>,
    /// …and the options that are dropped for that.
    pub rehearse_without: Vec<String>,
    pub commands: Commands,

    /// It overwrites its command line, so its flags are known only if okaeri started it.
    pub hides_arguments: bool,
    /// Its permission modes, narrowest first.
    pub modes: Vec<String>,

    /// The starts of the names of its own variables, such as `CODEX_`.
    pub env_prefixes: Vec<String>,
    /// Its settings among the variables: a launch without one that the session had is refused.
    pub env: Vec<String>,
    /// Its keys and passwords, which are never stored. A launch without one is refused too.
    pub credentials: Vec<String>,
    /// Variables that it sets for its children, and that a new agent must not inherit.
    pub markers: Vec<String>,
    /// The marker that holds the conversation id, by which a command knows who ran it.
    pub conversation_marker: Option<String>,

    /// Text on the screen when it takes prompts.
    pub ready: Vec<String>,
    /// Text on the screen of a start that needs a person, and what to call that dialog.
    pub dialogs: Vec<(String, String)>,
    /// What a resume prints when it cannot find the conversation.
    pub missing: Vec<String>,
    /// Such a resume exits, and does not go on with an empty conversation.
    pub exits_if_missing: bool,
    pub resume_menu: Option<ResumeMenu>,
    /// What to do when it is not logged in.
    pub login_fix: String,
    /// Whether its files show that it crashed. If not, the fatal signal has to.
    pub leaves_crash_evidence: bool,
}

/// The arguments of its subcommands, each run in the session's directory.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commands {
    /// Exits 0 only if it is logged in.
    pub check_login: Option<Vec<String>>,
    /// Prints conversation `{id}`, for an agent whose conversations are not files.
    pub dump: Option<Vec<String>>,
    /// Takes in the `{file}` that `dump` printed.
    pub load: Option<Vec<String>>,
    /// Deletes conversation `{id}`, which a rehearsal made.
    pub delete: Option<Vec<String>>,
}

/// A menu that offers to resume from a summary. okaeri may answer it, since it grants nothing.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResumeMenu {
    pub full: String,
    pub summary: String,
    /// What marks the chosen line.
    pub cursor: String,
}

/// What a launch opens.
#[derive(Clone, Copy, Debug)]
pub enum OpenMode<'a> {
    /// A new conversation.
    Fresh,
    Resume {
        conversation: &'a Conversation,
        /// Sent as soon as it is open.
        prompt: Option<&'a str>,
    },
    /// A fork of the conversation that cannot be reached from elsewhere and sends nothing.
    Rehearsal(&'a Conversation),
}

impl<'a> OpenMode<'a> {
    pub fn conversation(self) -> Option<&'a Conversation> {
        match self {
            Self::Fresh => None,
            Self::Resume { conversation, .. } | Self::Rehearsal(conversation) => Some(conversation),
        }
    }
}

/// Puts `value` in the place of `placeholder` in each word.
pub fn fill(template: &[String], placeholder: &str, value: impl AsRef<OsStr>) -> Vec<OsText> {
    let value = value.as_ref().as_encoded_bytes();
    let fill_word = |word: &String| {
        let parts: Vec<_> = word.split(placeholder).map(str::as_bytes).collect();
        OsText::from_bytes(&parts.join(value))
    };
    template.iter().map(fill_word).collect()
}

impl Description {
    /// Parses a description that is part of the binary, and that the tests have parsed too.
    pub fn shipped(text: &str) -> Self {
        toml::from_str(text).expect("a shipped description is valid")
    }

    /// The directory that holds its conversations and settings.
    pub fn home(&self, env: &Environment) -> PathBuf {
        let expand = |path: &String| {
            let (first, rest) = path.split_once('/').unwrap_or((path, ""));
            let variable = if first == "~" { "HOME" } else { first.strip_prefix('$')? };
            let base = env.get(variable).filter(|value| !value.is_empty())?;
            Some(base.path().join(rest).components().collect())
        };
        self.home.iter().find_map(expand).unwrap_or_else(|| "/".into())
    }

    /// The name of the dialog on a screen, if there is one.
    pub fn dialog_in(&self, screen: &str) -> Option<&str> {
        let (_, name) = self.dialogs.iter().find(|(text, _)| screen.contains(text))?;
        Some(name)
    }

    pub fn is_interactive(&self, args: &[OsText]) -> bool {
        let is_ignored =
            |word: &OsText| self.ignore.iter().any(|name| name == "*" || word == &**name);
        !self.options.has(args, &self.ignore)
            && !self.options.positionals(args).first().is_some_and(is_ignored)
    }

    /// The arguments worth recording: all but a first prompt and what picks a conversation.
    pub fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        self.options.options_except(args, &self.drop)
    }

    /// The conversation that one of the options in [`Description::opens`] names.
    pub fn conversation_in(&self, args: &[OsText]) -> Option<String> {
        let id = self.options.value(args, &self.opens)?;
        let is_id = if self.uuids { command_line::is_uuid(&id) } else { is_valid_id(&id) };
        (is_id && !self.options.has(args, &self.opens_another)).then_some(id)
    }

    /// Adds what opens the conversation to the replayed arguments.
    pub fn open(&self, mut replayed: Vec<Argument>, mode: OpenMode) -> Vec<OsText> {
        let mut words = match mode {
            OpenMode::Fresh => Vec::new(),
            OpenMode::Resume { conversation, .. } => fill(&self.resume, "{id}", &conversation.id),
            OpenMode::Rehearsal(conversation) => {
                replayed.retain(|argument| !argument.is(&self.rehearse_without));
                fill(&self.rehearse, "{id}", &conversation.id)
            }
        };
        let place = words.iter().position(|word| word == "{args}").map_or(0..0, |at| at..at + 1);
        words.splice(place, command_line::words(replayed));
        if let OpenMode::Resume { prompt: Some(prompt), .. } = mode {
            words.extend(fill(&self.prompt, "{prompt}", prompt));
        }
        words
    }
}
