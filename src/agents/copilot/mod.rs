//! GitHub Copilot CLI. Each process has a log of its own, which names the session on its screen.

mod arguments;
mod locks;
mod log;
mod mode;
mod report;
mod screen;
mod state;

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::adapter::{Agent, Said, StoredConversation};
use super::command_line::Argument;
use super::conversation_files::{Files, Form, Members};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use super::{files, screen_text};
use crate::model::{
    Conversation, Details, Environment, ExitEvidence, OsText, Report, Session, Trace,
};
use mode::{ALLOW_ALL_VARIABLE, Approval, Mode};
use state::SessionState;

#[derive(derive_more::AsRef)]
pub struct Copilot(pub Description);

impl Copilot {
    fn state(&self, session: &Session, conversation: &Conversation) -> SessionState {
        SessionState::new(&self.home_of(session), &conversation.id)
    }

    /// The mode on record, with the changes that were written down after the screen was last read.
    fn last_mode(&self, session: &Session) -> Option<Mode> {
        let seen = Mode::parse(session.mode.as_deref()?)?;
        let read = session.run.as_ref()?.screen_read;
        let since = self.state(session, session.conversation.get()?).choices_since(read);
        let approval = match since.allows_all {
            Some(true) => Approval::AllowAll,
            Some(false) => Approval::Manual,
            None => seen.approval,
        };
        Some(Mode { execution: since.execution.unwrap_or(seen.execution), approval })
    }
}

impl Agent for Copilot {
    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn details(&self, probe: &Probe) -> Details {
        let screen = (probe.screen)().unwrap_or_default();
        let question = screen_text::boxed_question(&screen);
        Details { question, input: screen::input(&screen), ..Details::default() }
    }

    fn exit_evidence(&self, session: &Session) -> ExitEvidence {
        let logs = match self.0.options.value(&session.launch.args, &["--log-dir"]) {
            Some(given) => session.cwd.path().join(given),
            None => self.home_of(session).join("logs"),
        };
        let own =
            |path: &PathBuf| session.process().is_some_and(|process| log::is_of(path, process.pid));
        // The names start with the time, so the greatest is that of the latest process of this pid.
        let latest = files::list(&logs).map(|paths| paths.into_iter().filter(own).max());
        let trace = match latest.map(|path| log::foreground(&path?)) {
            Ok(Some(foreground)) if !foreground.was_closed => Trace::Untidy,
            Ok(Some(_)) => Trace::Tidy,
            Ok(None) | Err(_) => Trace::None,
        };
        let mode = self.last_mode(session).map(|mode| mode.to_string());
        ExitEvidence { trace, report: Some(Report { mode, ..Report::default() }) }
    }

    fn narrowest_mode(&self) -> Option<&str> {
        Some("plan/manual")
    }

    fn is_wider(&self, now: &str, was: &str) -> bool {
        let modes = Mode::parse(now).zip(Mode::parse(was));
        modes.map_or(now != was, |(now, was)| now.is_wider_than(was))
    }

    fn dropped_variables(&self, session: &Session) -> Vec<String> {
        let mode = session.mode.as_deref().and_then(Mode::parse);
        let names = mode.map(|mode| mode.approval.wider_variables()).unwrap_or_default();
        names.iter().map(|name| name.to_string()).collect()
    }

    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        let conversation = mode.conversation().or(session.conversation.get());
        let since = if session.wish.has_new_flags() { session.launch.at } else { Timestamp::MIN };
        let choices = conversation.map(|known| self.state(session, known).choices_since(since));
        arguments::to_open(&self.0, session, mode, &choices.unwrap_or_default())
    }

    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        let state = self.state(session, conversation);
        let mut files = Files::new(state.events(), Form::RewrittenLines);
        for name in ["checkpoints", "files", "research", "rewind-file-snapshots"] {
            files = files.with(name, state.directory.join(name), Members::UntilDeleted);
        }
        let plan = state.directory.join("plan.md").exists().then(|| "plan.md".into());
        Some(files.with("plan", state.directory, Members::Only(plan.into_iter().collect())))
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        state::is_turn(line)
    }

    fn said(&self, line: &[u8]) -> Option<Said> {
        state::said(line)
    }

    fn stored_conversations(&self, env: &Environment) -> io::Result<Vec<StoredConversation>> {
        let stored = |directory: PathBuf| {
            let id = files::name(&directory).into();
            let transcript = SessionState { directory }.events();
            transcript.is_file().then_some(StoredConversation { id, transcript })
        };
        let directories = files::list(&self.0.home(env).join(state::SESSIONS))?;
        Ok(directories.into_iter().filter_map(stored).collect())
    }

    fn directory_of(&self, transcript: &Path) -> Option<OsText> {
        let state = SessionState { directory: transcript.parent()?.into() };
        state.choices_since(Timestamp::MIN).cwd.map(OsText::new)
    }

    fn prepare_resume(&self, session: &Session, conversation: &Conversation) -> io::Result<()> {
        locks::remove_stale(&self.state(session, conversation).directory)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let conversation = session.conversation.get();
        conversation.is_some_and(|known| self.state(session, known).was_prompted())
    }

    fn will_ask_for_trust(&self, session: &Session) -> bool {
        let env = &session.launch.env;
        let config: Value = files::json(&self.0.home(env).join("config.json")).unwrap_or_default();
        let mut trusted = files::items(&config["trustedFolders"]).filter_map(Value::as_str);
        let trusts_all = env.get(ALLOW_ALL_VARIABLE).is_some_and(|value| value == "true")
            && !self.dropped_variables(session).iter().any(|name| name == ALLOW_ALL_VARIABLE);
        !trusts_all && !trusted.any(|folder| session.cwd.path().starts_with(folder))
    }

    fn required_files(&self, session: &Session) -> Vec<PathBuf> {
        let file = |argument: &Argument| match argument.option.as_str() {
            "--plugin-dir" => argument.value().map(str::to_owned),
            "--additional-mcp-config" => argument.value()?.strip_prefix('@').map(str::to_owned),
            _ => None,
        };
        let arguments = self.0.options.parse(&session.launch.args);
        let named = arguments.iter().filter_map(file).filter(|path| !path.starts_with('~'));
        named.map(|path| session.cwd.path().join(path)).collect()
    }

    /// It cannot fork from the command line, so it opens a copy in a home of its own.
    fn prepare_rehearsal(&self, session: &Session, scratch: &Path) -> io::Result<Environment> {
        let twin = scratch.join("copilot");
        let state = ["session-", "open-sessions", "sidebar-sessions", "logs"];
        files::link_home(&self.home_of(session), &twin, &state)?;
        if let Some(conversation) = session.conversation.get() {
            let copy = SessionState::new(&twin, &conversation.id);
            files::copy(&self.state(session, conversation).events(), &copy.events())?;
        }
        Ok([("COPILOT_HOME".into(), OsText::new(twin))].into())
    }
}
