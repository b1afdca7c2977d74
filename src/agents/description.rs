//! The facts about an agent that need no code, and the command lines that follow from them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use serde::Deserialize;

use super::command_line::{self, Argument, Grammar};
use super::pattern::PathPattern;
use super::tie::Tie;
use crate::model::{AgentId, Conversation, Environment, OsText, is_valid_id};
use crate::store::harmless::takes_a_secret;

/// A variable's name may have one `*` in it. In arguments, `{id}` and the like are filled in.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    /// In records, the config and `--agent`; also the default program.
    pub name: AgentId,
    /// The shipped agent whose keys and code it inherits.
    pub extends: Option<String>,
    /// What people call it.
    pub title: String,
    /// The versions that the tests have run.
    pub tested: Vec<String>,
    /// Other names of its programs, or with a `/`, parts of their paths.
    pub program: Vec<String>,
    /// Typical resident memory, by which starts are paced.
    pub memory_mb: u64,
    /// Its directory: the first of these whose `$VARIABLE`s are set and whose `$--option`s are given.
    pub home: Vec<String>,
    /// The paths in its directory that change when it starts or has something new to report.
    pub watch: Vec<String>,
    /// How a process names its conversation, for an agent with no code of its own.
    pub tie: Option<Tie>,
    /// A conversation's file or directory, for the same.
    pub store: Option<PathPattern>,
    /// An option that names the directory of the conversations, or the file of the only one.
    pub store_option: Option<String>,
    /// Text that is in that file once there has been a prompt.
    pub turn: Option<String>,
    /// How a conversation names its working directory, if the agent resumes it only there.
    pub cwd: Option<WorkingDirectory>,
    /// Where the messages are in a conversation.
    pub said: Option<Messages>,

    pub options: Grammar,
    /// The options that are not replayed.
    pub drop: Vec<String>,
    /// The options and subcommands that make it no session to keep. `*` is any subcommand.
    pub ignore: Vec<String>,
    /// The options that make it a session in spite of `*`.
    pub interactive: Vec<String>,
    /// The words that belong to no option are files, not a prompt, and so are replayed.
    pub keep_positionals: bool,
    /// The options whose value is the conversation that it opens…
    pub opens: Vec<String>,
    /// …unless one of these is given too.
    pub opens_another: Vec<String>,
    /// Whether its conversation ids are UUIDs, so that any other word is a name or a search.
    pub uuids: bool,
    /// The arguments that open `{id}`. They follow the replayed ones, or have them at `{args}`.
    pub resume: Vec<String>,
    /// The options that are replayed for a fresh start, but not for a resume.
    pub resume_without: Vec<String>,
    /// The arguments that give a new conversation the id `{id}`.
    pub new: Vec<String>,
    /// The arguments that open a fork of `{id}` that cannot be reached from elsewhere…
    pub rehearse: Vec<String>,
    /// …and the options that are dropped for that.
    pub rehearse_without: Vec<String>,
    pub commands: Commands,

    /// It overwrites its command line, so its flags are known only if okaeri started it.
    pub hides_arguments: bool,
    /// Its permission modes, narrowest first.
    pub modes: Vec<String>,
    /// How each of them is shown and asked for, for an agent with no code of its own.
    pub mode: BTreeMap<String, Mode>,
    /// The options that choose a mode.
    pub mode_options: Vec<String>,

    /// The starts of the names of its own variables, such as `CODEX_`.
    pub env_prefixes: Vec<String>,
    /// Its settings among the variables, whose values are compared at each launch.
    pub env: Vec<String>,
    /// Its keys and passwords, which are never stored. A launch without one is refused.
    pub credentials: Vec<String>,
    /// Variables that it sets for its children, and that a new agent must not inherit.
    pub markers: Vec<String>,
    /// The marker that holds the conversation id, by which a command knows who ran it.
    pub conversation_marker: Option<String>,

    /// Text on the screen when it takes prompts.
    pub ready: Vec<String>,
    /// Text in the last lines of the screen during a turn…
    pub busy: Vec<String>,
    /// …while it waits for a permission…
    pub asking: Vec<String>,
    /// …and before the first prompt.
    pub empty: Vec<String>,
    /// Text on the screen after a resume that has found the conversation.
    pub resumed: Vec<String>,
    /// Text on the screen of a start that needs a person, and what to call that dialog.
    pub dialogs: Vec<(String, String)>,
    /// What a resume prints when it cannot find the conversation.
    pub missing: Vec<String>,
    /// Such a resume exits, and does not go on with an empty conversation.
    pub exits_if_missing: bool,
    pub resume_menu: Option<ResumeMenu>,
    /// What to do when it is not logged in.
    pub login_fix: String,
    /// Whether its files show that it crashed.
    pub leaves_crash_evidence: bool,
    /// It never exits with 0 on SIGTERM. If it may, a clean exit needs keys before it to be a quit.
    pub exit_0_means_quit: bool,
    /// Text that it prints as it exits tidily.
    pub farewell: Vec<String>,
}

/// Where a stored conversation names its working directory.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkingDirectory {
    /// The JSON key that holds it.
    pub key: String,
    /// The file with that key, if the conversation is a directory.
    #[serde(rename = "in")]
    pub file: Option<PathPattern>,
    /// What the `*` folder in `store` is called, with `{path}` or the like for the directory.
    pub folder: Option<String>,
}

