//! What is left of a conversation, and putting back what it has lost.

use std::io;
use std::path::PathBuf;

use super::stored::{Stored, TranscriptCopy};
use crate::agents::Agent;
use crate::context::Context;
use crate::model::plan::History;
use crate::model::{Conversation, Problem, ProblemKind, Session, shell};
use crate::store::archive::{TRANSCRIPT, WHOLE};
use crate::store::files;

/// Where the best version of a conversation can be read, with nothing repaired.
#[derive(Clone, Debug, PartialEq)]
pub enum Readable {
    /// Files of JSON lines, oldest first. A line may be in several.
    Lines(Vec<PathBuf>),
    /// A file or directory of another form, or an imported dump.
    Whole(PathBuf),
    Nothing,
}

/// Puts back what the conversation has lost, and says what that was. It must not be open. Fails if
/// a resume would lack turns that the vault has.
pub fn repair(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
) -> Result<Vec<String>, Problem> {
    let mut notes = Vec::new();
    let mut results = Vec::new();
    if let Some(stored) = Stored::find(context, agent, session, conversation) {
        let repaired = stored.install_import().and_then(|note| {
            notes.extend(note);
            repair_transcript(&stored)
        });
        match repaired {
            Ok(note) => notes.extend(note),
            Err(error) if is_behind_vault(&stored) => {
                let path = stored.files.transcript.display();
                let what = format!("cannot write its transcript {path} from the vault: {error}");
                let restore = shell::okaeri("restore", &session.full_name(), &[]);
                let fix =
                    format!("see that the disk has room and can be written to, then {restore}");
                return Err(Problem::new(ProblemKind::Transcript, what, fix));
            }
            Err(error) => results.push(Err(error)),
        }
        let mut count = 0;
        for side in stored.sides() {
            let path = side.directory.display();
            match stored.mirror(side).repair() {
                Ok(repaired) => count += repaired,
                Err(error) => {
                    notes.push(format!("the side files in {path} could not be put back: {error}"))
                }
            }
        }
        if count > 0 {
            notes.push(format!("side files put back: {count}"));
        }
        for other in session.conversations().filter(|other| other.id != conversation.id) {
            results.push(put_back_other(&stored, other));
        }
    }
    results.push(agent.prepare_resume(session, conversation));
    for error in results.into_iter().filter_map(Result::err) {
        log::warn!("cannot repair the conversation of {}: {error}", session.label());
    }
    Ok(notes)
}

/// Whether the vault is known to have more of the conversation than its agent has.
fn is_behind_vault(stored: &Stored) -> bool {
    stored.has_import().unwrap_or(false) || matches!(stored.damage(), Ok(Some(_)))
}

fn repair_transcript(stored: &Stored) -> io::Result<Option<String>> {
    let damage = match stored.transcript() {
        TranscriptCopy::Lines(copy) => copy.repair()?,
        TranscriptCopy::Whole(mirror) => {
            let damage = stored.damage()?;
            mirror.repair()?;
            damage
        }
    };
    Ok(damage.map(|damage| format!("{damage}, and was repaired from the vault")))
}

/// Writes another of the session's conversations, if it was imported with the one that is resumed
/// or holds its history. One that has a transcript is left alone, since it may be open.
fn put_back_other(resumed: &Stored, other: &Conversation) -> io::Result<()> {
    let Stored { context, agent, session, .. } = *resumed;
    let is_origin = resumed.origin.as_ref() == Some(&other.id);
    let is_imported = context.store.vault_entry(&session.agent, &other.id).imported().exists();
    if (is_origin || is_imported)
        && let Some(stored) = Stored::find(context, agent, session, other)
        && !files::exists(&stored.files.transcript)?
    {
        if let Some(note) = stored.install_import()? {
            log::warn!("{}: {note}", session.label());
        }
        if is_origin && !resumed.has_turn()? {
            repair_transcript(&stored)?;
        }
    }
    Ok(())
}

/// Tells what is left of a session's current conversation.
pub fn history(context: &Context, agent: &dyn Agent, session: &Session) -> History {
    let current = session.conversation.get();
    let stored =
        current.map_or(History::Lost, |current| history_of(context, agent, session, current));
    let entry = current.map(|current| context.store.vault_entry(&session.agent, &current.id));
    // The record may be older than the first prompt, so the agent and the vault are asked too.
    let is_empty = session.conversation.is_unprompted()
        && !entry.is_some_and(|entry| entry.imported().exists())
        && !matches!(stored, History::Repairable(_))
        && !agent.was_prompted_since(session);
    if is_empty { History::Empty } else { stored }
}

/// Tells what is left of a conversation that has had turns.
pub fn history_of(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
) -> History {
    let Some(stored) = Stored::find(context, agent, session, conversation) else {
        return History::Whole;
    };
    let history = own_history(&stored);
    if history != History::Lost {
        return history;
    }
    let origin = session.conversations().find(|other| Some(&other.id) == stored.origin.as_ref());
    let origin = origin.and_then(|origin| Stored::find(context, agent, session, origin));
    let is_only_in_vault =
        |origin: Stored| !origin.files.transcript.exists() && own_history(&origin) != History::Lost;
    if origin.is_some_and(is_only_in_vault) || agent.can_recreate(session, conversation) {
        History::Whole
    } else {
        History::Lost
    }
}

fn own_history(stored: &Stored) -> History {
    if stored.has_import().unwrap_or(false) {
        return History::Whole;
    }
    let damage = stored.damage();
    if let Ok(Some(damage)) = damage {
        return History::Repairable(format!("{damage}, and will be repaired from the vault"));
    }
    // What cannot be read here is not known to be lost, and is left to the agent.
    if stored.has_turn().unwrap_or(true) {
        return History::Whole;
    }
    if let Err(error) = damage {
        log::warn!("cannot read the vault's copy of {}: {error}", stored.session.label());
    }
    History::Lost
}

/// Finds the files that hold what was said in a conversation: the agent's own if they are whole,
/// and else those in the vault.
pub fn readable(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
) -> io::Result<Readable> {
    let if_there = |path: PathBuf| {
        Ok(if files::exists(&path)? { Readable::Whole(path) } else { Readable::Nothing })
    };
    let Some(stored) = Stored::find(context, agent, session, conversation) else {
        return if_there(context.store.vault_entry(&session.agent, &conversation.id).dump());
    };
    let imported = stored.entry.imported();
    match (stored.transcript(), stored.has_import()?) {
        (TranscriptCopy::Lines(_), true) => Ok(Readable::Lines(vec![imported.join(TRANSCRIPT)])),
        (TranscriptCopy::Whole(_), true) => if_there(imported.join(WHOLE)),
        (TranscriptCopy::Lines(copy), false) => {
            let versions = copy.versions()?;
            Ok(if versions.is_empty() { Readable::Nothing } else { Readable::Lines(versions) })
        }
        (TranscriptCopy::Whole(mirror), false) => {
            if_there(if stored.damage()?.is_some() { mirror.copy } else { mirror.source.into() })
        }
    }
}
