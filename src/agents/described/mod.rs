//! The adapter of every agent that has a description and no code of its own.

mod file_ties;
mod finding;
mod follow;
mod modes;
mod moved;
mod report;
mod said;
mod screen;
mod screen_tie;
mod shown;
mod store;

use std::io;
use std::path::{Path, PathBuf};

pub use screen::Screen;
use store::Store;
pub use store::home;
use uuid::Uuid;

use super::adapter::{Agent, Said, StoredConversation};
use super::conversation_files::{Files, Form};
use super::description::{Description, OpenMode, fill};
use super::probe::Probe;
use super::recognition::{self, Recognition};
use super::tie::Tie;
use super::{command_line, files, jsonl};
use crate::host::{Process, Processes};
use crate::model::{Conversation, Environment, OsText, Report, Session, is_valid_id};

#[derive(derive_more::AsRef)]
pub struct Generic(pub Description);

impl Generic {
    fn store(&self, session: &Session) -> Option<Store<'_>> {
        Store::of(&self.0, &session.launch.env, &session.launch.args, session.cwd.path())
    }

    /// The arguments that give a new conversation an id, if the agent allows that.
    fn assign_id(&self) -> Vec<OsText> {
        fill(&self.0.new, "{id}", Uuid::new_v4().to_string())
    }
}

impl Agent for Generic {
    fn home_of(&self, session: &Session) -> PathBuf {
        home(&self.0, &session.launch.env, &session.launch.args, session.cwd.path())
    }

    /// No process is recorded before its screen is drawn, and by then a launcher has its child.
    fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        recognition::by_command_line(&self.0, process, processes, |_| true)
    }

    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn watched_paths(&self, session: &Session) -> Vec<PathBuf> {
        let (Some(Tie::Shown { file, .. }), Some(store)) = (&self.0.tie, self.store(session))
        else {
            return Vec::new();
        };
        let mut paths = store.active_directories();
        let stored = session.conversation.get().and_then(|known| known.transcript.as_ref());
        if let (Some(directory), Some(file)) = (stored, file) {
            paths.push(directory.path().join(file.source()));
        }
        paths
    }

    fn assigned_conversation(&self, args: &[OsText]) -> Option<String> {
        let id = self.0.options.value(args, &command_line::options_in(&self.0.new))?;
        is_valid_id(&id).then_some(id)
    }

    /// A mode that is not described is taken to be narrower than the widest only.
    fn is_wider(&self, now: &str, was: &str) -> bool {
        let rank = |name| self.0.modes.iter().position(|known| known == name);
        match (rank(now), rank(was)) {
            (Some(now), Some(was)) => now > was,
            (Some(now), None) => now + 1 == self.0.modes.len(),
            (None, _) => now != was && rank(was) != self.0.modes.len().checked_sub(1),
        }
    }

    fn start_arguments(&self, _name: &str, args: Vec<OsText>) -> Vec<OsText> {
        let Description { options, opens, opens_another, .. } = &self.0;
        let picks = [opens, opens_another, &command_line::options_in(&self.0.new)];
        if picks.into_iter().any(|picks| options.has(&args, picks)) {
            return args;
        }
        [self.assign_id(), args].concat()
    }

    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        let replayed = modes::arguments(&self.0, session);
        match mode {
            OpenMode::Fresh => [self.assign_id(), command_line::words(replayed)].concat(),
            _ => self.0.open(replayed, mode),
        }
    }

    fn files(&self, session: &Session, conversation: &Conversation) -> Option<Files> {
        let store = self.store(session)?;
        let id = &*conversation.id;
        // The path on record may have come from an archive.
        let recorded = conversation.transcript.as_ref().map(|path| path.path().to_owned());
        let recorded = recorded.filter(|path| store.has_place(id, path));
        let path = match recorded {
            Some(path) if path.exists() => path,
            // A scan reports a store that cannot be read.
            _ => store.find(id).ok().flatten().or(recorded).unwrap_or_else(|| store.place_for(id)),
        };
        let form = if store.pattern.is_directory() {
            Form::Directory
        } else if files::name(&path).ends_with(".jsonl") {
            Form::RewrittenLines
        } else {
            Form::WholeFile
        };
        Some(Files::new(path, form))
    }

    fn is_turn(&self, line: &[u8]) -> bool {
        match &self.0.turn {
            Some(text) => jsonl::mentions(line, text.trim_matches('\n')),
            None => !line.trim_ascii().is_empty(),
        }
    }

    fn said(&self, line: &[u8]) -> Option<Said> {
        said::in_record(self.0.said.as_ref()?, line)
    }

    fn said_in(&self, path: &Path) -> io::Result<Vec<Said>> {
        self.0.said.as_ref().map_or(Ok(Vec::new()), |keys| said::in_conversation(keys, path))
    }

    fn stored_conversations(&self, env: &Environment) -> io::Result<Vec<StoredConversation>> {
        let Some(store) = Store::new(&self.0, self.0.home(env)) else { return Ok(Vec::new()) };
        let stored = store.all()?.into_iter().filter_map(|found| {
            Some(StoredConversation { id: found.id?.into(), transcript: found.path })
        });
        Ok(stored.collect())
    }

    fn prepare_resume(&self, session: &Session, conversation: &Conversation) -> io::Result<()> {
        if let (Some(keys), Some(store)) = (&self.0.cwd, self.store(session))
            && let Some(stored) = store.find(&conversation.id)?
        {
            moved::adjust(keys, &store, &stored, session.cwd.path())?;
        }
        Ok(())
    }

    /// What cannot be read may hold a prompt.
    fn was_prompted_since(&self, session: &Session) -> bool {
        let (Some(store), Some(run)) = (self.store(session), &session.run) else { return false };
        let has_turn =
            |path: &PathBuf| report::has_turn(self.0.turn.as_deref(), path).unwrap_or(true);
        match session.conversation.id() {
            Some(id) => {
                store.find(id).map_or(true, |path| path.is_some_and(|path| has_turn(&path)))
            }
            // Another pane may have written it, but that cannot be told any more.
            None => store.all().map_or(true, |all| {
                let mut paths = all.iter().map(|found| &found.path);
                paths.any(|path| store::modified(path) > Some(run.started) && has_turn(path))
            }),
        }
    }
}
