//! Lists the conversations to search, each once, and says how one is reopened.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use crate::agents::{self, Agent, fill};
use crate::context::Context;
use crate::copies::{self, Readable};
use crate::model::{ConversationId, Environment, OsText, Records, Session, shell};
use crate::{environment, scan};

pub struct Source<'r> {
    pub agent: &'static dyn Agent,
    pub id: ConversationId,
    pub readable: Readable,
    /// The session that has it, or had it.
    pub session: Option<&'r Session>,
    /// The variables that lead the agent to its home, where those are not this command's.
    home: Environment,
}

/// Returns the conversations on record and those in the agents' homes, and what cannot be read.
pub fn list<'r>(context: &Context, records: &'r Records) -> (Vec<Source<'r>>, Vec<String>) {
    let (mut sources, mut unread, mut seen) = (BTreeMap::new(), BTreeSet::new(), HashSet::new());
    let mut recorded: Vec<_> = (records.sessions.iter())
        .flat_map(|session| session.conversations().map(move |found| (session, found)))
        .collect();
    // Of several sessions that have had a conversation, the one that has it now reopens it.
    recorded
        .sort_by_key(|(session, found)| (!session.conversation.is(&found.id), session.is_closed()));
    for (session, conversation) in recorded {
        let Ok(agent) = agents::named(&session.agent) else {
            unread.insert(format!("{}: its agent {} is unknown", session.label(), session.agent));
            continue;
        };
        // An agent without ids has one conversation in each home, all under the same id.
        let home = (!agent.description().has_ids()).then(|| agent.home_of(session));
        let key = (&agent.description().name, conversation.id.clone(), home);
        if !seen.insert(key.clone()) {
            continue;
        }
        match copies::readable(context, agent, session, conversation) {
            Ok(Readable::Nothing) if agent.description().commands.dump.is_some() => {
                unread.insert(format!("{}, whose conversations are in a database", session.agent));
            }
            Ok(readable) => {
                let (id, session) = (conversation.id.clone(), Some(session));
                sources
                    .insert(key, Source { agent, id, readable, session, home: Environment::new() });
            }
            Err(error) => _ = unread.insert(format!("{}: {error}", session.label())),
        }
    }

    for (agent, env) in scan::agent_homes(records) {
        let (description, home) = (agent.description(), home_variables(agent, &env));
        let stored = agent.stored_conversations(&env).unwrap_or_else(|error| {
            unread.insert(format!("{}: {error}", description.home(&env).display()));
            Vec::new()
        });
        for agents::StoredConversation { id, transcript } in stored {
            let key = (&description.name, id.clone(), None);
            let home = home.clone();
            let new = Source { agent, id, readable: Readable::Nothing, session: None, home };
            add_file(&mut sources.entry(key).or_insert(new).readable, transcript);
        }
    }
    sources.retain(|(name, ..), source| {
        let description = source.agent.description();
        let is_unreadable = description.store.is_some() && description.said.is_none();
        if is_unreadable {
            unread.insert(format!("{name}, whose description does not say where its messages are"));
        }
        !is_unreadable
    });
    (sources.into_values().collect(), unread.into_iter().collect())
}

/// A conversation may go on in a second file, as Codex's does after an edit.
fn add_file(readable: &mut Readable, path: PathBuf) {
    let has_lines = path.extension().is_some_and(|extension| extension == "jsonl");
    match readable {
        Readable::Nothing if has_lines => *readable = Readable::Lines(vec![path]),
        Readable::Nothing => *readable = Readable::Whole(path),
        Readable::Lines(paths) if has_lines && !paths.contains(&path) => paths.push(path),
        Readable::Lines(_) | Readable::Whole(_) => {}
    }
}

/// The variables to set so that the agent uses the home of `env`.
fn home_variables(agent: &dyn Agent, env: &Environment) -> Environment {
    let description = agent.description();
    if description.home(env) == description.home(&environment::current()) {
        return Environment::new();
    }
    let names =
        description.home.iter().filter_map(|path| path.strip_prefix('$')?.split('/').next());
    names.map(|name| (name.into(), env.get(name).cloned().unwrap_or_default())).collect()
}

impl Source<'_> {
    pub fn directory(&self) -> Option<OsText> {
        match (self.session, &self.readable) {
            (Some(session), _) => Some(session.cwd.clone()),
            (None, Readable::Lines(paths)) => self.agent.directory_of(paths.last()?),
            (None, Readable::Whole(path)) => self.agent.directory_of(path),
            (None, Readable::Nothing) => None,
        }
    }

    /// `label` is its session's, if it has one.
    pub fn reopening_command(&self, label: Option<&str>, directory: Option<&OsText>) -> String {
        if let (Some(session), Some(label)) = (self.session, label) {
            let is_earlier = session.previous_conversations.iter().any(|old| old.id == self.id);
            if is_earlier {
                return shell::okaeri("restore", label, &["--conversation", &self.id]);
            }
            let verb = if session.is_closed() || session.is_down() { "restore" } else { "attach" };
            return shell::okaeri(verb, label, &[]);
        }
        let description = self.agent.description();
        let mut words: Vec<OsText> = vec!["okaeri".into(), "start".into()];
        words.extend(directory.cloned());
        words.extend(["--agent", &description.name, "--"].map(OsText::from));
        let resume = fill(&description.resume, "{id}", &self.id);
        words.extend(resume.into_iter().filter(|word| word != "{args}"));
        let assign = |(name, value)| format!("{name}={} ", shell::line([value]));
        self.home.iter().map(assign).collect::<String>() + &shell::line(words)
    }
}
