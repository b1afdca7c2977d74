//! GitHub Copilot CLI. Each process has a log of its own, which names the session on its screen.

mod arguments;
mod log;
mod state;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::adapter::{Arguments, Described, Foresee, Observe, Storage};
use super::conversation_files::{Files, Form, Members};
use super::description::{Description, OpenMode};
use super::files;
use super::probe::Probe;
use crate::model::{
    Activity, Conversation, ConversationState, Environment, ExitEvidence, ExitKind, OsText, Report,
    Session,
};
use state::SessionState;

pub struct Copilot(pub Description);

impl Copilot {
    fn state(&self, session: &Session, conversation: &Conversation) -> SessionState {
        SessionState::new(&self.home_of(session), &conversation.id)
    }
}

/// The session on the screen, or else those that it may be.
fn shown(probe: &Probe) -> Result<String, Vec<String>> {
    let process = probe.process;
    let open = process.open_files();
    let logged = open.iter().filter(|path| log::is_of(path, process.inner_pid()));
    if let Some(foreground) = logged.into_iter().find_map(|path| log::foreground(path)) {
        return Ok(foreground.id);
    }
    // With `--log-level none` there are only the locks, which a resume takes at its first prompt.
    let mut held: Vec<_> = open.iter().filter_map(|path| state::held_through(path)).collect();
    if held.is_empty() {
        held.extend(probe.description.conversation_in(probe.args()));
    }
    if held.len() == 1 { Ok(held.remove(0)) } else { Err(held) }
}

impl Described for Copilot {
    fn description(&self) -> &Description {
        &self.0
    }
}

impl Observe for Copilot {
    fn report(&self, probe: &Probe) -> Report {
        let ready = probe.is_ready();
        let id = match shown(probe) {
            Ok(id) if ready || probe.session.is_none() => id,
            Err(candidates) if ready => {
                let why = "its log does not say which session is on the screen";
                let remedy = "start it again with `copilot --resume` and the default --log-level";
                let conversation = ConversationState::ambiguous(why, remedy, candidates);
                return Report { conversation, ready, ..Report::default() };
            }
            _ => return Report::default(),
        };
        let state = SessionState::new(&probe.home(), &id);
        let events = state.events();
        let written = files::modified(&events);
        let last_used = written.filter(|written| *written >= probe.process.started());
        let title = state.field("name");
        let is_unprompted =
            written.is_none() && !state.was_prompted() && !probe.is_known_prompted(&id);
        let conversation = Conversation::at(&id, written.map(|_| events.as_path()));
        Report {
            conversation: ConversationState::identified(conversation, is_unprompted),
            ready,
            activity: ready
                .then(|| if state.is_working() { Activity::Busy } else { Activity::Idle }),

            title,
            used: last_used.is_some(),
            last_used,
            ..Report::default()
        }
    }

    fn exit_evidence(&self, session: &Session) -> ExitEvidence {
        let logs = arguments::log_directory(&self.0, session)
            .unwrap_or_else(|| self.home_of(session).join("logs"));
        let own =
            |path: &PathBuf| session.process().is_some_and(|process| log::is_of(path, process.pid));
        // The names start with the time, so the greatest is that of the latest process of this pid.
        let left = files::entries(&logs).filter(own).max().and_then(|path| log::foreground(&path));
        let crashed = left.is_some_and(|foreground| !foreground.was_closed);
        ExitEvidence { kind: if crashed { ExitKind::Crash } else { ExitKind::Clean }, report: None }
    }
}

impl Arguments for Copilot {
    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        let conversation = mode.conversation().or(session.conversation.get());
        let choices = conversation.map(|known| self.state(session, known).choices());
        arguments::to_open(&self.0, session, mode, &choices.unwrap_or_default())
    }
}

impl Storage for Copilot {
    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        let state = self.state(session, conversation);
        let mut files = Files::new(state.events(), Form::RewrittenLines);
        for name in ["checkpoints", "files", "research"] {
            files = files.with(name, state.directory.join(name), Members::All);
        }
        Some(files)
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        state::is_turn(line)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let conversation = session.conversation.get();
        conversation.is_some_and(|known| self.state(session, known).was_prompted())
    }
}

impl Foresee for Copilot {
    fn will_ask_for_trust(&self, session: &Session) -> bool {
        let env = &session.launch.env;
        let config: Value = files::json(&self.0.home(env).join("config.json")).unwrap_or_default();
        let trusted = config["trustedFolders"].as_array().into_iter().flatten();
        env.get("COPILOT_ALLOW_ALL").is_none_or(|value| value != "true")
            && !trusted
                .filter_map(Value::as_str)
                .any(|folder| session.cwd.path().starts_with(folder))
    }

    fn required_files(&self, session: &Session) -> Vec<PathBuf> {
        arguments::required_files(&self.0, session)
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
