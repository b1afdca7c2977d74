//! Codex. By itself it holds a lock named after its thread; as a client of the shared daemon, which
//! is the default, it shows only the thread's name, in the pane's title.

mod arguments;
mod report;
mod rollout;
mod threads;

use std::fs;
use std::path::PathBuf;

use super::unregistered::Program;
use super::{Agent, Errand, Files, Opening, Probe, Profile, Recognition};
use crate::host::{Process, Processes};
use crate::model::{Conversation, Ending, Environment, OsText, Record, Report};

pub struct Codex;

static PROFILE: Profile = Profile {
    name: "codex",
    memory_mb: 250,
    settings: &[
        "CODEX_HOME",
        "CODEX_SQLITE_HOME",
        "CODEX_CA_CERTIFICATE",
        "CODEX_OSS_*",
        "OPENAI_BASE_URL",
    ],
    credentials: &["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"],
    markers: &[
        "CODEX_THREAD_ID",
        "CODEX_SESSION_ID",
        "CODEX_VERSION",
        "CODEX_MANAGED_*",
        "CODEX_SANDBOX*",
        "CODEX_TOOL_CALL_*",
        "CODEX_APPLY_PATCH_*",
    ],
    conversation_marker: Some("CODEX_THREAD_ID"),
    dialogs: &[
        ("Trust this folder?", "the trust dialog"),
        ("Sign in with ChatGPT", "the login dialog"),
        ("Working directory · resume", "the question which directory to use"),
        (
            "This conversation is open in another app",
            "the notice that the conversation is open elsewhere",
        ),
        ("Skip until next version", "the offer of an update"),
    ],
    resume_menu: None,
    missing_conversation: &["No saved session found"],
    login_check: Some(&["login", "status"]),
    login_remedy: "codex login",
    // Its lock stays behind after a hang-up as it does after SIGKILL.
    leaves_crash_trace: false,
};

const PROGRAM: Program = Program {
    name: "codex",
    package: "/@openai/codex/bin/",
    is_interactive: arguments::is_interactive,
    runs_in_place: |_| false,
};

fn home(env: &Environment) -> PathBuf {
    super::directory(env, "CODEX_HOME", ".codex")
}

fn config(record: &Record) -> toml::Table {
    let text = fs::read_to_string(home(&record.launch.env).join("config.toml"));
    text.unwrap_or_default().parse().unwrap_or_default()
}

fn transcript(record: &Record) -> Option<PathBuf> {
    Some(rollout::locate(&home(&record.launch.env), record.conversation.as_ref()?))
}

impl Agent for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        PROGRAM.recognise(process, processes)
    }

    fn report(&self, probe: &Probe) -> Report {
        report::of_live(probe)
    }

    fn ending(&self, _record: &Record) -> Ending {
        Ending::default()
    }

    fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        arguments::replayable(args)
    }

    fn requested_conversation(&self, args: &[OsText]) -> Option<String> {
        arguments::requested_conversation(args)
    }

    fn start_arguments(&self, _name: &str, args: Vec<OsText>) -> Vec<OsText> {
        arguments::without_daemon(args)
    }

    fn arguments(&self, record: &Record, opening: Opening) -> Vec<OsText> {
        let home = home(&record.launch.env);
        let conversation = opening.conversation().or(record.conversation.as_ref());
        let is_it = |id: &str| conversation.is_some_and(|known| known.id == id);
        let situation = arguments::Situation {
            settings: conversation
                .and_then(|known| rollout::settings(&rollout::locate(&home, known))),
            in_daemon: threads::of_daemon(&home).iter().any(|thread| is_it(&thread.id)),
            was_prompt: &|word| threads::prompts(&home).any(|prompt| *word == *prompt.text),
        };
        arguments::for_opening(record, opening, &situation)
    }

    fn files(&self, record: &Record, conversation: &Conversation) -> Option<Files> {
        Some(Files {
            transcript: rollout::locate(&home(&record.launch.env), conversation),
            side: Vec::new(),
        })
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        rollout::is_turn(line)
    }

    fn home(&self, env: &Environment) -> PathBuf {
        home(env)
    }

    fn watched_paths(&self, env: &Environment) -> Vec<PathBuf> {
        [threads::LOCKS, threads::PROMPTS, threads::NAMES].map(|name| home(env).join(name)).into()
    }

    fn watched_paths_of(&self, record: &Record) -> Vec<PathBuf> {
        let conversation = record.conversation.iter();
        conversation.filter_map(|known| Some(known.transcript.as_ref()?.path().into())).collect()
    }

    fn needs_login(&self, record: &Record) -> bool {
        let config = config(record);
        let provider = config.get("model_provider").and_then(|name| name.as_str());
        provider.is_none_or(|name| name == "openai")
            && record.launch.credentials.is_empty()
            && !arguments::may_choose_provider(&record.launch.args)
    }

    fn was_prompted_since(&self, record: &Record) -> bool {
        let home = home(&record.launch.env);
        match (record.conversation_id(), &record.run) {
            (Some(id), _) => {
                transcript(record).is_some_and(|path| path.exists())
                    || threads::prompts(&home).any(|prompt| prompt.session_id == id)
            }
            (None, Some(run)) => rollout::all(&home)
                .filter_map(|path| rollout::head(&path))
                .any(|head| head.timestamp >= run.started && head.cwd == record.cwd.path()),
            (None, None) => false,
        }
    }

    fn will_ask_for_trust(&self, record: &Record) -> bool {
        let config = config(record);
        let projects = config.get("projects").and_then(|table| table.as_table());
        let mut decided = projects.into_iter().flat_map(|table| table.keys());
        let mut above = record.cwd.path().ancestors();
        // It asks only in a repository.
        above.any(|directory| directory.join(".git").exists())
            && !decided.any(|project| record.cwd.path().starts_with(project))
    }

    fn errand(&self, errand: Errand) -> Option<Vec<OsText>> {
        match errand {
            Errand::Discard { id } => Some(["delete", "--force", id].map(OsText::from).into()),
            Errand::Dump { .. } | Errand::Load { .. } => None,
        }
    }
}
