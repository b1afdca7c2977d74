//! Claude Code. Its registry ties each process to a conversation exactly.

mod arguments;
mod history;
mod profile;
mod registry;
mod report;
mod settings;
mod transcript;

use std::io;
use std::path::{Path, PathBuf};

use super::{Agent, Files, Opening, Probe, Profile, Recognition, Registered, command_line};
use crate::host::{Process, Processes};
use crate::model::{Conversation, Ending, Environment, OsText, Record, Report, Trace};
use registry::Lookup;

pub struct Claude;

fn home(env: &Environment) -> PathBuf {
    super::directory(env, "CLAUDE_CONFIG_DIR", ".claude")
}

fn is_named_claude(process: &Process) -> bool {
    command_line::program(process.argv()).is_some_and(|program| {
        let path = program.to_string_lossy();
        matches!(program.file_name(), "claude" | "claude.exe")
            || path.ends_with("/claude-code/cli.js")
            || path.contains("/claude/versions/")
    })
}

impl Agent for Claude {
    fn profile(&self) -> &'static Profile {
        &profile::PROFILE
    }

    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        let entry = |process: &Process| registry::of(&home(process.env()), process);
        let args = command_line::split(process.argv()).1;
        let interactive = match entry(process) {
            Lookup::Found(entry) => entry.is_interactive() && !arguments::is_teammate(args),
            _ if !is_named_claude(process) => return Recognition::No,
            _ => {
                // A wrapper may have the agent's name, too.
                let is_agent =
                    |p: &&Process| is_named_claude(p) || matches!(entry(p), Lookup::Found(_));
                if processes.descendants(process).iter().any(is_agent) && process.is_shell() {
                    return Recognition::No;
                }
                arguments::is_interactive(args)
            }
        };
        if interactive { Recognition::Interactive(process) } else { Recognition::NotInteractive }
    }

    fn report(&self, probe: &Probe) -> Report {
        report::of_live(probe)
    }

    fn ending(&self, record: &Record) -> Ending {
        let home = home(&record.launch.env);
        let left = registry::left_by(&home, record);
        let trace = if left.is_some() {
            Trace::Crash
        } else if history::shows_quit(&home, record) {
            Trace::Quit
        } else {
            Trace::None
        };
        let report = left.map(|entry| report::of_entry(&home, &entry, Some(record)));
        Ending { trace, report }
    }

    fn replayable(&self, args: &[OsText]) -> Vec<OsText> {
        arguments::replayable(args)
    }

    fn requested_conversation(&self, args: &[OsText]) -> Option<String> {
        arguments::requested_conversation(args)
    }

    fn start_arguments(&self, name: &str, args: Vec<OsText>) -> Vec<OsText> {
        arguments::for_start(name, args)
    }

    fn arguments(&self, record: &Record, opening: Opening) -> Vec<OsText> {
        let home = home(&record.launch.env);
        let path = record.conversation.as_ref().map(|c| transcript::locate(&home, &record.cwd, c));
        let chosen = || path.as_deref().map(transcript::choices).unwrap_or_default();
        let was_prompt = |word: &OsText| history::was_first_prompt(&home, record, word);
        arguments::for_opening(record, opening, chosen, was_prompt)
    }

    fn files(&self, record: &Record, conversation: &Conversation) -> Option<Files> {
        let home = home(&record.launch.env);
        let transcript = transcript::locate(&home, &record.cwd, conversation);
        let side = vec![
            ("session", transcript.with_extension("")),
            ("file-history", home.join("file-history").join(&conversation.id)),
            ("session-env", home.join("session-env").join(&conversation.id)),
            ("tasks", home.join("tasks").join(&conversation.id)),
        ];
        Some(Files { transcript, side })
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        transcript::is_turn(line)
    }

    fn home(&self, env: &Environment) -> PathBuf {
        home(env)
    }

    fn watched_paths(&self, env: &Environment) -> Vec<PathBuf> {
        vec![registry::directory(&home(env))]
    }

    fn was_prompted_since(&self, record: &Record) -> bool {
        let home = home(&record.launch.env);
        record.conversation.as_ref().is_some_and(|conversation| {
            history::shows_prompt(&home, &conversation.id)
                || transcript::shows_prompt(&transcript::locate(&home, &record.cwd, conversation))
        })
    }

    fn registered(&self, env: &Environment) -> Vec<Registered> {
        let home = home(env);
        let describe = |entry: registry::Entry| Registered {
            pid: entry.pid,
            start: entry.start().unwrap_or_default(),
            alive: Process::find(entry.pid).is_some_and(|process| entry.is_of(&process)),
            session_name: entry.session_name().map(str::to_owned),
            cautious_args: arguments::cautious(entry.session_name().filter(|_| entry.is_linked())),
            report: report::brief(&entry),
        };
        registry::entries(&home).map(describe).collect()
    }

    fn retention_days(&self, env: &Environment) -> Option<u64> {
        Some(settings::retention_days(&home(env)))
    }

    fn will_ask_for_trust(&self, record: &Record) -> bool {
        let added = arguments::added_directories(&record.launch);
        let directories =
            std::iter::once(record.cwd.path()).chain(added.iter().map(PathBuf::as_path));
        !settings::trusts_all(&record.launch.env, directories)
    }

    fn required_files(&self, record: &Record) -> Vec<PathBuf> {
        arguments::required_files(&record.launch)
    }

    /// The user's settings may turn Remote Control on for every session; this keeps it off.
    fn rehearsal_environment(&self, _record: &Record, _scratch: &Path) -> io::Result<Environment> {
        Ok([("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into())].into())
    }

    fn import_path(&self, record: &Record, was: &Path) -> PathBuf {
        transcript::project(&record.cwd).join(was.file_name().unwrap_or_default())
    }
}