/// How to read the messages among a conversation's JSON records.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Messages {
    /// Text that is in a record of the user's…
    pub user: String,
    /// …and in one of the agent's.
    pub agent: String,
    /// The JSON pointer to a record's text, or to its list of parts.
    pub text: String,
    /// The file with the records, if the conversation is a directory.
    #[serde(rename = "in")]
    pub file: Option<PathPattern>,
    /// The JSON pointer to the records, if the file is one document and not a record to a line.
    pub list: Option<String>,
}

/// One of an agent's permission modes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    /// Texts that are all at the bottom of the screen. With none, it is the mode if no other is.
    #[serde(default)]
    pub shown: Vec<String>,
    /// The arguments that start it in this mode. Without them, the recorded flags decide.
    pub args: Option<Vec<String>>,
    /// Values of a mode's option that look the same on the screen, and so are replayed as given.
    #[serde(default)]
    pub alike: Vec<String>,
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
    Resume(&'a Conversation),
    /// A fork of the conversation that cannot be reached from elsewhere and sends nothing.
    Rehearsal(&'a Conversation),
}

impl<'a> OpenMode<'a> {
    pub fn conversation(self) -> Option<&'a Conversation> {
        match self {
            Self::Fresh => None,
            Self::Resume(conversation) | Self::Rehearsal(conversation) => Some(conversation),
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
    /// Stands in `home` for the root of the git repository that the agent runs in.
    pub const REPOSITORY: &str = "{repository}";

    /// Parses a description as it is written, with nothing inherited or filled in.
    #[cfg(test)]
    pub fn shipped(text: &str) -> Self {
        toml::from_str(text).expect("a shipped description is valid")
    }

    /// The directory that holds its conversations and settings. In `env`, the name of an option
    /// stands for its value.
    pub fn home(&self, env: &Environment) -> PathBuf {
        let expand = |path: &String| {
            let part = |part: &str| match part.strip_prefix('$') {
                _ if part == "~" => env.get("HOME").cloned(),
                Some(name) => env.get(name).filter(|value| !value.is_empty()).cloned(),
                None => Some(part.into()),
            };
            let mut expanded = PathBuf::from(if path.starts_with('/') { "/" } else { "" });
            for name in path.split('/') {
                expanded.push(part(name)?.path());
            }
            Some(expanded.components().collect())
        };
        self.home.iter().find_map(expand).unwrap_or_else(|| "/".into())
    }

    /// The variables and the options on which its directory depends.
    pub fn home_variables(&self) -> impl Iterator<Item = &str> {
        self.home.iter().flat_map(|path| path.split('/')).filter_map(|part| part.strip_prefix('$'))
    }

    /// Whether its conversations have ids. If not, it has one in each home.
    pub fn has_ids(&self) -> bool {
        self.resume.iter().any(|word| word.contains("{id}"))
    }

    /// The name of the dialog on a screen, if there is one.
    pub fn dialog_in(&self, screen: &str) -> Option<&str> {
        let (_, name) = self.dialogs.iter().find(|(text, _)| screen.contains(text))?;
        Some(name)
    }

    pub fn is_interactive(&self, args: &[OsText]) -> bool {
        // A program that overwrites its command line leaves empty words behind.
        if args.iter().all(|word| word.is_empty()) {
            return true;
        }
        let is_any = |name: &str| name == "*" && !self.options.has(args, &self.interactive);
        let is_ignored =
            |word: &OsText| self.ignore.iter().any(|name| is_any(name) || word == &**name);
        !self.options.has(args, &self.ignore)
            && !self.options.positionals(args).first().is_some_and(is_ignored)
    }

    /// The arguments worth recording: all but a first prompt and what picks a conversation.
    pub fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        let mut arguments = self.options.parse(args);
        // Without its key's flag, an agent would send another key to the same address.
        let is_dropped =
            |argument: &Argument| argument.is(&self.drop) && !takes_a_secret(&argument.option);
        arguments.retain(|argument| {
            !is_dropped(argument) && (self.keep_positionals || !argument.is_positional())
        });
        command_line::words(arguments)
    }

    /// The conversation that one of the options in [`Description::opens`] names.
    pub fn conversation_in(&self, args: &[OsText]) -> Option<String> {
        let id = self.options.value(args, &self.opens)?;
        let is_id = if self.uuids { command_line::is_uuid(&id) } else { is_valid_id(&id) };
        (is_id && !self.options.has(args, &self.opens_another)).then_some(id)
    }

    /// Adds what opens the conversation to the replayed arguments.
    pub fn open(&self, mut replayed: Vec<Argument>, mode: OpenMode) -> Vec<OsText> {
        let (conversation, template, left_out) = match mode {
            OpenMode::Fresh => return command_line::words(replayed),
            OpenMode::Resume(opened) => (opened, &self.resume, &self.resume_without),
            OpenMode::Rehearsal(opened) => (opened, &self.rehearse, &self.rehearse_without),
        };
        replayed.retain(|argument| !argument.is(left_out));
        let mut words = fill(template, "{id}", &conversation.id);
        let place = words.iter().position(|word| word == "{args}").map_or(0..0, |at| at..at + 1);
        words.splice(place, command_line::words(replayed));
        words
    }
}
