//! `history.jsonl`: everything that was typed, in any session. The sweep leaves it alone.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::agents::jsonl;
use crate::model::{OsText, Session};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Typed {
    display: String,
    timestamp: i64,
    session_id: String,
}

fn path(home: &Path) -> PathBuf {
    home.join("history.jsonl")
}

fn newest_first(home: &Path) -> impl Iterator<Item = Typed> {
    jsonl::lines_backwards(&path(home), u64::MAX)
        .filter_map(|line| serde_json::from_slice(&line).ok())
}

/// Whether the last thing typed into the record's process was a command to quit.
pub fn shows_quit(home: &Path, session: &Session) -> bool {
    let (Some(run), Some(id)) = (session.run(), session.conversation.id()) else {
        return false;
    };
    let mut since_start =
        newest_first(home).take_while(|typed| typed.timestamp >= run.started.as_millisecond());
    let last = since_start.find(|typed| **id == typed.session_id);
    last.is_some_and(|typed| matches!(typed.display.trim(), "/exit" | "/quit" | "exit" | "quit"))
}

pub fn shows_prompt(home: &Path, id: &str) -> bool {
    jsonl::lines(&path(home))
        .filter(|line| jsonl::mentions(line, id))
        .filter_map(|line| serde_json::from_slice::<Typed>(&line).ok())
        .any(|typed| typed.session_id == id && !typed.display.starts_with('/'))
}

/// Whether `word` was sent as a prompt as the agent started, and so is no option's value.
pub fn was_first_prompt(home: &Path, session: &Session, word: &OsText) -> bool {
    let ours = |typed: &Typed| session.conversations().any(|c| c.id == *typed.session_id);
    let launched = session.launch.at.as_millisecond();
    let since_launch = newest_first(home).take_while(|typed| typed.timestamp > launched - 30_000);
    let first = since_launch.filter(ours).last();
    first.is_some_and(|typed| typed.timestamp < launched + 10_000 && *word == *typed.display)
}
