//! Which chat a process is in: first the one that it started in, then where typed lines led it.

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::PathBuf;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::chat::{Chat, has_turns, was_reopened};
use super::project::{Said, Typed};
use crate::agents::files;
use crate::model::Session;

/// A process begins its first chat within this time.
const START_UP: SignedDuration = SignedDuration::from_secs(60);
/// A typed line has reached its chat within this time.
pub const HANDLING: SignedDuration = SignedDuration::from_secs(10);

/// How a live Gemini was started.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub at: Timestamp,
    /// The chat that it started in, if its command line or its record says.
    pub id: Option<String>,
    pub resumes: bool,
}

#[derive(Debug, PartialEq)]
pub enum Tie {
    Chat(String),
    /// Its chat is empty, and not on disk.
    Nothing,
    OneOf(Vec<String>),
}

/// All that has happened in a directory since a process started.
pub struct Evidence<'a> {
    /// The files of its chats.
    pub chats: &'a [PathBuf],
    pub start: &'a Start,
    /// By any process. Oldest first.
    pub typed: &'a [Typed],
}

/// Of a record's conversations, the one under which its process logs.
pub fn launch_id<'r>(session: &'r Session, typed: &[Typed]) -> Option<&'r str> {
    let logged = |line: &Typed| session.conversations().find(|known| known.id == *line.session_id);
    let first = typed.iter().find_map(logged);
    Some(&first.or(session.conversation.get())?.id)
}

impl Start {
    fn first_minute(&self) -> Range<Timestamp> {
        self.at..self.at + START_UP
    }

    fn may_have_started_in(&self, chat: &Chat) -> bool {
        if self.resumes {
            chat.begun.start < self.at
        } else {
            chat.may_have_begun_in(&self.first_minute())
        }
    }
}

fn handling(line: &Typed) -> Range<Timestamp> {
    line.timestamp..line.timestamp + HANDLING
}

fn ids<'c>(chats: impl IntoIterator<Item = &'c Chat>) -> Vec<String> {
    chats.into_iter().map(|chat| chat.id.clone()).collect()
}

impl Evidence<'_> {
    fn chats_written_since(&self, since: Timestamp, wanted: impl Fn(&Chat) -> bool) -> Vec<Chat> {
        // File times come from a coarser clock.
        let since = since - SignedDuration::from_millis(20);
        let known_ids = || self.typed.iter().map(|line| line.session_id.as_str());
        let paths = self.chats.iter().filter(|path| files::modified(path) >= Some(since)).sorted();
        paths.filter_map(|path| Chat::read(path.clone(), known_ids())).filter(wanted).collect()
    }

    pub fn typed_under<'s>(&'s self, id: &'s str) -> impl DoubleEndedIterator<Item = &'s Typed> {
        self.typed.iter().filter(move |line| line.session_id == id)
    }

    /// The chat that a process started in which was not told one. `others` are the other live
    /// Geminis in its directory.
    pub fn first_chat(&self, others: &[Start]) -> Tie {
        let is_taken = |chat: &Chat| {
            let was_logged = self.typed_under(&chat.id).next().is_some();
            let clears = self.typed.iter().filter(|line| line.said() == Said::Clear);
            others.iter().any(|other| other.id.as_ref() == Some(&chat.id))
                || self.typed_under(&chat.id).next_back().is_some_and(|line| line.said() == Said::Quit)
                || (!was_logged && clears.map(handling).any(|span| chat.may_have_begun_in(&span)))
                // A start also writes a summary into some older chat.
                || (chat.begun.end <= self.start.at && !was_logged && !was_reopened(&chat.path))
        };
        let chats = self.chats_written_since(self.start.at, |chat| !is_taken(chat));
        let is_contested = |chat: &Chat| {
            others.iter().any(|other| other.id.is_none() && other.may_have_started_in(chat))
        };
        let (likely, unlikely): (Vec<_>, Vec<_>) =
            chats.iter().partition(|chat| self.start.may_have_started_in(chat));
        match likely.as_slice() {
            [chat] if !is_contested(chat) => Tie::Chat(chat.id.clone()),
            [] if self.start.resumes => Tie::OneOf(ids(unlikely)),
            [] => {
                // It may have been held up, as by a login.
                let late = unlikely
                    .into_iter()
                    .filter(|chat| chat.begun.end > self.start.at && !is_contested(chat));
                Some(ids(late)).filter(|ids| !ids.is_empty()).map_or(Tie::Nothing, Tie::OneOf)
            }
            _ => Tie::OneOf(ids(likely)),
        }
    }

    /// The chat that the process which started in `first` is in now.
    pub fn current_chat(&self, first: &str) -> Tie {
        let mut last_prompt = None;
        for line in self.typed_under(first).rev() {
            match (line.said(), last_prompt) {
                (Said::Prompt, None) => last_prompt = Some(line),
                (Said::Clear | Said::Browse, Some(prompt)) => {
                    let chats = self.chats_written_since(prompt.timestamp, |chat| {
                        chat.got_prompt(&prompt.message, &handling(prompt))
                    });
                    let [chat] = &chats[..] else { return Tie::OneOf(ids(&chats)) };
                    return Tie::Chat(chat.id.clone());
                }
                (Said::Clear, None) => {
                    let chats = self.chats_written_since(line.timestamp, |chat| {
                        chat.may_have_begun_in(&handling(line)) && !has_turns(&chat.path)
                    });
                    let [chat] = &chats[..] else { return Tie::Nothing };
                    return Tie::Chat(chat.id.clone());
                }
                (Said::Browse, None) => {
                    let chats =
                        self.chats_written_since(line.timestamp, |chat| was_reopened(&chat.path));
                    // Another process may have reopened it, so even one is not certain.
                    if !chats.is_empty() {
                        return Tie::OneOf(ids(&chats));
                    }
                }
                _ => {}
            }
        }
        Tie::Chat(first.into())
    }
}
