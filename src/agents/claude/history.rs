//! `history.jsonl`: everything that was typed, in any session. The sweep leaves it alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;

use crate::agents::jsonl;
use crate::model::{OsText, Session};

const FILE: &str = "history.jsonl";
/// The new transcript has a `/clear` within this time of its being typed.
const CLEAR_TAKES_MS: i64 = 5000;
/// How many in a row are followed.
pub const MOST_CLEARS: usize = 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Typed {
    display: String,
    timestamp: i64,
    session_id: String,
}

/// What was typed from that millisecond on, newest first.
fn typed_since(home: &Path, earliest: i64) -> impl Iterator<Item = Typed> {
    let lines = jsonl::lines_backwards(&home.join(FILE), u64::MAX);
    let typed = lines.filter_map(|line| jsonl::parse::<Typed>(&line));
    typed.take_while(move |typed| typed.timestamp >= earliest)
}

/// What was typed in a session after that millisecond, newest first.
fn typed_in(home: &Path, session: &Session, after: i64) -> impl Iterator<Item = Typed> {
    typed_since(home, after + 1).filter(|typed| {
        let at = Timestamp::from_millisecond(typed.timestamp).unwrap_or_default();
        session.conversations().any(|known| known.id == *typed.session_id && known.was_open_at(at))
    })
}

pub fn is_clear(typed: &str) -> bool {
    matches!(typed.split_whitespace().next(), Some("/clear" | "/new" | "/reset"))
}

pub fn is_quit(typed: &str) -> bool {
    matches!(typed.trim(), "/exit" | "/quit" | "exit" | "quit")
}

/// The last input to a conversation since that time, and when it was typed.
pub fn last_typed(home: &Path, id: &str, since: Timestamp) -> Option<(Timestamp, String)> {
    let last = typed_since(home, since.as_millisecond()).find(|typed| typed.session_id == id)?;
    Some((Timestamp::from_millisecond(last.timestamp).ok()?, last.display))
}

/// The conversations whose last input since that time quit them or went to another.
pub fn left_on_purpose(home: &Path, since: Timestamp) -> HashSet<String> {
    let leaves = |typed: &Typed| {
        let command = typed.display.split_whitespace().next().unwrap_or_default();
        is_clear(command) || matches!(command, "/resume" | "/branch") || is_quit(&typed.display)
    };
    let recent = typed_since(home, since.as_millisecond());
    let last_inputs = recent.unique_by(|typed| typed.session_id.clone());
    last_inputs.filter(leaves).map(|typed| typed.session_id).collect()
}

/// The conversation beside `transcript` that a `/clear` has left for that one, since that time.
pub fn cleared_from(home: &Path, transcript: &Path, since: Timestamp) -> Option<PathBuf> {
    let clear = jsonl::lines(transcript)
        .take(10)
        .find(|line| jsonl::mentions(line, "<command-name>/clear"))?;
    let at = jsonl::time(&jsonl::parse(&clear)?)?;
    let earliest = since.as_millisecond().max(at.as_millisecond() - CLEAR_TAKES_MS);
    let distance = |typed: &Typed| (typed.timestamp - at.as_millisecond()).abs();
    let clears = typed_since(home, earliest)
        .filter(|typed| is_clear(&typed.display) && distance(typed) < CLEAR_TAKES_MS);
    let left = clears
        .map(|typed| (distance(&typed), transcript.with_file_name(typed.session_id + ".jsonl")));
    Some(left.filter(|(_, path)| path != transcript && path.exists()).min()?.1)
}

/// The argument with which a command was last typed in the session since its launch.
pub fn last_argument(home: &Path, session: &Session, command: &str) -> Option<String> {
    typed_in(home, session, session.launch.at.as_millisecond()).find_map(|typed| {
        let (name, argument) = typed.display.trim().split_once(' ')?;
        (name == command).then(|| argument.trim().to_owned())
    })
}

/// Whether that text has been sent in the session since its screen was last read.
pub fn was_sent(home: &Path, session: &Session, text: &str) -> bool {
    let read =
        session.run.as_ref().map_or(0, |run| run.screen_read.max(run.started).as_millisecond());
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    typed_in(home, session, read - 2000)
        .any(|typed| squeezed(&typed.display).starts_with(&squeezed(text)))
}

pub fn shows_prompt(home: &Path, id: &str) -> bool {
    jsonl::lines(&home.join(FILE))
        .filter(|line| jsonl::mentions(line, id))
        .filter_map(|line| jsonl::parse::<Typed>(&line))
        .any(|typed| typed.session_id == id && !typed.display.starts_with('/'))
}

/// Whether `word` was sent as a prompt as the agent started, and so is no option's value.
pub fn was_first_prompt(home: &Path, session: &Session, word: &OsText) -> bool {
    let launched = session.launch.at.as_millisecond();
    let first = typed_in(home, session, launched - 30_000).last();
    first.is_some_and(|typed| typed.timestamp < launched + 10_000 && *word == *typed.display)
}
