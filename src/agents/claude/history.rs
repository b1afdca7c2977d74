//! `history.jsonl`: everything that was typed, in any session. The sweep leaves it alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use crate::agents::jsonl;
use crate::model::{OsText, Session};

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

impl Typed {
    fn is_in(&self, session: &Session) -> bool {
        let at = Timestamp::from_millisecond(self.timestamp).unwrap_or_default();
        session.conversations().any(|known| known.id == *self.session_id && known.was_open_at(at))
    }
}

fn path(home: &Path) -> PathBuf {
    home.join("history.jsonl")
}

fn newest_first(home: &Path) -> impl Iterator<Item = Typed> {
    jsonl::lines_backwards(&path(home), u64::MAX).filter_map(|line| jsonl::parse(&line))
}

pub fn is_clear(typed: &str) -> bool {
    matches!(typed.split_whitespace().next(), Some("/clear" | "/new" | "/reset"))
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
        let switches = is_clear(command) || matches!(command, "/resume" | "/branch");
        if seen.insert(typed.session_id.clone()) && (switches || is_quit(&typed.display)) {
            left.insert(typed.session_id);
        }
    }
    left
}

/// The conversation beside `transcript` that a `/clear` has left for that one, since that time.
pub fn cleared_from(home: &Path, transcript: &Path, since: Timestamp) -> Option<PathBuf> {
    let clear = jsonl::lines(transcript)
        .take(10)
        .find(|line| jsonl::mentions(line, "<command-name>/clear"))?;
    let at = jsonl::time(&jsonl::parse(&clear)?)?;
    let earliest = since.as_millisecond().max(at.as_millisecond() - CLEAR_TAKES_MS);
    let distance = |typed: &Typed| (typed.timestamp - at.as_millisecond()).abs();
    let clears = newest_first(home)
        .take_while(|typed| typed.timestamp >= earliest)
        .filter(|typed| is_clear(&typed.display) && distance(typed) < CLEAR_TAKES_MS);
    let left = clears
        .map(|typed| (distance(&typed), transcript.with_file_name(typed.session_id + ".jsonl")));
    Some(left.filter(|(_, path)| path != transcript && path.exists()).min()?.1)
}

/// The argument with which a command was last typed in the session since its launch.
pub fn last_argument(home: &Path, session: &Session, command: &str) -> Option<String> {
    let launched = session.launch.at.as_millisecond();

    let since_launch = newest_first(home).take_while(|typed| typed.timestamp > launched);
    since_launch.filter(|typed| typed.is_in(session)).find_map(|typed| {
        let (name, argument) = typed.display.trim().split_once(' ')?;
        (name == command).then(|| argument.trim().to_owned())
    })
}

/// Whether that text has been sent in the session since its screen was last read.
pub fn was_sent(home: &Path, session: &Session, text: &str) -> bool {
    let read =
        session.run.as_ref().map_or(0, |run| run.screen_read.max(run.started).as_millisecond());
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    newest_first(home)
        .take_while(|typed| typed.timestamp > read - 2000)
        .any(|typed| typed.is_in(session) && squeezed(&typed.display).starts_with(&squeezed(text)))
}

pub fn shows_prompt(home: &Path, id: &str) -> bool {
    jsonl::lines(&path(home))
        .filter(|line| jsonl::mentions(line, id))
        .filter_map(|line| jsonl::parse::<Typed>(&line))
        .any(|typed| typed.session_id == id && !typed.display.starts_with('/'))
}

/// Whether `word` was sent as a prompt as the agent started, and so is no option's value.
pub fn was_first_prompt(home: &Path, session: &Session, word: &OsText) -> bool {
    let launched = session.launch.at.as_millisecond();
    let since_launch = newest_first(home).take_while(|typed| typed.timestamp > launched - 30_000);
    let first = since_launch.filter(|typed| typed.is_in(session)).last();
    first.is_some_and(|typed| typed.timestamp < launched + 10_000 && *word == *typed.display)
}
