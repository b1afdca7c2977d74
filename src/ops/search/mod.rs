//! Finds the conversations in which something was said. There is no index: every file is read.

mod query;
pub(super) mod sources;
mod transcript;

use std::cmp::Reverse;
use std::io;
use std::num::NonZero;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
pub use query::Query;
use serde::{Deserialize, Serialize};
use sources::Source;

use crate::agents::{Said, Speaker};
use crate::context::Context;
use crate::copies::Readable;
use crate::host::parallel;
use crate::model::{AgentId, ConversationId, names};

const MAX_THREADS: usize = 8;

/// The first message that matches in one conversation. The fields are JSON keys.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hit {
    pub agent: AgentId,
    pub conversation: ConversationId,
    /// The label of the session that has it, or had it.
    pub session: Option<String>,
    pub cwd: Option<String>,
    /// "user" or "agent".
    pub speaker: String,
    pub at: Option<Timestamp>,
    pub snippet: String,
    /// What reopens the conversation.
    pub command: String,
    /// Nothing for this machine.
    pub host: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    /// The newest first.
    pub hits: Vec<Hit>,
    /// How many conversations match, those past the limit included.
    pub total: usize,
    /// What could not be searched, and why.
    pub unread: Vec<String>,
}

/// Searches the agents' own files and the vault, and keeps the `limit` newest hits.
pub fn search(context: &Context, query: &Query, limit: usize) -> Result<Found> {
    let records = context.store.read()?;
    let (sources, mut unread) = sources::list(context, &records);
    let queue = Mutex::new(sources.iter());
    let work = || {
        // A clone has its own scratch space, so the threads do not wait for each other.
        let (query, mut buffer) = (query.clone(), Vec::new());
        let taken = std::iter::from_fn(|| queue.lock().next());
        Vec::from_iter(taken.map(|source| (source, first_match(source, &query, &mut buffer))))
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let mut matches = Vec::new();
    for (source, found) in parallel::map(&vec![(); threads], |()| work()).into_iter().flatten() {
        match found {
            Ok(said) => matches.extend(said.map(|said| (source, said))),
            Err(error) => unread.push(format!("conversation {}: {error}", source.id)),
        }
    }

    matches.sort_by_key(|(source, said)| (Reverse(said.at), &source.id));
    let (total, labels) = (matches.len(), names::labels(&records));
    let hit = |(source, said): (&Source, Said)| {
        let label = source.session.map(|session| labels[&session.id].clone());
        let cwd = source.directory();
        Hit {
            agent: source.agent.description().name.clone(),
            conversation: source.id.clone(),
            command: source.reopening_command(label.as_deref(), cwd.as_ref()),
            session: label,
            cwd: cwd.map(|cwd| cwd.to_string()),
            speaker: if said.speaker == Speaker::User { "user" } else { "agent" }.into(),
            host: None,
            at: said.at,
            snippet: said.text,
        }
    };
    Ok(Found { hits: matches.into_iter().take(limit).map(hit).collect(), total, unread })
}

/// The text of what it returns is only the snippet.
fn first_match(source: &Source, query: &Query, buffer: &mut Vec<u8>) -> io::Result<Option<Said>> {
    let matching = |said: Said| Some(Said { text: query.snippet(&said.text)?, ..said });
    match &source.readable {
        Readable::Lines(paths) => {
            let check = |line: &[u8]| matching(source.agent.said(line)?);
            let mut found =
                paths.iter().map(|path| transcript::find_line(path, query, buffer, check));
            found.find_map(Result::transpose).transpose()
        }
        Readable::Whole(path) => Ok(source.agent.said_in(path)?.into_iter().find_map(matching)),
        Readable::Nothing => Ok(None),
    }
}
