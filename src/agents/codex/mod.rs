//! Codex. By itself it holds a lock named after its thread; as a client of the shared daemon, which
//! is the default, it shows only the thread's name, in the pane's title.

mod arguments;
mod report;
mod rollout;
mod threads;

use std::fs;
use std::path::{Path, PathBuf};

use super::adapter::{Arguments, Described, Foresee, Observe, Storage};
use super::conversation_files::{Files, Form};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use crate::model::{Conversation, OsText, Report, Session};

pub struct Codex(pub Description);

fn config(home: &Path) -> toml::Table {
    let text = fs::read_to_string(home.join("config.toml"));
    text.unwrap_or_default().parse().unwrap_or_default()
}

impl Described for Codex {
    fn description(&self) -> &Description {
        &self.0
    }
}

impl Observe for Codex {
    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn watched_paths(&self, session: &Session) -> Vec<PathBuf> {
        let conversation = session.conversation.get().into_iter();
        conversation.filter_map(|known| Some(known.transcript.as_ref()?.path().into())).collect()
    }
}

impl Arguments for Codex {
    fn requested_conversation(&self, args: &[OsText]) -> Option<String> {
        arguments::requested_conversation(&self.0, args)
    }

    fn start_arguments(&self, _name: &str, args: Vec<OsText>) -> Vec<OsText> {
        arguments::without_daemon(&self.0, args)
    }

    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        let home = self.home_of(session);
        let conversation = mode.conversation().or(session.conversation.get());
        let is_it = |id: &str| conversation.is_some_and(|known| known.id == id);
        let situation = arguments::Situation {
            settings: conversation
                .and_then(|known| rollout::settings(&rollout::locate(&home, known))),
            in_daemon: threads::open_in_daemon(&home).iter().any(|thread| is_it(&thread.id)),
            was_prompt: &|word| threads::prompts(&home).any(|prompt| *word == *prompt.text),
        };
        arguments::to_open(&self.0, session, mode, &situation)
    }
}

impl Storage for Codex {
    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        Some(Files::new(
            rollout::locate(&self.home_of(session), conversation),
            Form::RewrittenLines,
        ))
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        rollout::is_turn(line)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let home = self.home_of(session);
        match (session.conversation.get(), session.run()) {
            (Some(known), _) => {
                rollout::locate(&home, known).exists()
                    || threads::prompts(&home).any(|prompt| known.id == *prompt.session_id)
            }
            (None, Some(run)) => rollout::all(&home)
                .filter_map(|path| rollout::head(&path))
                .any(|head| head.timestamp >= run.started && head.cwd == session.cwd.path()),
            (None, None) => false,
        }
    }
}

impl Foresee for Codex {
    fn needs_login(&self, session: &Session) -> bool {
        let config = config(&self.home_of(session));
        let provider = config.get("model_provider").and_then(|name| name.as_str());
        provider.is_none_or(|name| name == "openai")
            && session.launch.credentials.is_empty()
            && !arguments::may_choose_provider(&self.0, &session.launch.args)
    }

    fn will_ask_for_trust(&self, session: &Session) -> bool {
        let config = config(&self.home_of(session));
        let projects = config.get("projects").and_then(|table| table.as_table());
        let mut decided = projects.into_iter().flat_map(|table| table.keys());
        let mut above = session.cwd.path().ancestors();
        // It asks only in a repository.
        above.any(|directory| directory.join(".git").exists())
            && !decided.any(|project| session.cwd.path().starts_with(project))
    }
}
