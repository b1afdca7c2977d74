//! GitHub Copilot CLI. Each process has a log of its own, which names the session on its screen.

mod arguments;
mod log;
mod session;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::unregistered::{Program, arguments_of, certain, doubtful};
use super::{Agent, Files, Opening, Probe, Profile, Recognition, files};
use crate::host::{Process, Processes};
use crate::model::{Activity, Conversation, Ending, Environment, OsText, Record, Report, Trace};
use session::Session;

pub struct Copilot;

static PROFILE: Profile = Profile {
    name: "copilot",
    memory_mb: 400,
    settings: &[
        "COPILOT_HOME",
        "COPILOT_ALLOW_ALL",
        "COPILOT_ASSISTED_APPROVAL",
        "COPILOT_AUTO_*",
        "COPILOT_CUSTOM_INSTRUCTIONS_DIRS",
        "COPILOT_GH_HOST",
        "COPILOT_MODEL",
        "COPILOT_OFFLINE",
        "COPILOT_PROVIDER_AZURE_API_VERSION",
        "COPILOT_PROVIDER_BASE_URL",
        "COPILOT_PROVIDER_MAX_*",
        "COPILOT_PROVIDER_MODEL_ID",
        "COPILOT_PROVIDER_TRANSPORT",
        "COPILOT_PROVIDER_TYPE",
        "COPILOT_PROVIDER_WIRE_*",
        "GH_HOST",
    ],
    credentials: &[
        "COPILOT_GITHUB_TOKEN",
        "GH_TOKEN",
        "GITHUB_TOKEN",
        "COPILOT_PROVIDER_API_KEY*",
        "COPILOT_PROVIDER_BEARER_TOKEN",
        "COPILOT_PROVIDER_HEADERS",
    ],
    markers: &[
        "COPILOT_CLI",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_LOADER_PID",
    ],
    conversation_marker: Some("COPILOT_AGENT_SESSION_ID"),
    dialogs: &[
        ("Confirm folder trust", "the trust dialog"),
        ("Resume anyway", "the notice that the conversation is open elsewhere"),
        ("Please use /login to sign in", "the request to log in"),
    ],
    resume_menu: None,
    missing_conversation: &["No session, task, or name matched"],
    login_check: None,
    login_remedy: "copilot login",
    leaves_crash_trace: true,
};

const PROGRAM: Program = Program {
    name: "copilot",
    package: "/@github/copilot/npm-loader.js",
    is_interactive: arguments::is_interactive,
    runs_in_place: |_| false,
};

/// The footer, which is drawn after the earlier turns.
const PROMPTS: &[&str] = &["/ commands", "? help", " Working"];

fn home(env: &Environment) -> PathBuf {
    super::directory(env, "COPILOT_HOME", ".copilot")
}

fn session_of(record: &Record, conversation: &Conversation) -> Session {
    Session::new(&home(&record.launch.env), &conversation.id)
}

/// The session on the screen, or else those that it may be.
fn shown(process: &Process) -> Result<String, Vec<String>> {
    let open = process.open_files();
    let logged = open.iter().filter(|path| log::is_of(path, process.inner_pid()));
    if let Some(foreground) = logged.into_iter().find_map(|path| log::foreground(path)) {
        return Ok(foreground.id);
    }
    // With `--log-level none` there are only the locks, which a resume takes at its first prompt.
    let mut held: Vec<_> = open.iter().filter_map(|path| session::held_through(path)).collect();
    if held.is_empty() {
        held.extend(arguments::requested_conversation(arguments_of(process)));
    }
    if held.len() == 1 { Ok(held.remove(0)) } else { Err(held) }
}

