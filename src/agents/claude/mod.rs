//! Claude Code. Its registry ties each process to a conversation exactly.

mod arguments;
mod history;
mod registry;
mod report;
mod settings;
mod transcript;

use std::io;
use std::path::{Path, PathBuf};

use super::adapter::{Arguments, Described, Foresee, Observe, Registered, Storage};
use super::command_line;
use super::conversation_files::{Files, Form, Members};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use super::recognition::{Recognition, runs_program};
use crate::host::{Process, Processes};
use crate::model::{Conversation, Environment, ExitEvidence, ExitKind, OsText, Report, Session};
use registry::Lookup;

pub struct Claude(pub Description);

impl Described for Claude {
    fn description(&self) -> &Description {
        &self.0
    }
}

impl Observe for Claude {
    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        let entry = |process: &Process| registry::of(&self.0.home(process.env()), process);
        let args = command_line::split(process.argv()).1;
        let interactive = match entry(process) {
            Lookup::Found(entry) => {
                entry.is_interactive() && !arguments::is_teammate(&self.0, args)
            }
            _ if !runs_program(&self.0, process) => return Recognition::No,
            _ => {
                // A wrapper may have the agent's name, too.
                let is_agent =
                    |p: &&Process| runs_program(&self.0, p) || matches!(entry(p), Lookup::Found(_));
                if processes.descendants(process).iter().any(is_agent) && process.is_shell() {
                    return Recognition::No;
                }
                self.0.is_interactive(args)
            }
        };
        if interactive { Recognition::Interactive(process) } else { Recognition::NotInteractive }
    }

    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn exit_evidence(&self, session: &Session) -> ExitEvidence {
        let home = self.home_of(session);
        let left = registry::left_by(&home, session);
        let kind = if left.is_some() {
            ExitKind::Crash
        } else if history::shows_quit(&home, session) {
            ExitKind::Quit
        } else {
            ExitKind::Clean
        };
        let report = left.map(|entry| report::from_entry(&home, &entry, Some(session)));
        ExitEvidence { kind, report }
    }

    fn registered(&self, env: &Environment) -> Vec<Registered> {
        let home = self.0.home(env);
        let describe = |entry: registry::Entry| Registered {
            pid: entry.pid,
            start: entry.start().unwrap_or_default(),
            alive: Process::find(entry.pid).is_some_and(|process| entry.is_of(&process)),
            session_name: entry.session_name().map(str::to_owned),
            cautious_args: arguments::cautious(
                entry.session_name().filter(|_| entry.link().address().is_some()),
            ),
            is_job: false,
            report: report::brief(&entry),
        };
        registry::entries(&home).map(describe).collect()
    }
}

impl Arguments for Claude {
    fn start_arguments(&self, name: &str, args: Vec<OsText>) -> Vec<OsText> {
        arguments::for_start(&self.0, name, args)
    }

    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        let home = self.home_of(session);
        let path = session.conversation.get().map(|c| transcript::locate(&home, &session.cwd, c));
        let chosen = || path.as_deref().map(transcript::choices).unwrap_or_default();
        let was_prompt = |word: &OsText| history::was_first_prompt(&home, session, word);
        arguments::to_open(&self.0, session, mode, chosen, was_prompt)
    }
}

impl Storage for Claude {
    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        let home = self.home_of(session);
        let transcript = transcript::locate(&home, &session.cwd, conversation);
        let side = transcript.with_extension("");
        let own = |name: &str| home.join(name).join(&*conversation.id);
        Some(
            Files::new(transcript, Form::AppendedLines)
                .with("session", side, Members::All)
                .with("file-history", own("file-history"), Members::All)
                .with("session-env", own("session-env"), Members::Secret)
                .with("tasks", own("tasks"), Members::UntilDeleted),
        )
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        transcript::is_turn(line)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let home = self.home_of(session);
        session.conversation.get().is_some_and(|conversation| {
            history::shows_prompt(&home, &conversation.id)
                || transcript::shows_prompt(&transcript::locate(&home, &session.cwd, conversation))
        })
    }

    fn retention_days(&self, session: &Session) -> Option<u64> {
        Some(settings::retention_days(&self.home_of(session)))
    }

    fn import_path(&self, session: &Session, was: &Path) -> PathBuf {
        transcript::project(&session.cwd).join(was.file_name().unwrap_or_default())
    }
}

impl Foresee for Claude {
    fn will_ask_for_trust(&self, session: &Session) -> bool {
        let added = arguments::added_directories(&self.0, &session.launch);
        let directories =
            std::iter::once(session.cwd.path()).chain(added.iter().map(PathBuf::as_path));
        !settings::trusts_all(&session.launch.env, directories)
    }

    fn required_files(&self, session: &Session) -> Vec<PathBuf> {
        arguments::required_files(&self.0, &session.launch)
    }

    /// The user's settings may turn Remote Control on for every session; this keeps it off.
    fn prepare_rehearsal(&self, _session: &Session, _scratch: &Path) -> io::Result<Environment> {
        Ok([("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into())].into())
    }
}
