//! `sessions/Y/M/D/rollout-<time>-<thread>.jsonl`: a thread, written from its first prompt on.
//!
//! A fork, and an edit of an earlier message, begin a file that holds the later turns only. Its
//! first line names the file that it continues. An edit keeps the thread's id, and its file is
//! called `rollout-<time>-<thread>_<file>.jsonl`.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::permissions::Permissions;
use crate::agents::adapter::{Said, Speaker};
use crate::agents::{command_line, files, jsonl};
use crate::model::Conversation;

pub const DIRECTORY: &str = "sessions";

#[derive(Deserialize)]
struct Line<Payload> {
    timestamp: Timestamp,
    r#type: String,
    payload: Payload,
}

#[derive(Deserialize)]
struct Event {
    r#type: Option<String>,
    history_base: Option<Base>,
}

#[derive(Deserialize)]
struct Base {
    /// The last id in the name of that file, which after an edit is not the thread's.
    thread_id: String,
}

/// A first line that names an earlier file stands for the turns in it.
pub fn is_turn(line: &[u8]) -> bool {
    jsonl::parse::<Line<Event>>(line)
        .is_some_and(|line| line.r#type == "response_item" || line.payload.history_base.is_some())
}

/// The items that the terminal shows. What the model is sent has context mixed in.
pub fn said(line: &[u8]) -> Option<Said> {
    if !jsonl::mentions(line, "\"event_msg\"") {
        return None;
    }
    let Line { timestamp, payload, .. } = jsonl::parse::<Line<Value>>(line)?;
    let item = if payload["type"] == "item_completed" { &payload["item"] } else { &payload };
    let speaker = match item["type"].as_str()? {
        "UserMessage" | "user_message" => Speaker::User,
        "AgentMessage" | "agent_message" => Speaker::Agent,
        _ => return None,
    };
    let text = files::text(item.get("content").or(item.get("message"))?)?;
    Some(Said { speaker, text, at: Some(timestamp) })
}

/// The thread's id and the file's, from a rollout's name. It may have been deleted while open.
fn ids_in(name: &str) -> Option<(&str, &str)> {
    fn last_id(text: &str) -> Option<&str> {
        text.get(text.len().checked_sub(36)?..).filter(|id| command_line::is_uuid(id))
    }
    let stem = name.strip_prefix("rollout-")?.split_once(".jsonl")?.0;
    Some((last_id(stem.split('_').next()?)?, last_id(stem)?))
}

pub fn thread_of(path: &Path) -> Option<&str> {
    Some(ids_in(files::name(path))?.0)
}

/// The id of the file itself. Those of one thread sort by age.
pub fn file_id(path: &Path) -> Option<&str> {
    Some(ids_in(files::name(path))?.1)
}

pub fn all(home: &Path) -> io::Result<Vec<PathBuf>> {
    all_from(home, home)
}

/// The rollouts from the day that has the directory `first` on.
fn all_from(home: &Path, first: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = vec![home.join(DIRECTORY)];
    for _level in ["year", "month", "day", "file"] {
        paths.retain(|directory| **directory >= *first || first.starts_with(directory));
        let lists = paths.iter().map(|directory| files::list(directory));
        paths = lists.collect::<io::Result<Vec<_>>>()?.concat();
    }
    Ok(paths)
}

/// Where the thread's newest file is, or else belongs. An older one never stands in for it.
pub fn locate(home: &Path, conversation: &Conversation) -> PathBuf {
    let last_seen = conversation.transcript.as_ref().map(|path| path.path().to_owned());
    let is_there = |path: &&Path| path.starts_with(home) && path.exists();
    let first_day = last_seen.as_deref().filter(is_there).and_then(Path::parent);
    // Where it cannot be looked for, the place on record is still the best that is known.
    let mut known = all_from(home, first_day.unwrap_or(home)).unwrap_or_default();
    known.retain(|path| thread_of(path) == Some(&conversation.id));
    known.extend(last_seen);
    let newest =
        known.into_iter().max_by_key(|path| (file_id(path).map(str::to_owned), path.exists()));
    newest.unwrap_or_else(|| home.join(usual_path(&conversation.id)))
}

/// The files that a rollout continues, newest first, as far as they are there.
pub fn bases(home: &Path, path: &Path) -> Vec<PathBuf> {
    let base_of = |path: &Path| Some(head(path)?.history_base?.thread_id);
    let mut wanted = base_of(path);
    let mut others = if wanted.is_some() { all(home).unwrap_or_default() } else { Vec::new() };
    let mut chain = Vec::new();
    while let Some(id) = &wanted
        && let Some(at) = others.iter().position(|other| file_id(other) == Some(id))
    {
        let base = others.swap_remove(at);
        wanted = base_of(&base);
        chain.push(base);
    }
    chain
}

/// An id starts with the time at which its thread was made, in milliseconds.
fn usual_path(id: &str) -> String {
    let digits: String = id.chars().filter(|c| *c != '-').take(12).collect();
    let made =
        i64::from_str_radix(&digits, 16).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    let start = made.unwrap_or_default().strftime("sessions/%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S");
    format!("{start}-{id}.jsonl")
}

/// The first line.
#[derive(Deserialize)]
pub struct Head {
    pub timestamp: Timestamp,
    pub cwd: PathBuf,
    pub forked_from_id: Option<String>,
    thread_source: Option<String>,
    history_base: Option<Base>,
}

impl Head {
    /// As opposed to a sub-agent's or a reviewer's.
    pub fn is_started_by_user(&self) -> bool {
        self.thread_source.as_ref().is_none_or(|source| source == "user")
    }
}

pub fn head(path: &Path) -> Option<Head> {
    Some(jsonl::parse::<Line<Head>>(&jsonl::lines(path).next()?)?.payload)
}

pub struct LastTurn {
    pub at: Timestamp,
    pub is_over: bool,
    pub was_completed: bool,
}

pub fn last_turn(path: &Path) -> Option<LastTurn> {
    jsonl::lines_backwards(path, u64::MAX).find_map(|bytes| {
        let line = jsonl::parse::<Line<Event>>(&bytes)?;
        let event = line.payload.r#type?;
        let is_over = match &*event {
            "task_complete" | "turn_aborted" => true,
            "task_started" | "reasoning" | "function_call" => false,
            _ => return None,
        };
        Some(LastTurn { at: line.timestamp, is_over, was_completed: event == "task_complete" })
    })
}

/// What was last in force inside the thread, which may differ from what it was launched with.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub cwd: PathBuf,
    pub model: Option<String>,
    pub permissions: Permissions,
}

