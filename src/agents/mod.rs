//! The agents that okaeri can keep. A new one is a module here and a line in [`ALL`].

mod claude;
mod codex;
pub mod command_line;
mod copilot;
mod files;
mod gemini;
pub mod jsonl;
mod opencode;
mod unregistered;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::{Process, Processes};
use crate::model::{Conversation, Ending, Environment, OsText, Record, Report};

/// Claude Code is last, since it is the only one that is known by more than its command line.
pub static ALL: &[&dyn Agent] =
    &[&codex::Codex, &copilot::Copilot, &gemini::Gemini, &opencode::OpenCode, &claude::Claude];

pub fn named(name: &str) -> Result<&'static dyn Agent> {
    let found = ALL.iter().copied().find(|agent| agent.profile().name == name);
    found.with_context(|| format!("unknown agent {name}; okaeri knows {}", names().join(", ")))
}

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|agent| agent.profile().name).collect()
}

pub trait Agent: Sync {
    fn profile(&self) -> &'static Profile;

    /// Whether `process` is this agent. Asked of each process in a pane, outermost first.
    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p>;

    /// What a live agent says of itself. Asked often, so it should cost a few file reads.
    fn report(&self, probe: &Probe) -> Report;

    /// What the record's process, now dead, left behind.
    fn ending(&self, record: &Record) -> Ending;

    /// The arguments worth recording: all but a first prompt and what picks a conversation.
    fn replayable(&self, args: &[OsText]) -> Vec<OsText>;

    /// The conversation that these arguments open, if they name one.
    fn requested_conversation(&self, args: &[OsText]) -> Option<String>;

    /// The arguments for `okaeri start`, given the user's.
    fn start_arguments(&self, name: &str, args: Vec<OsText>) -> Vec<OsText>;

    /// The arguments that bring a record back.
    fn arguments(&self, record: &Record, opening: Opening) -> Vec<OsText>;

    /// Where a conversation's files are, or belong if they are gone. Nothing if it is not files.
    fn files(&self, record: &Record, conversation: &Conversation) -> Option<Files>;

    /// Whether a line of a transcript is part of the conversation, as opposed to metadata.
    fn is_turn(&self, line: &[u8]) -> bool;

    /// The directory that holds the agent's conversations and settings.
    fn home(&self, env: &Environment) -> PathBuf;

    /// The directories and files that change when an agent starts or has something new to report.
    fn watched_paths(&self, env: &Environment) -> Vec<PathBuf>;

    /// More of them, that change when this live session has something new to report.
    fn watched_paths_of(&self, _record: &Record) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether [`Profile::login_check`] applies, as it does not with a provider of the user's own.
    fn needs_login(&self, _record: &Record) -> bool {
        true
    }

    /// Whether the prompt of an [`Opening::Resume`] is sent.
    fn takes_prompt_on_resume(&self) -> bool {
        true
    }

    /// A second look, just before a restore, at a record that says it never had a prompt.
    fn was_prompted_since(&self, _record: &Record) -> bool {
        false
    }

    /// The processes, live and dead, in the agent's own list of them.
    fn registered(&self, _env: &Environment) -> Vec<Registered> {
        Vec::new()
    }

    /// After how many days the agent deletes a file that has not been modified.
    fn retention_days(&self, _env: &Environment) -> Option<u64> {
        None
    }

    /// Whether a start in the record's directory will ask if that is trusted.
    fn will_ask_for_trust(&self, _record: &Record) -> bool {
        false
    }

    /// The files that the record's arguments name and that must exist.
    fn required_files(&self, _record: &Record) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Mends what the agent itself cannot resume from. No agent has the conversation open.
    fn prepare_resume(&self, _record: &Record, _conversation: &Conversation) -> io::Result<()> {
        Ok(())
    }

    /// Variables that a rehearsal needs, such as a home made in the empty directory `scratch`.
    fn rehearsal_environment(&self, _record: &Record, _scratch: &Path) -> io::Result<Environment> {
        Ok(Environment::new())
    }

    /// The arguments with which the agent does a chore itself, where files will not do.
    fn errand(&self, _errand: Errand) -> Option<Vec<OsText>> {
        None
    }

    /// Where a transcript from another machine belongs, relative to [`Agent::home`], given where
    /// it was there. `record` is the imported one, with its new directory.
    fn import_path(&self, _record: &Record, was: &Path) -> PathBuf {
        was.to_owned()
    }
}

