//! Gemini CLI. Nothing that it holds open names its chat, but it logs each line typed under the id
//! that it started with.

mod arguments;
mod chat;
mod project;
mod report;
mod tie;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::unregistered::Program;
use super::{Agent, Files, Opening, Probe, Profile, Recognition, files};
use crate::host::{Process, Processes};
use crate::model::{Conversation, Ending, Environment, OsText, Record, Report, Trace};
use project::{Project, Said};

pub struct Gemini;

static PROFILE: Profile = Profile {
    name: "gemini",
    memory_mb: 400,
    settings: &[
        "GEMINI_CLI_HOME",
        "GEMINI_CLI_SYSTEM_*",
        "GEMINI_CLI_TRUST*",
        "GEMINI_MODEL",
        "GEMINI_RESTRICTED_MODE",
        "GEMINI_SANDBOX",
        "GEMINI_SANDBOX_IMAGE",
        "GEMINI_SYSTEM_MD",
        "SEATBELT_PROFILE",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_CLOUD_LOCATION",
        "GOOGLE_CLOUD_PROJECT*",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_GENAI_USE_*",
        "GOOGLE_VERTEX_BASE_URL",
    ],
    credentials: &[
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
        "GOOGLE_CLOUD_ACCESS_TOKEN",
        "GEMINI_CLI_CUSTOM_HEADERS",
    ],
    // With `SANDBOX` set it believes that it is inside its sandbox already.
    markers: &[
        "GEMINI_CLI",
        "GEMINI_CLI_IN_SHELL",
        NO_RELAUNCH,
        "GEMINI_CLI_WORKTREE_HANDLED",
        "SANDBOX",
    ],
    conversation_marker: None,
    dialogs: &[
        ("Do you trust the files in this folder?", "the trust dialog"),
        ("How would you like to authenticate", "the login dialog"),
        ("Enter Gemini API Key", "the request for an API key"),
        ("Waiting for auth", "the login dialog"),
    ],
    resume_menu: None,
    missing_conversation: &["Invalid session identifier", "No previous sessions found"],
    login_check: None,
    login_remedy: "gemini, then /auth",
    leaves_crash_trace: false,
};

/// Set for the child in which the launcher runs it with more memory.
const NO_RELAUNCH: &str = "GEMINI_CLI_NO_RELAUNCH";

const PROGRAM: Program = Program {
    name: "gemini",
    package: "/@google/gemini-cli/dist/index.js",
    is_interactive: arguments::is_interactive,
    runs_in_place: |process| {
        [NO_RELAUNCH, "SANDBOX"].iter().any(|name| process.env().contains_key(*name))
    },
};

fn home(env: &Environment) -> PathBuf {
    super::directory(env, "GEMINI_CLI_HOME", "").join(".gemini")
}

fn project(record: &Record) -> Project {
    Project::of(&home(&record.launch.env), record.cwd.path())
}

/// What was typed into the record's last process.
fn typed_into(record: &Record) -> Vec<project::Typed> {
    let started = record.run.as_ref().map_or(Timestamp::MAX, |run| run.started);
    let mut typed = project(record).typed_since(started);
    let launch_id = tie::launch_id(record, &typed).map(str::to_owned);
    typed.retain(|line| Some(&line.session_id) == launch_id.as_ref());
    typed
}

