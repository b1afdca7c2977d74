//! OpenCode. Its conversations are rows in a database, which okaeri leaves to OpenCode's own
//! commands; its log tells which of them a process worked on last.

mod arguments;
mod log;

use std::path::PathBuf;

use super::unregistered::{Program, arguments_of, certain, doubtful};
use super::{Agent, Errand, Files, Opening, Probe, Profile, Recognition};
use crate::host::{Process, Processes};
use crate::model::{Activity, Conversation, Ending, Environment, Identity, OsText, Record, Report};

pub struct OpenCode;

static PROFILE: Profile = Profile {
    name: "opencode",
    memory_mb: 900,
    settings: &[
        "XDG_DATA_HOME",
        "XDG_CONFIG_HOME",
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        "OPENCODE_TUI_CONFIG",
        "OPENCODE_DB",
        "OPENCODE_PERMISSION",
        "OPENCODE_DISABLE_*",
        "OPENCODE_ENABLE_*",
        "OPENCODE_EXPERIMENTAL*",
        "AWS_PROFILE",
        "AWS_REGION",
    ],
    credentials: &[
        "*_API_KEY",
        "OPENCODE_AUTH_CONTENT",
        "OPENCODE_CONFIG_CONTENT",
        "OPENCODE_SERVER_PASSWORD",
    ],
    markers: &["OPENCODE", "OPENCODE_PID", "AGENT"],
    conversation_marker: None,
    dialogs: &[],
    resume_menu: None,
    missing_conversation: &["Session not found"],
    login_check: None,
    login_remedy: "opencode auth login",
    leaves_crash_trace: false,
};

const PROGRAM: Program = Program {
    name: "opencode",
    package: "/opencode-ai/bin/",
    is_interactive: arguments::is_interactive,
    runs_in_place: |_| false,
};

/// The hint under the input line, in the full and in the `--mini` interface. The key may vary.
const PROMPTS: &[&str] = &[" commands", "ctrl+p cmd", "esc interrupt"];

fn home(env: &Environment) -> PathBuf {
    super::directory(env, "XDG_DATA_HOME", ".local/share").join("opencode")
}

fn log_file(env: &Environment) -> PathBuf {
    home(env).join("log/opencode.log")
}

impl Agent for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        PROGRAM.recognise(process, processes)
    }

    fn report(&self, probe: &Probe) -> Report {
        let args = arguments_of(probe.process);
        let requested = arguments::requested_conversation(args);
        if !probe.is_ready(&PROFILE, PROMPTS) {
            let requested = requested.filter(|_| probe.record.is_none());
            let identity = requested.map_or(Identity::Unknown, |id| certain(&id, None));
            return Report { identity, ..Report::default() };
        }
        let title = (probe.title)().and_then(|title| Some(title.strip_prefix("OC | ")?.to_owned()));
        let run = log::Run::of(probe.process, &log_file(probe.env));
        let work = run.as_ref().and_then(log::Run::last_work);
        let id = work.as_ref().map(|work| work.session.clone()).or(requested);
        let is_forking = arguments::is_fork(args) && probe.process.age().as_secs() < 45;
        let identity = match &id {
            Some(id) => certain(id, None),
            None if is_forking => return Report::default(),
            // The log may have been deleted since.
            None if probe.settled_record().is_some_and(|record| record.conversation.is_some()) => {
                Identity::Unknown
            }
            None if run.is_none() => doubtful(
                "its lines cannot be found in OpenCode's log",
                "start it again with `opencode --session ID` and the default --log-level",
                Vec::new(),
            ),
            None if title.is_some() || arguments::continues(args) => doubtful(
                "it shows a session that it has not worked on yet, and so has not logged",
                "send it a prompt",
                log::sessions_in(
                    &log_file(probe.env),
                    &probe.process.cwd().unwrap_or_default(),
                    None,
                ),
            ),
            None => Identity::NoneYet,
        };
        let is_busy = work.as_ref().is_some_and(|work| work.goes_on);
        Report {
            never_prompted: identity == Identity::NoneYet,
            identity,
            ready: true,
            activity: run.map(|_| if is_busy { Activity::Busy } else { Activity::Idle }),
            title,
            used: work.is_some(),
            last_used: work.map(|work| work.at),
            ..Report::default()
        }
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
        args
    }

    fn arguments(&self, record: &Record, opening: Opening) -> Vec<OsText> {
        arguments::for_opening(&record.launch.args, opening)
    }

    fn files(&self, _record: &Record, _conversation: &Conversation) -> Option<Files> {
        None
    }

    fn is_turn(&self, _line: &[u8]) -> bool {
        false
    }

    fn home(&self, env: &Environment) -> PathBuf {
        home(env)
    }

    fn watched_paths(&self, env: &Environment) -> Vec<PathBuf> {
        vec![log_file(env)]
    }

    /// It ignores `--prompt` beside `--session`.
    fn takes_prompt_on_resume(&self) -> bool {
        false
    }

    fn was_prompted_since(&self, record: &Record) -> bool {
        let log = log_file(&record.launch.env);
        let started = record.run.as_ref().map(|run| run.started);
        started.is_some() && !log::sessions_in(&log, record.cwd.path(), started).is_empty()
    }

    fn errand(&self, errand: Errand) -> Option<Vec<OsText>> {
        Some(match errand {
            Errand::Dump { id } => vec!["export".into(), id.into()],
            Errand::Load { file } => vec!["import".into(), OsText::new(file)],
            Errand::Discard { id } => vec!["session".into(), "delete".into(), id.into()],
        })
    }
}
