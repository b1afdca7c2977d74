//! Telling which conversation a pane shows, for an agent that says so nowhere else.
//!
//! Only letters and digits are compared, so that wrapping and Markdown's marks make no difference.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Deserialize;

use crate::agents::screen_text::{self, letters};

/// The ending of a conversation is this many letters of its last message that is long enough.
const ENDING: usize = 40;
const SHORTEST_ENDING: usize = 20;
/// A shorter line could be from anywhere, unless it is a whole message.
const SHORTEST_LINE: usize = 12;
/// With this many of its lines in view, a conversation is on the screen though its ending is not.
const MANY_LINES: usize = 3;

/// A stored conversation that the pane may be showing.
pub struct Candidate {
    pub id: String,
    /// The letters of its last messages, oldest first.
    messages: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Shown {
    One(String),
    /// These may be on the screen, and none of them for certain.
    Unclear(Vec<String>),
}

/// The letters of each line that has any.
pub struct Screen {
    lines: Vec<String>,
}

/// What the screen shows of one candidate.
struct Evidence<'a> {
    candidate: &'a Candidate,
    has_ending: bool,
    /// Its ending and more: its last message alone may have been pasted into another conversation.
    has_context: bool,
    lines: BTreeSet<usize>,
}

impl Candidate {
    /// Takes the string values of `key` in some JSON, which may be cut off at either end.
    pub fn from_json(id: String, json: &str, key: &str) -> Self {
        let mut messages = Vec::new();
        for (at, label) in json.match_indices(&format!("\"{key}\":")) {
            let mut value = serde_json::Deserializer::from_str(&json[at + label.len()..]);
            messages.extend(String::deserialize(&mut value).map(|text| letters(&text)));
        }
        Self { id, messages }
    }

    pub fn has_messages(&self) -> bool {
        !self.messages.is_empty()
    }

    fn last_message(&self) -> Option<&str> {
        let is_long = |message: &&String| message.chars().count() >= SHORTEST_ENDING;
        self.messages.iter().rfind(is_long).map(String::as_str)
    }

    fn ending(&self) -> Option<&str> {
        Some(screen_text::ending(self.last_message()?, ENDING))
    }

    fn contains(&self, text: &str) -> bool {
        self.messages.iter().any(|message| message.contains(text))
    }

    fn has_line(&self, line: &str) -> bool {
        if is_long(line) { self.contains(line) } else { self.messages.iter().any(|m| m == line) }
    }
}

impl Screen {
    pub fn new(text: &str) -> Self {
        Self { lines: text.lines().map(letters).filter(|line| !line.is_empty()).collect() }
    }

    /// Whether it shows the candidate's ending, and what came before its last message.
    pub fn shows_plainly(&self, candidate: &Candidate) -> bool {
        self.evidence(candidate).has_context
    }

    /// The conversation on the screen. `known` is the one that the pane had so far: it takes less
    /// to keep that than to tie the pane to another.
    pub fn identify(&self, candidates: &[Candidate], known: Option<&str>) -> Shown {
        let all: Vec<_> = candidates.iter().map(|candidate| self.evidence(candidate)).collect();
        let wins = |one: &&Evidence| {
            let mut rivals = all.iter().filter(|other| other.is_rival_of(one));
            if known == Some(&one.candidate.id) {
                one.is_in_view() && rivals.all(|rival| rival.has_less_than(one))
            } else {
                one.has_context && rivals.next().is_none()
            }
        };
        if let Ok(only) = all.iter().filter(wins).exactly_one() {
            return Shown::One(only.candidate.id.clone());
        }
        let possible = all.iter().filter(|one| one.has_ending || !one.lines.is_empty());
        Shown::Unclear(possible.map(|one| one.candidate.id.clone()).collect())
    }

    fn evidence<'a>(&self, candidate: &'a Candidate) -> Evidence<'a> {
        let numbered = self.lines.iter().enumerate();
        let lines: BTreeSet<_> =
            numbered.filter(|(_, line)| candidate.has_line(line)).map(|(at, _)| at).collect();
        let ending_line = candidate.ending().and_then(|ending| self.line_of(ending));
        let last_message = candidate.last_message().unwrap_or_default();
        // A message that reaches the top has pushed what came before it off the screen.
        let top = self.lines.iter().position(|line| is_long(line));
        let is_context = |&at: &usize| Some(at) == top || !last_message.contains(&self.lines[at]);
        let has_context = ending_line.is_some_and(|end| lines.range(..end).any(is_context));
        Evidence { candidate, has_ending: ending_line.is_some(), has_context, lines }
    }

    /// The line in which the last occurrence of some letters ends.
    fn line_of(&self, text: &str) -> Option<usize> {
        let end = self.lines.concat().rfind(text)? + text.len();
        let mut length = 0;
        self.lines.iter().position(|line| {
            length += line.len();
            length >= end
        })
    }
}

impl Evidence<'_> {
    fn is_in_view(&self) -> bool {
        self.has_ending || self.lines.len() >= MANY_LINES
    }

    /// Whether the screen could be showing this conversation in place of the other.
    fn is_rival_of(&self, other: &Self) -> bool {
        let has_its_words =
            other.candidate.ending().is_some_and(|end| self.candidate.contains(end));
        let is_as_visible = self.lines.len() >= other.lines.len().max(MANY_LINES);
        self.candidate.id != other.candidate.id
            && (self.has_ending || has_its_words || is_as_visible)
    }

    fn has_less_than(&self, other: &Self) -> bool {
        self.lines.is_subset(&other.lines) && self.lines != other.lines
    }
}

fn is_long(line: &str) -> bool {
    line.chars().count() >= SHORTEST_LINE
}
