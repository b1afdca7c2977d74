//! `sessions/Y/M/D/rollout-<time>-<id>.jsonl`: a thread, written from its first prompt on.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::{command_line, files, jsonl};
use crate::model::Conversation;

/// Narrowest first.
pub const SANDBOXES: [&str; 3] = ["read-only", "workspace-write", "danger-full-access"];

#[derive(Deserialize)]
struct Line<Payload> {
    timestamp: Timestamp,
    r#type: String,
    payload: Payload,
}

#[derive(Deserialize)]
struct Event {
    r#type: Option<String>,
}

fn parse<Payload: for<'a> Deserialize<'a>>(line: &[u8]) -> Option<Line<Payload>> {
    serde_json::from_slice(line).ok()
}

pub fn is_turn(line: &[u8]) -> bool {
    parse::<Event>(line).is_some_and(|line| line.r#type == "response_item")
}

/// The thread that a rollout's name ends in. The file may have been deleted while open.
pub fn id_in(name: &str) -> Option<&str> {
    let stem = name.strip_prefix("rollout-")?.split_once(".jsonl")?.0;
    stem.get(stem.len().checked_sub(36)?..).filter(|id| command_line::is_uuid(id))
}

pub fn all(home: &Path) -> impl Iterator<Item = PathBuf> {
    let below = |directory: PathBuf| files::entries(&directory);
    below(home.join("sessions")).flat_map(below).flat_map(below).flat_map(below)
}

/// Where the rollout is, or else belongs.
pub fn locate(home: &Path, conversation: &Conversation) -> PathBuf {
    let id = &*conversation.id;
    let last_seen = conversation.transcript.as_ref().map(|path| path.path().to_owned());
    (last_seen.clone().filter(|path| path.exists()))
        .or_else(|| all(home).find(|path| id_in(files::name(path)) == Some(id)))
        .or(last_seen)
        .unwrap_or_else(|| home.join(usual_path(id)))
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
    thread_source: Option<String>,
}

impl Head {
    /// As opposed to a sub-agent's or a reviewer's.
    pub fn is_started_by_user(&self) -> bool {
        self.thread_source.as_ref().is_none_or(|source| source == "user")
    }
}

pub fn head(path: &Path) -> Option<Head> {
    Some(parse(&jsonl::lines(path).next()?)?.payload)
}

pub struct LastTurn {
    pub at: Timestamp,
    pub is_over: bool,
}

pub fn last_turn(path: &Path) -> Option<LastTurn> {
    jsonl::lines_backwards(path, u64::MAX).find_map(|bytes| {
        let line = parse::<Event>(&bytes)?;
        let is_over = match line.payload.r#type.as_deref()? {
            "task_complete" | "turn_aborted" => true,
            "task_started" | "reasoning" | "function_call" => false,
            _ => return None,
        };
        Some(LastTurn { at: line.timestamp, is_over })
    })
}

/// What was last in force inside the thread, which may differ from what it was launched with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub cwd: PathBuf,
    pub model: Option<String>,
    /// An index into [`SANDBOXES`].
    pub sandbox: usize,
    pub asks: bool,
    pub auto_review: bool,
}

pub fn settings(path: &Path) -> Option<Settings> {
    jsonl::lines_backwards(path, u64::MAX)
        .filter(|line| jsonl::mentions(line, "\"approval_policy\""))
        .find_map(|line| settings_in(&line))
}

fn settings_in(line: &[u8]) -> Option<Settings> {
    let line = parse::<Value>(line)?;
    let settings = match line.r#type.as_str() {
        "turn_context" => &line.payload,
        _ => line.payload.get("thread_settings")?,
    };
    let named = SANDBOXES.iter().position(|mode| settings["sandbox_policy"]["type"] == *mode);
    let sandbox = named.unwrap_or_else(|| {
        match settings["permission_profile"]["file_system"]["entries"].as_array() {
            Some(entries) => entries.iter().any(|entry| entry["access"] == "write").into(),
            None => SANDBOXES.len() - 1,
        }
    });
    Some(Settings {
        cwd: settings["cwd"].as_str()?.into(),
        model: settings["model"].as_str().map(str::to_owned),
        sandbox,
        asks: settings["approval_policy"] != "never",
        auto_review: settings["approvals_reviewer"] == "auto_review",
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
        assert_eq!(id_in(&open_but_deleted), Some(id));
    }

    #[test]
    fn a_change_of_permissions_counts_before_the_next_turn() {
        let sandbox_of = |profile| {
            let settings =
                json!({"cwd": "/a", "approval_policy": "never", "permission_profile": profile});
            let line = json!({"timestamp": Timestamp::UNIX_EPOCH, "type": "event_msg", "payload": {"thread_settings": settings}});
            SANDBOXES[settings_in(line.to_string().as_bytes()).unwrap().sandbox]
        };
        let with =
            |access| json!({"file_system": {"entries": [{"access": "read"}, {"access": access}]}});
        assert_eq!(sandbox_of(with("read")), "read-only");
        assert_eq!(sandbox_of(with("write")), "workspace-write");
        assert_eq!(sandbox_of(json!({"type": "disabled"})), "danger-full-access");
    }
}