impl Agent for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        PROGRAM.recognise(process, processes)
    }

    fn report(&self, probe: &Probe) -> Report {
        report::of_live(probe)
    }

    fn ending(&self, record: &Record) -> Ending {
        let quit = typed_into(record).last().is_some_and(|line| line.said() == Said::Quit);
        Ending { trace: if quit { Trace::Quit } else { Trace::None }, report: None }
    }

    fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        arguments::replayable(args)
    }

    fn requested_conversation(&self, args: &[OsText]) -> Option<String> {
        arguments::resumed_id(args)
    }

    fn start_arguments(&self, _name: &str, args: Vec<OsText>) -> Vec<OsText> {
        arguments::with_new_id(args)
    }

    fn arguments(&self, record: &Record, opening: Opening) -> Vec<OsText> {
        let typed = project(record).typed_since(record.launch.at);
        let was_prompt = |word: &OsText| typed.iter().any(|line| *word == *line.message);
        arguments::for_opening(&record.launch.args, opening, was_prompt)
    }

    fn files(&self, record: &Record, conversation: &Conversation) -> Option<Files> {
        let transcript = project(record).locate(conversation);
        let side = vec![("sub-agents", transcript.with_file_name(&conversation.id))];
        Some(Files { transcript, side })
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        chat::is_turn(line)
    }

    fn home(&self, env: &Environment) -> PathBuf {
        home(env)
    }

    fn watched_paths(&self, env: &Environment) -> Vec<PathBuf> {
        // Every start locks the list of projects, which is in there.
        vec![home(env)]
    }

    fn watched_paths_of(&self, record: &Record) -> Vec<PathBuf> {
        let project = project(record);
        vec![project.chats(), project.directory]
    }

    /// It would send the prompt before it has loaded the earlier turns.
    fn takes_prompt_on_resume(&self) -> bool {
        false
    }

    fn was_prompted_since(&self, record: &Record) -> bool {
        let Some(conversation) = &record.conversation else {
            let started = record.run.as_ref().map_or(Timestamp::MAX, |run| run.started);
            return project(record)
                .typed_since(started)
                .iter()
                .any(|line| line.said() == Said::Prompt);
        };
        let typed = typed_into(record);
        let mut latest = typed.iter().rev().map(project::Typed::said);
        latest.find(|said| matches!(said, Said::Prompt | Said::Clear)) == Some(Said::Prompt)
            || chat::has_turns(&project(record).locate(conversation))
    }

    fn will_ask_for_trust(&self, record: &Record) -> bool {
        let env = &record.launch.env;
        let settings: Value = files::json(&home(env).join("settings.json")).unwrap_or_default();
        let list = env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(|path| path.path().to_owned());
        let list = list.unwrap_or_else(|| home(env).join("trustedFolders.json"));
        let decided: HashMap<PathBuf, String> = files::json(&list).unwrap_or_default();
        let covers = |(folder, rule): (&PathBuf, &String)| {
            let parent = folder.parent().filter(|_| rule == "TRUST_PARENT");
            record.cwd.path().starts_with(parent.unwrap_or(folder))
        };
        settings["security"]["folderTrust"]["enabled"] != false
            && !env.contains_key("GEMINI_CLI_TRUST_WORKSPACE")
            && !arguments::skips_trust(&record.launch.args)
            && !decided.iter().any(covers)
    }

    fn prepare_resume(&self, record: &Record, conversation: &Conversation) -> io::Result<()> {
        chat::make_resumable(&project(record).locate(conversation), &conversation.id)
    }

    /// Any start deletes a project's old chats and writes into another, so a rehearsal opens a copy
    /// in a home of its own.
    fn rehearsal_environment(&self, record: &Record, scratch: &Path) -> io::Result<Environment> {
        let twin = scratch.join(".gemini");
        files::link_home(&home(&record.launch.env), &twin, &["tmp", "history", "projects.json"])?;
        if let Some(conversation) = &record.conversation {
            let chat = project(record).locate(conversation);
            let copy = Project::of(&twin, record.cwd.path()).chats().join(files::name(&chat));
            files::copy(&chat, &copy)?;
            chat::make_resumable(&copy, &conversation.id)?;
        }
        Ok([("GEMINI_CLI_HOME".into(), OsText::new(scratch))].into())
    }

    fn import_path(&self, record: &Record, was: &Path) -> PathBuf {
        let slug = project(record).directory;
        ["tmp", files::name(&slug), "chats", files::name(was)].iter().collect()
    }
}