impl Agent for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        PROGRAM.recognise(process, processes)
    }

    fn report(&self, probe: &Probe) -> Report {
        let ready = probe.is_ready(&PROFILE, PROMPTS);
        let id = match shown(probe.process) {
            Ok(id) if ready || probe.record.is_none() => id,
            Err(candidates) if ready => {
                let why = "its log does not say which session is on the screen";
                let remedy = "start it again with `copilot --resume` and the default --log-level";
                let identity = doubtful(why, remedy, candidates);
                return Report { identity, ready, ..Report::default() };
            }
            _ => return Report::default(),
        };
        let session = Session::new(&home(probe.env), &id);
        let events = session.events();
        let written = files::modified(&events);
        let last_used = written.filter(|written| *written >= probe.process.started());
        let title = session.field("name");
        Report {
            identity: certain(&id, written.map(|_| events.as_path())),
            ready,
            activity: ready
                .then(|| if session.is_working() { Activity::Busy } else { Activity::Idle }),
            never_prompted: written.is_none()
                && !session.was_prompted()
                && !probe.is_known_prompted(&id),
            title,
            used: last_used.is_some(),
            last_used,
            ..Report::default()
        }
    }

    fn ending(&self, record: &Record) -> Ending {
        let logs = arguments::log_directory(record)
            .unwrap_or_else(|| home(&record.launch.env).join("logs"));
        let own =
            |path: &PathBuf| record.process().is_some_and(|process| log::is_of(path, process.pid));
        // The names start with the time, so the greatest is that of the latest process of this pid.
        let left = files::entries(&logs).filter(own).max().and_then(|path| log::foreground(&path));
        let crashed = left.is_some_and(|foreground| !foreground.was_closed);
        Ending { trace: if crashed { Trace::Crash } else { Trace::None }, report: None }
    }

    fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        arguments::replayable(args)
    }

    fn requested_conversation(&self, args: &[OsText]) -> Option<String> {
        arguments::requested_conversation(args)
    }

    fn start_arguments(&self, _name: &str, args: Vec<OsText>) -> Vec<OsText> {
        args
    }

    fn arguments(&self, record: &Record, opening: Opening) -> Vec<OsText> {
        let conversation = opening.conversation().or(record.conversation.as_ref());
        let choices = conversation.map(|known| session_of(record, known).choices());
        arguments::for_opening(record, opening, &choices.unwrap_or_default())
    }

    fn files(&self, record: &Record, conversation: &Conversation) -> Option<Files> {
        let session = session_of(record, conversation);
        let side =
            ["checkpoints", "files", "research"].map(|name| (name, session.directory.join(name)));
        Some(Files { transcript: session.events(), side: side.into() })
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        session::is_turn(line)
    }

    fn home(&self, env: &Environment) -> PathBuf {
        home(env)
    }

    fn watched_paths(&self, env: &Environment) -> Vec<PathBuf> {
        // The list of open sessions is replaced whenever one opens, and when a turn starts or ends.
        vec![home(env)]
    }

    fn was_prompted_since(&self, record: &Record) -> bool {
        let conversation = record.conversation.as_ref();
        conversation.is_some_and(|known| session_of(record, known).was_prompted())
    }

    fn will_ask_for_trust(&self, record: &Record) -> bool {
        let env = &record.launch.env;
        let config: Value = files::json(&home(env).join("config.json")).unwrap_or_default();
        let trusted = config["trustedFolders"].as_array().into_iter().flatten();
        env.get("COPILOT_ALLOW_ALL").is_none_or(|value| value != "true")
            && !trusted
                .filter_map(Value::as_str)
                .any(|folder| record.cwd.path().starts_with(folder))
    }

    fn required_files(&self, record: &Record) -> Vec<PathBuf> {
        arguments::required_files(record)
    }

    /// It cannot fork from the command line, so it opens a copy in a home of its own.
    fn rehearsal_environment(&self, record: &Record, scratch: &Path) -> io::Result<Environment> {
        let twin = scratch.join("copilot");
        let state = ["session-", "open-sessions", "sidebar-sessions", "logs"];
        files::link_home(&home(&record.launch.env), &twin, &state)?;
        if let Some(conversation) = &record.conversation {
            let copy = Session::new(&twin, &conversation.id);
            files::copy(&session_of(record, conversation).events(), &copy.events())?;
        }
        Ok([("COPILOT_HOME".into(), OsText::new(twin))].into())
    }
}