pub fn settings(path: &Path) -> Option<Settings> {
    jsonl::lines_backwards(path, u64::MAX)
        .filter(|line| jsonl::mentions(line, "\"approval_policy\""))
        .find_map(|line| settings_in(&line))
}

fn settings_in(line: &[u8]) -> Option<Settings> {
    let line = jsonl::parse::<Line<Value>>(line)?;
    let settings = match line.r#type.as_str() {
        "turn_context" => &line.payload,
        _ => line.payload.get("thread_settings")?,
    };
    Some(Settings {
        cwd: settings["cwd"].as_str()?.into(),
        model: settings["model"].as_str().map(str::to_owned),
        permissions: Permissions::in_settings(settings),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rollout_is_named_for_the_time_in_its_id() {
        let id = "01a2aefb-625e-74c2-9e17-c539dda8a2fb";
        let path = usual_path(id);
        assert_eq!(path, format!("sessions/2026/12/25/rollout-2026-12-25T20-54-00-{id}.jsonl"));
        let open_but_deleted = format!("{} (deleted)", files::name(path.as_ref()));
        assert_eq!(ids_in(&open_but_deleted), Some((id, id)));
    }

    #[test]
    fn the_newest_file_is_the_thread_even_when_it_is_gone_or_was_never_seen() {
        let home = tempfile::tempdir().unwrap();
        let id = |n| format!("01a2aefb-625e-74c2-9e17-00000000000{n}");
        let write = |day, name: String, base: Option<String>| {
            let directory = home.path().join(format!("sessions/2026/12/{day}"));
            let path = directory.join(format!("rollout-2026-12-{day}T10-00-00-{name}.jsonl"));
            let (now, base) = (Timestamp::UNIX_EPOCH, base.map(|id| json!({"thread_id": id})));
            let head = json!({"timestamp": now, "cwd": "/", "history_base": base});
            let line = json!({"timestamp": now, "type": "session_meta", "payload": head});
            std::fs::create_dir_all(directory).unwrap();
            std::fs::write(&path, format!("{line}\n")).unwrap();
            path
        };
        let first = write(24, id(1), None);
        let edit = write(25, format!("{}_{}", id(1), id(2)), Some(id(1)));
        let fork = write(26, id(3), Some(id(2)));
        assert_eq!(bases(home.path(), &fork), [edit.clone(), first.clone()]);

        let locate = |seen: &Path| locate(home.path(), &Conversation::at(&id(1), Some(seen)));
        assert_eq!(locate(&first), edit);
        std::fs::remove_file(&edit).unwrap();
        assert_eq!(locate(&edit), edit);
    }
}
