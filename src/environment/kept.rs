//! Stores the values that `environment.keep` asks for, and no others.

use anyhow::Result;

use crate::config::Config;
use crate::context::Context;
use crate::host::Process;
use crate::model::{Records, Session};
use crate::store::{KeptValues, is_word_key};

/// Whether a variable is a session's own, and the config asks to keep its value.
fn is_to_keep(config: &Config, session: &Session, name: &str) -> bool {
    config.environment.keep.iter().any(|glob| glob.0.matches(name))
        && !session.launch.variables.sources.contains_key(name)
}

/// Returns the values to keep that only a session's live process has.
fn unstored(context: &Context, session: &Session, stored: &KeptValues) -> KeptValues {
    let mut found = KeptValues::new();
    for (name, hash) in &session.launch.variables.hashes {
        if is_to_keep(&context.config, session, name)
            && !stored.contains_key(hash)
            && let Some(process) = session.process().and_then(Process::identified)
            && let Some(value) = process.env().get(name)
            && context.store.hasher().hash(name, value) == *hash
        {
            found.insert(hash.clone(), value.clone());
        }
    }
    found
}

/// Whether a session has a value to keep that is not stored yet.
pub fn needs_keeping(context: &Context, session: &Session) -> bool {
    session.launch.variables.hashes.keys().any(|name| is_to_keep(&context.config, session, name))
        && !unstored(context, session, &context.store.kept_values().unwrap_or_default()).is_empty()
}

/// Stores the values that are asked for, and erases the rest. The caller holds the records' lock.
pub fn update_kept_values(context: &Context, records: &Records) -> Result<()> {
    let stored = context.store.kept_values()?;
    let mut wanted = stored.clone();
    wanted.retain(|key, _| is_word_key(key));
    for session in &records.sessions {
        wanted.extend(unstored(context, session, &stored));
        // A mistake in the config must not erase a secret, and another machine may have its own.
        let keeps_all = !context.config.problems.is_empty() || session.machine != context.machine;
        for (name, hash) in &session.launch.variables.hashes {
            if keeps_all || is_to_keep(&context.config, session, name) {
                wanted.extend(stored.get(hash).map(|value| (hash.clone(), value.clone())));
            }
        }
    }
    if wanted == stored { Ok(()) } else { context.store.write_kept_values(&wanted) }
}
