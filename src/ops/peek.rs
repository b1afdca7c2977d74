//! Reads what a session's agent last said.

use std::io;
use std::path::Path;

use anyhow::{Context as _, Result};

use crate::agents::{self, Agent, Said, Speaker, jsonl};
use crate::context::Context;
use crate::model::Session;

/// How far back an answer is looked for. Tool results in between can be large.
const TAIL: u64 = 64 << 20;

/// The last answer in a session's files, or in the vault if those are gone. Runs no program.
pub fn last_answer(_context: &Context, session: &Session) -> Result<Option<String>> {
    let agent = agents::named(&session.agent)?;
    let Some(files) = session.conversation.get().and_then(|found| agent.files(session, found))
    else {
        return Ok(None);
    };
    let path = &files.transcript;
    let answer = newest_first(agent, path)
        .with_context(|| format!("cannot read {}", path.display()))?
        .find(|said| said.speaker == Speaker::Agent);
    Ok(answer.map(|said| said.text))
}

fn newest_first(
    agent: &'static dyn Agent,
    path: &Path,
) -> io::Result<Box<dyn Iterator<Item = Said>>> {
    if !path.try_exists()? {
        return Ok(Box::new(std::iter::empty()));
    }
    if path.extension().is_some_and(|extension| extension == "jsonl") {
        return Ok(Box::new(
            jsonl::lines_backwards(path, TAIL).filter_map(|line| agent.said(&line)),
        ));
    }
    Ok(Box::new(agent.said_in(path)?.into_iter().rev()))
}
