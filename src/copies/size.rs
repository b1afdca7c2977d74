//! How much the vault holds, and when copies are erased.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use super::stored::current;
use crate::context::Context;
use crate::model::{Conversation, Problem, ProblemKind, Records, Session};
use crate::store::files;
use crate::{config, format};

/// The size of the copies of a session's conversations.
pub fn vault_size(context: &Context, session: &Session) -> u64 {
    let mut bytes = 0;
    for conversation in session.conversations() {
        match context.store.vault_entry(&session.agent, &conversation.id).size() {
            Ok(size) => bytes += size,
            Err(error) => log::warn!("cannot measure the copies of {}: {error}", session.label()),
        }
    }
    bytes
}

/// The size of the whole vault.
pub fn total_size(context: &Context) -> io::Result<u64> {
    files::size(&context.store.vault_directory())
}

/// Says how much the vault holds and how to limit that, unless it is empty.
pub fn size_finding(context: &Context) -> Option<Problem> {
    let how_to_limit = || match context.config.vault.keep_earlier {
        Some(_) => "none is needed".into(),
        None => format!("to limit it, set vault.keep_earlier in {}", config::path().display()),
    };
    let (what, fix) = match total_size(context) {
        Ok(0) => return None,
        Ok(bytes) => (format!("the vault holds {}", format::size(bytes)), how_to_limit()),
        Err(error) => (format!("the vault cannot be read: {error}"), "make it readable".into()),
    };
    Some(Problem::new(ProblemKind::Vault, what, fix))
}

/// Erases the copies of records that are gone, unless another record has the conversation too.
pub fn erase(context: &Context, gone: &[Session], records: &Records) {
    let is_shared = |id: &str| {
        records.sessions.iter().flat_map(Session::conversations).any(|other| other.id == id)
    };
    for session in gone {
        for conversation in session.conversations().filter(|known| !is_shared(&known.id)) {
            let entry = context.store.vault_entry(&session.agent, &conversation.id);
            if let Err(error) = entry.erase() {
                log::warn!("cannot erase the copy of conversation {}: {error}", conversation.id);
            }
        }
    }
}

/// Whether every file at a path was last written longer ago than `vault.keep_earlier`. One that
/// cannot be looked at may be new.
pub fn is_too_old(context: &Context, path: &Path) -> bool {
    let Some(lifetime) = &context.config.vault.keep_earlier else { return false };
    files::walk(path).all(|found| {
        let modified = found.and_then(|(_, metadata)| metadata.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > lifetime.0))
    })
}

/// Erases the copies of earlier conversations that had outlived `vault.keep_earlier` that long ago.
pub fn expire(context: &Context, records: &Records, ago: Duration) -> io::Result<()> {
    let Some(lifetime) = &context.config.vault.keep_earlier else { return Ok(()) };
    let mut needed = HashSet::new();
    for conversation in records.sessions.iter().flat_map(in_use) {
        needed.insert(&conversation.id);
        needed.extend(conversation.origin.as_ref().map(|origin| &origin.id));
    }
    let mut result = Ok(());
    for session in &records.sessions {
        let previous = session.previous_conversations.iter();
        for earlier in previous.filter(|earlier| !needed.contains(&earlier.id)) {
            let entry = context.store.vault_entry(&session.agent, &earlier.id);
            result = result.and(entry.erase_if_older(lifetime.0 + ago));
        }
    }
    result
}

/// The conversations that a session is in, or did not leave by choice.
fn in_use(session: &Session) -> impl Iterator<Item = &Conversation> {
    let displaced = session.previous_conversations.iter().filter(|earlier| earlier.displaced);
    current(session).chain(displaced)
}
