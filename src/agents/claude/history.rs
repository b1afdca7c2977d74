//! `history.jsonl`: everything that was typed, in any session. The sweep leaves it alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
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
    jsonl::lines_backwards(&path(home), u64::MAX).filter_map(|line| jsonl::parse(&line))
}

fn is_quit(typed: &str) -> bool {
    matches!(typed.trim(), "/exit" | "/quit" | "exit" | "quit")
}

/// When a command to quit was typed, if that is the last input to a conversation since that time.
/// It is written down before it is carried out, and does not say into which process it was typed.
pub fn last_quit(home: &Path, id: &str, since: Timestamp) -> Option<Timestamp> {
    last_typed(home, id, since).filter(|(_, text)| is_quit(text)).map(|(at, _)| at)
}

/// The last input to a conversation since that time, and when it was typed.
pub fn last_typed(home: &Path, id: &str, since: Timestamp) -> Option<(Timestamp, String)> {
    let mut recent =
        newest_first(home).take_while(|typed| typed.timestamp >= since.as_millisecond());
    let last = recent.find(|typed| typed.session_id == id)?;
    Some((Timestamp::from_millisecond(last.timestamp).ok()?, last.display))
}

/// The conversations whose last input since that time quit them or went to another.
pub fn left_on_purpose(home: &Path, since: Timestamp) -> HashSet<String> {
    let (mut seen, mut left) = (HashSet::new(), HashSet::new());
    for typed in newest_first(home).take_while(|typed| typed.timestamp >= since.as_millisecond()) {
        let command = typed.display.split_whitespace().next().unwrap_or_default();
        let switches = matches!(command, "/clear" | "/new" | "/reset" | "/resume" | "/branch");
        if seen.insert(typed.session_id.clone()) && (switches || is_quit(&typed.display)) {
            left.insert(typed.session_id);
        }
    }
    left
}

/// The argument with which a command was last typed in the session since its launch.
pub fn last_argument(home: &Path, session: &Session, command: &str) -> Option<String> {
    let launched = session.launch.at.as_millisecond();
    let is_ours =
        |typed: &Typed| session.conversations().any(|known| known.id == *typed.session_id);
    let since_launch = newest_first(home).take_while(|typed| typed.timestamp > launched);
    since_launch.filter(is_ours).find_map(|typed| {
        let (name, argument) = typed.display.trim().split_once(' ')?;
        (name == command).then(|| argument.trim().to_owned())
    })
}

pub fn shows_prompt(home: &Path, id: &str) -> bool {
    jsonl::lines(&path(home))
        .filter(|line| jsonl::mentions(line, id))
        .filter_map(|line| jsonl::parse::<Typed>(&line))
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
