use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

fn id(letter: char) -> String {
    format!("{}-1111-4111-8111-111111111111", letter.to_string().repeat(8))
}

fn fresh(second: i64) -> Start {
    Start { at: at(second), ..Start::default() }
}

/// A project's files, written as Gemini writes them.
struct Directory {
    chats: TempDir,
    typed: Vec<Typed>,
}

impl Directory {
    fn new() -> Self {
        Self { chats: tempfile::tempdir().unwrap(), typed: Vec::new() }
    }

    fn append(&self, chat: char, second: i64, line: &Value) {
        let chats = self.chats.path();
        let ending = super::super::chat::name_ending(&id(chat));
        let paths = files::list(chats).unwrap();
        let existing = paths.into_iter().find(|path| files::name(path).ends_with(&ending));
        let minute = at(second).strftime("%Y-%m-%dT%H-%M");
        let path = existing.unwrap_or_else(|| chats.join(format!("session-{minute}{ending}")));
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        writeln!(file, "{line}").unwrap();
        file.set_modified(at(second).try_into().unwrap()).unwrap();
    }

    fn begin(&self, chat: char, second: i64) {
        self.append(chat, second, &json!({"sessionId": id(chat), "startTime": at(second)}));
    }

    fn reopen(&self, chat: char, second: i64) {
        self.append(chat, second, &json!({"$set": {"sessionId": id(chat)}}));
    }

    fn type_line(&mut self, first: char, second: i64, message: &str) {
        let line = Typed { session_id: id(first), message: message.into(), timestamp: at(second) };
        self.typed.push(line);
    }

    fn prompt(&mut self, first: char, chat: char, second: i64) {
        self.type_line(first, second, "hello");
        let message =
            json!({"type": "user", "timestamp": at(second), "content": [{"text": "hello"}]});
        self.append(chat, second, &message);
    }

    fn scan(&self, start: &Start, ask: impl Fn(&Evidence) -> Tie) -> Tie {
        let chats = &files::list(self.chats.path()).unwrap();
        let since = self.typed.iter().filter(|line| line.timestamp >= start.at);
        ask(&Evidence { chats, start, typed: &since.cloned().collect::<Vec<_>>() })
    }

    fn first_chat(&self, start: &Start, others: &[Start]) -> Tie {
        self.scan(start, |evidence| evidence.first_chat(others))
    }

    fn current_chat(&self, first: char) -> Tie {
        self.scan(&fresh(0), |evidence| evidence.current_chat(&id(first)))
    }
}

#[test]
fn a_gemini_that_started_alone_is_in_the_chat_that_it_began() {
    let mut directory = Directory::new();
    assert_eq!(directory.first_chat(&fresh(0), &[]), Tie::Nothing);
    directory.begin('a', 3);
    directory.type_line('a', 20, "/clear");
    directory.begin('b', 21);
    directory.begin('c', 603);
    directory.prompt('c', 'c', 610);
    assert_eq!(directory.first_chat(&fresh(0), &[fresh(600)]), Tie::Chat(id('a')));
    assert_eq!(directory.first_chat(&fresh(600), &[fresh(0)]), Tie::Chat(id('c')));
}

#[test]
fn two_that_started_together_are_in_doubt_unless_one_was_given_its_id() {
    let directory = Directory::new();
    directory.begin('b', 4);
    // The second has deleted the first one's empty chat.
    assert_eq!(directory.first_chat(&fresh(0), &[fresh(1)]), Tie::OneOf(vec![id('b')]));
    directory.begin('a', 3);
    assert_eq!(directory.first_chat(&fresh(0), &[fresh(1)]), Tie::OneOf(vec![id('a'), id('b')]));
    let told = Start { id: Some(id('b')), ..fresh(1) };
    assert_eq!(directory.first_chat(&fresh(0), &[told]), Tie::Chat(id('a')));
}

#[test]
fn the_chat_of_one_that_came_and_went_is_not_taken() {
    let mut directory = Directory::new();
    directory.begin('b', 10);
    directory.prompt('b', 'b', 15);
    directory.type_line('b', 20, "/quit");
    assert_eq!(directory.first_chat(&fresh(0), &[]), Tie::Nothing);
    directory.begin('c', 600);
    assert_eq!(directory.first_chat(&fresh(0), &[]), Tie::OneOf(vec![id('c')]));
}

#[test]
fn a_chat_that_lost_its_header_is_known_by_its_name() {
    let mut directory = Directory::new();
    directory.prompt('a', 'a', 30);
    assert_eq!(directory.first_chat(&fresh(0), &[]), Tie::Chat(id('a')));
}

#[test]
fn a_resume_of_the_latest_is_in_the_reopened_chat_not_the_summarised_one() {
    let directory = Directory::new();
    directory.begin('a', -900);
    directory.begin('b', -600);
    directory.reopen('a', 3);
    directory.append('b', 4, &json!({"$set": {"summary": "old"}}));
    let start = Start { resumes: true, ..fresh(0) };
    assert_eq!(directory.first_chat(&start, &[]), Tie::Chat(id('a')));
}

#[test]
fn clear_is_followed_at_once_and_resume_at_the_next_prompt() {
    let mut directory = Directory::new();
    directory.begin('a', 3);
    directory.prompt('a', 'a', 10);
    directory.type_line('a', 20, "/clear");
    directory.begin('b', 21);
    assert_eq!(directory.current_chat('a'), Tie::Chat(id('b')));
    directory.prompt('a', 'b', 30);
    directory.begin('c', 50);
    directory.prompt('c', 'c', 55);
    directory.type_line('a', 60, "/resume");
    assert_eq!(directory.current_chat('a'), Tie::Chat(id('b')));
    directory.reopen('a', 65);
    assert_eq!(directory.current_chat('a'), Tie::OneOf(vec![id('a')]));
    directory.prompt('a', 'a', 70);
    assert_eq!(directory.current_chat('a'), Tie::Chat(id('a')));
}
