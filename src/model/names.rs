//! What sessions are called, and which of them a word on the command line means.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::ids::SessionId;
use super::records::Records;
use super::session::Session;

/// What to type for each session: its name, or `name@id` where the name is not enough.
pub fn labels(records: &Records) -> HashMap<&SessionId, String> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for session in records.sessions.iter().filter(|session| !session.is_closed()) {
        *uses.entry(&session.name).or_default() += 1;
    }
    let mut labels = HashMap::new();
    for session in &records.sessions {
        let own = usize::from(!session.is_closed());
        let is_shared = uses.get(session.name.as_str()).is_some_and(|&count| count > own);
        labels.insert(
            &session.id,
            if is_shared { session.full_name() } else { session.name.clone() },
        );
    }
    labels
}

/// The sessions that a word means: those that are not closed, or else the last that was closed.
pub fn find<'r>(records: &'r Records, word: &str) -> Result<Vec<&'r Session>> {
    let matches = |s: &&Session| s.name == word || s.id == word || s.full_name() == word;
    let (closed, open): (Vec<_>, Vec<_>) =
        records.sessions.iter().filter(matches).partition(|session| session.is_closed());
    if !open.is_empty() {
        return Ok(open);
    }
    if let Some(latest) = closed.into_iter().max_by_key(|session| session.since()) {
        return Ok(vec![latest]);
    }
    let likeness = |name: &&String| (strsim::jaro_winkler(word, name) * 1000.0) as u32;
    let names = records.sessions.iter().map(|session| &session.name);
    match names.filter(|name| likeness(name) > 800).max_by_key(likeness) {
        Some(near) => bail!("no session is named {word}; did you mean {near}?"),
        None => bail!("no session is named {word}; `okaeri status --all` lists them"),
    }
}

/// The one session that a word means, a live one first.
pub fn find_one<'r>(records: &'r Records, word: &str) -> Result<&'r Session> {
    let mut found = find(records, word)?;
    if found.iter().any(|session| session.is_live()) {
        found.retain(|session| session.is_live());
    }
    if let [only] = found[..] {
        return Ok(only);
    }
    let choices: String =
        found.iter().map(|s| format!("\n  {}  {}", s.full_name(), s.cwd)).collect();
    bail!("{word} means several sessions; name one:{choices}")
}

/// The ids of all the sessions that these words mean.
pub fn find_ids(records: &Records, words: &[String]) -> Result<Vec<SessionId>> {
    let mut ids = Vec::new();
    for word in words {
        ids.extend(find(records, word)?.iter().map(|session| session.id.clone()));
    }
    ids.sort();
    ids.dedup();
    Ok(ids)
}

/// `name`, or the first of `name-2`, `name-3`… that is free.
pub fn first_free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let variants = (2..).map(|number| format!("{name}-{number}"));
    let mut names = std::iter::once(name.to_owned()).chain(variants);
    names.find(|name| !is_taken(name)).unwrap_or_default()
}
