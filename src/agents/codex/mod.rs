//! Codex. By itself it holds a lock named after its thread; as a client of the shared daemon, which
//! is the default, it shows only the thread's name, in the pane's title.

mod arguments;
mod config;
mod permissions;
mod report;
mod rollout;
mod screen;
mod shown;
mod threads;

use std::io;
use std::path::{Path, PathBuf};

use super::adapter::{Agent, Said, StoredConversation};
use super::conversation_files::{Files, Form, Members};
use super::description::{Description, OpenMode};
use super::files;
use super::probe::Probe;
use crate::model::{
    Activity, Conversation, Details, Environment, ExitEvidence, OsText, Report, Session,
};
use permissions::{AS_STARTED, Permissions};

#[derive(derive_more::AsRef)]
pub struct Codex(pub Description);

impl Codex {
    fn config(&self, session: &Session) -> toml::Table {
        config::read(&self.home_of(session).join("config.toml"))
    }
}

impl Agent for Codex {
    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn details(&self, probe: &Probe) -> Details {
        let screen = (probe.screen)().unwrap_or_default();
        let is_asking =
            (probe.title)().is_some_and(|title| screen::title(&title).0 == Activity::Asking);
        let question = if is_asking { screen::question(&screen) } else { None };
        Details { question, input: screen::input(&screen), ..Details::default() }
    }

    /// The thread's permissions may have changed since the last scan.
    fn exit_evidence(&self, session: &Session) -> ExitEvidence {
        let known = session.conversation.get();
        let path = known.map(|known| rollout::locate(&self.home_of(session), known));
        let settings = path.as_deref().and_then(rollout::settings);
        let mode = settings.map(|settings| settings.permissions.to_string());
        let report = Some(Report { mode, ..Report::default() });
        ExitEvidence { report, ..ExitEvidence::default() }
    }

    fn watched_paths(&self, session: &Session) -> Vec<PathBuf> {
        let conversation = session.conversation.get().into_iter();
        conversation.filter_map(|known| Some(known.transcript.as_ref()?.path().into())).collect()
    }

    fn is_wider(&self, now: &str, was: &str) -> bool {
        match (Permissions::parse(now), Permissions::parse(was)) {
            (Some(now), Some(was)) => now.is_wider_than(&was),
            _ => now != was && was != AS_STARTED,
        }
    }

    fn key_variables(&self, session: &Session) -> Vec<String> {
        config::key_variables(&self.home_of(session), &self.0.options.parse(&session.launch.args))
    }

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

    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        let home = self.home_of(session);
        let (newest, directory) =
            (rollout::locate(&home, conversation), home.join(rollout::DIRECTORY));
        let bases = rollout::bases(&home, &newest);
        let bases =
            bases.iter().filter_map(|base| Some(base.strip_prefix(&directory).ok()?.into()));
        let members = Members::Only(bases.collect());
        Some(Files::new(newest, Form::RewrittenLines).with("rollouts", directory, members))
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        rollout::is_turn(line)
    }

    fn said(&self, line: &[u8]) -> Option<Said> {
        rollout::said(line)
    }

    /// An edited thread is listed once for each of its files.
    fn stored_conversations(&self, env: &Environment) -> io::Result<Vec<StoredConversation>> {
        let stored = |transcript: PathBuf| {
            Some(StoredConversation { id: rollout::thread_of(&transcript)?.into(), transcript })
        };
        Ok(rollout::all(&self.0.home(env))?.into_iter().filter_map(stored).collect())
    }

    fn directory_of(&self, transcript: &Path) -> Option<OsText> {
        let last = rollout::settings(transcript).map(|settings| settings.cwd);
        last.or_else(|| Some(rollout::head(transcript)?.cwd)).map(OsText::new)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let home = self.home_of(session);
        if let Some(known) = session.conversation.get() {
            return files::may_exist(&rollout::locate(&home, known))
                || threads::prompts(&home).any(|prompt| known.id == *prompt.session_id);
        }
        let Some(run) = &session.run else { return false };
        let Ok(paths) = rollout::all(&home) else { return true };
        // The threads that it had before a `/new` are accounted for.
        let is_known = |id: &str| session.conversations().any(|known| known.id == id);
        let is_new = |path: &&PathBuf| {
            !rollout::thread_of(path).is_some_and(is_known)
                && files::modified(path).is_none_or(|at| at >= run.started)
        };
        let mut heads = paths.iter().filter(is_new).filter_map(|path| rollout::head(path));
        heads.any(|head| head.cwd == session.cwd.path() && head.is_started_by_user())
    }

    fn needs_login(&self, session: &Session) -> bool {
        let config = self.config(session);
        let provider = config.get("model_provider").and_then(|name| name.as_str());
        provider.is_none_or(|name| name == "openai")
            && session.launch.credentials.is_empty()
            && !arguments::may_choose_provider(&self.0, &session.launch.args)
    }

    fn will_ask_for_trust(&self, session: &Session) -> bool {
        let config = self.config(session);
        let projects = config.get("projects").and_then(|table| table.as_table());
        let mut decided = projects.into_iter().flat_map(|table| table.keys());
        let mut above = session.cwd.path().ancestors();
        // It asks only in a repository.
        above.any(|directory| directory.join(".git").exists())
            && !decided.any(|project| session.cwd.path().starts_with(project))
    }
}
