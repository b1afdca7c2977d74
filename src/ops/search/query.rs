//! The words to look for, as they are in a message and as they may be in a line of JSON.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use memchr::{memchr, memrchr};
use regex::{Regex, RegexBuilder, bytes};

const MAX_LENGTH: usize = 500;
/// A piece of this many characters is rare enough, and a longer one only makes a larger pattern.
const MAX_PIECE: usize = 24;
/// How many characters a snippet has before the match, and from it on.
const BEFORE: usize = 40;
const AFTER: usize = 120;

/// Words that must all be in one message, in any order and any letter case.
#[derive(Clone)]
pub struct Query {
    words: Vec<Regex>,
    /// For each word, what a line of JSON must have if a message in it has the word. The first is
    /// the longest. Most lines fail this, and are never parsed.
    traces: Vec<bytes::Regex>,
}

impl Query {
    /// A word with spaces in it is a phrase.
    pub fn new(words: &[String]) -> Result<Self> {
        let words = words.iter().map(|word| word.trim()).filter(|w| !w.is_empty()).collect_vec();
        ensure!(!words.is_empty(), "give a word to search for");
        let length: usize = words.iter().map(|word| word.chars().count()).sum();
        ensure!(length <= MAX_LENGTH, "give at most {MAX_LENGTH} characters to search for");
        let mut pieces: Vec<_> = words.iter().map(|word| longest_plain_piece(word)).collect();
        pieces.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
        let traces = pieces.iter().map(|piece| bytes::Regex::new(&trace_pattern(piece)));
        let in_text = |word: &&str| {
            let pattern = word.split_whitespace().map(regex::escape).join(r"\s+");
            RegexBuilder::new(&pattern).case_insensitive(true).build()
        };
        let failure = "cannot search for that; give fewer words";
        Ok(Self {
            words: words.iter().map(in_text).collect::<Result<_, _>>().context(failure)?,
            traces: traces.collect::<Result<_, _>>().context(failure)?,
        })
    }

    /// The lines of some JSON that have all the traces, and so may hold a match.
    pub fn likely_lines<'j>(&self, mut json: &'j [u8]) -> impl Iterator<Item = &'j [u8]> {
        let with_first_trace = std::iter::from_fn(move || {
            let at = self.traces[0].shortest_match(json).filter(|_| !json.is_empty())?;
            let start = memrchr(b'\n', &json[..at]).map_or(0, |newline| newline + 1);
            let end = memchr(b'\n', &json[at..]).map_or(json.len(), |newline| at + newline);
            let line = &json[start..end];
            json = json.get(end + 1..).unwrap_or_default();
            Some(line)
        });
        with_first_trace.filter(|line| self.traces[1..].iter().all(|trace| trace.is_match(line)))
    }

    /// The text around the first word, on one line, if the message has all the words.
    pub fn snippet(&self, message: &str) -> Option<String> {
        let found = self.words[0].find(message)?;
        if !self.words[1..].iter().all(|word| word.is_match(message)) {
            return None;
        }
        let (before, rest) = message.split_at(found.start());
        let start = before.char_indices().nth_back(BEFORE - 1).map_or(0, |(index, _)| index);
        let end = rest.char_indices().nth(AFTER).map_or(rest.len(), |(index, _)| index);
        let text = &message[start..found.start() + end];
        let (open, close) =
            (if start > 0 { "…" } else { "" }, if end < rest.len() { "…" } else { "" });
        Some(format!("{open}{}{close}", text.split_whitespace().join(" ")))
    }
}

/// The longest part of a word without an ASCII character that some JSON writer escapes.
fn longest_plain_piece(word: &str) -> String {
    let may_be_escaped = |c: char| c.is_whitespace() || c.is_control() || "\"\\/<>&'=".contains(c);
    let piece = word.split(may_be_escaped).max_by_key(|piece| piece.len()).unwrap_or_default();
    piece.chars().take(MAX_PIECE).collect()
}

/// Matches a piece as it is, or as Python writes it: with `\uXXXX` for all that is not ASCII.
fn trace_pattern(piece: &str) -> String {
    let plain = regex::escape(piece);
    if piece.is_ascii() {
        return format!("(?i){plain}");
    }
    let escape = |c: char| match c {
        c if c.is_ascii() => regex::escape(&c.to_string()),
        c => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect(),
    };
    let mut escaped = String::new();
    for c in piece.chars() {
        let lower = c.to_uppercase().flat_map(char::to_lowercase);
        let cases = lower.chain(c.to_uppercase()).chain([c]).map(escape);
        escaped += &format!("(?:{})", cases.sorted().dedup().join("|"));
    }
    format!("(?i){plain}|{escaped}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::samples::seeded;

    fn query(words: &[&str]) -> Query {
        Query::new(&words.iter().map(|word| word.to_string()).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn all_the_words_must_be_there_in_any_case_and_none_is_a_pattern() {
        let message = "Die RÜCKGABE: 返金は\n  a.b (later)";
        for words in [&["rückgabe"][..], &["LATER", "返金"], &["返金は a.b"], &["(later)"]] {
            let whole = "Die RÜCKGABE: 返金は a.b (later)";
            assert_eq!(query(words).snippet(message).as_deref(), Some(whole));
        }
        for words in [&["later", "refund"][..], &["l.ter"], &["later die"]] {
            assert_eq!(query(words).snippet(message), None);
        }
        let long = format!("{0}needle{0}", "あ".repeat(500));
        let snippet = query(&["needle"]).snippet(&long).unwrap();
        assert_eq!(snippet, format!("…{}needle{}…", "あ".repeat(40), "あ".repeat(114)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

        #[test]
        fn no_line_with_a_match_is_passed_over(word in "[aZéÉ返😀\"\\\\/<(.][aZéÉ返😀\"\\\\/<(. \n]{0,6}") {
            let message = format!("x{}x", word.to_uppercase());
            let query = query(&[&word]);
            prop_assert!(query.snippet(&message).is_some());
            let json = serde_json::to_string(&message).unwrap();
            let escape = |unit: u16| match u8::try_from(unit) {
                Ok(byte @ ..128) if byte != b'<' => char::from(byte).to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            let ascii: String = json.encode_utf16().map(escape).collect();
            for line in [json, ascii] {
                prop_assert!(query.likely_lines(line.as_bytes()).next().is_some(), "{line}");
            }
        }
    }
}
