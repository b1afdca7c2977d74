//! Forks. `--fork-session` gives a conversation a new id at once, and writes its transcript only at
//! the first prompt.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::Value;

use super::line::Line;
use super::registry::Entry;
use super::transcript;
use crate::agents::command_line::is_uuid;
use crate::agents::description::Description;
use crate::agents::jsonl;
use crate::agents::probe::Probe;
use crate::model::{Conversation, Origin, Session};

/// The conversation that a process was forked from, if its arguments name it by id.
pub fn origin(probe: &Probe, entry: &Entry) -> Option<Origin> {
    if !probe.has_option(&["--fork-session"]) || probe.has_option(&["-c", "--continue"]) {
        return None;
    }
    let Description { options, opens, .. } = probe.description;
    let id = options.value(probe.args(), opens).filter(|id| is_uuid(id))?;
    Some(Origin { id: id.into(), at: entry.started()? })
}

/// The lines that the origin had when the fork was made.
fn inherited(home: &Path, session: &Session, origin: &Origin) -> impl Iterator<Item = Vec<u8>> {
    let lines =
        jsonl::lines(&transcript::locate(home, &session.cwd, &Conversation::new(&origin.id)));
    lines.take_while(|bytes| Line::parse(bytes).time().is_none_or(|time| time <= origin.at))
}

pub fn can_recreate(home: &Path, session: &Session, fork: &Conversation) -> bool {
    let has_turns =
        |origin| inherited(home, session, origin).any(|bytes| Line::parse(&bytes).is_turn());
    fork.origin.as_ref().is_some_and(has_turns)
}

/// Writes the transcript of a fork that has none, as its first prompt would have.
pub fn recreate(home: &Path, session: &Session, fork: &Conversation) -> io::Result<()> {
    let Some(origin) = &fork.origin else { return Ok(()) };
    let path = transcript::locate(home, &session.cwd, fork);
    if transcript::has_turns(&path) || !can_recreate(home, session, fork) {
        return Ok(());
    }
    let directory = path.parent().unwrap_or(home);
    fs::create_dir_all(directory)?;
    let mut draft = BufWriter::new(tempfile::NamedTempFile::new_in(directory)?);
    for bytes in inherited(home, session, origin) {
        // Only messages have a uuid. The rest, such as the link to a phone, is the origin's own.
        if let Some(Value::Object(mut message)) = jsonl::parse(&bytes)
            && message.contains_key("uuid")
        {
            message.insert("sessionId".into(), fork.id.to_string().into());
            writeln!(draft, "{}", Value::Object(message))?;
        }
    }
    let draft = draft.into_inner()?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