/// The facts about an agent that need no code. Variable names may start or end in `*`.
pub struct Profile {
    /// In records, the config and `--agent`; also the default program.
    pub name: &'static str,
    /// Typical resident memory, by which starts are paced.
    pub memory_mb: u64,
    /// Variables that are recorded and replayed. None may hold a secret.
    pub settings: &'static [&'static str],
    /// Variables of which only the names are recorded.
    pub credentials: &'static [&'static str],
    /// Variables that the agent sets for its children, and that a new agent must not inherit.
    pub markers: &'static [&'static str],
    /// The marker that holds the conversation id, by which a command knows who ran it.
    pub conversation_marker: Option<&'static str>,
    /// Text on the screen of a start that needs a person, and what to call that dialog.
    pub dialogs: &'static [(&'static str, &'static str)],
    pub resume_menu: Option<ResumeMenu>,
    /// What a resume prints when it cannot find the conversation.
    pub missing_conversation: &'static [&'static str],
    /// Arguments with which the program exits 0 only if it is logged in.
    pub login_check: Option<&'static [&'static str]>,
    /// What to do when it is not.
    pub login_remedy: &'static str,
    /// Whether [`Agent::ending`] can tell a crash. If not, the fatal signal has to.
    pub leaves_crash_trace: bool,
}

/// The one menu that okaeri answers: it grants nothing.
pub struct ResumeMenu {
    pub full: &'static str,
    pub summary: &'static str,
    /// What marks the chosen line.
    pub cursor: &'static str,
}

pub enum Recognition<'p> {
    No,
    /// This agent, but not a session to keep. What runs below it is not looked at.
    NotInteractive,
    /// The command line of the recognised process is the one to replay. This is the process that
    /// holds the conversation: the same one, or a child of it.
    Interactive(&'p Process),
}

pub struct Probe<'a> {
    pub process: &'a Process,

    /// At least the variables in [`Profile::settings`], and HOME.
    pub env: &'a Environment,
    /// The record of this process, or the one that it has just been launched for.
    pub record: Option<&'a Record>,
    /// The pane's title.
    pub title: &'a dyn Fn() -> Option<String>,
    /// The pane's text. This runs tmux, so it is for when nothing else tells.
    pub screen: &'a dyn Fn() -> Option<String>,
}

/// Each is run in the record's directory.
#[derive(Clone, Copy, Debug)]
pub enum Errand<'a> {
    /// Print a conversation, for `okaeri export`.
    Dump { id: &'a str },
    /// Take in what `Dump` printed.
    Load { file: &'a Path },
    /// Delete the fork that a rehearsal made.
    Discard { id: &'a str },
}

#[derive(Clone, Copy, Debug)]
pub enum Opening<'a> {
    /// A new conversation, launched so that it can be identified.
    Fresh,
    Resume {
        conversation: &'a Conversation,
        /// Sent as soon as it is open.
        prompt: Option<&'a str>,
    },
    /// A fork of the conversation that cannot be reached from elsewhere and sends nothing.
    Rehearsal(&'a Conversation),
}

impl<'a> Opening<'a> {
    fn conversation(self) -> Option<&'a Conversation> {
        match self {
            Self::Fresh => None,
            Self::Resume { conversation, .. } | Self::Rehearsal(conversation) => Some(conversation),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Files {
    /// JSON lines, only ever appended to.
    pub transcript: PathBuf,
    /// Directories that belong to the conversation, each with a plain name for its copy.
    pub side: Vec<(&'static str, PathBuf)>,
}

#[derive(Clone, Debug, Default)]
pub struct Registered {
    pub pid: u32,
    pub start: u64,
    pub alive: bool,
    /// The tmux session that it started in, if it was interactive and in one.
    pub session_name: Option<String>,
    /// The most cautious arguments, for when the real ones were never seen.
    pub cautious_args: Vec<OsText>,
    pub report: Report,
}

/// The directory that `variable` names, or else `default` in HOME.
fn directory(env: &Environment, variable: &str, default: &str) -> PathBuf {
    match env.get(variable).filter(|value| !value.is_empty()) {
        Some(set) => set.path().to_owned(),
        None => env.get("HOME").map_or(Path::new("/"), OsText::path).join(default),
    }
}
