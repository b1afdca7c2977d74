//! `chats/session-<minute>-<start of the id>.jsonl`: a header, then messages and changes to both.
//!
//! A Gemini that starts deletes every chat of its directory that is empty or old, also under a
//! live process. That one then writes the file again without a header, and cannot resume it.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp, civil};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::adapter::{Said, Speaker};
use crate::agents::{files, jsonl};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Line {
    session_id: Option<String>,
    start_time: Option<Timestamp>,
    r#type: String,
    timestamp: Timestamp,
    content: Value,
    tool_calls: Vec<Value>,
    #[serde(rename = "$set")]
    set: Value,
}

impl Line {
    fn parse(bytes: impl AsRef<[u8]>) -> Self {
        jsonl::parse(bytes.as_ref()).unwrap_or_default()
    }

    /// What a person wrote, as opposed to the context that opens every chat.
    fn prompt(&self) -> Option<&str> {
        let text = self.content.as_str().or(self.content[0]["text"].as_str())?;
        (self.r#type == "user" && !text.starts_with("<session_context>")).then_some(text)
    }

    fn is_turn(&self) -> bool {
        self.r#type == "gemini" || self.prompt().is_some()
    }
}

pub fn is_turn(line: &[u8]) -> bool {
    Line::parse(line).is_turn()
}

pub fn said(line: &[u8]) -> Option<Said> {
    let line = Line::parse(line);
    let speaker = match line.prompt() {
        Some(text) if text.starts_with("User has manually exited Plan Mode") => return None,
        Some(_) => Speaker::User,
        // A message is written again with each change to its tool calls.
        None if line.r#type == "gemini" && line.tool_calls.is_empty() => Speaker::Agent,
        None => return None,
    };
    Some(Said { speaker, text: files::text(&line.content)?, at: Some(line.timestamp) })
}

pub fn has_turns(path: &Path) -> bool {
    jsonl::lines(path).any(|line| is_turn(&line))
}

pub fn first_prompt(path: &Path) -> Option<String> {
    jsonl::lines(path).find_map(|line| Line::parse(line).prompt().map(files::title))
}

pub fn name_ending(id: &str) -> String {
    format!("-{id:.8}.jsonl")
}

/// Appends what a lost header said, and a date that keeps a Gemini that starts at the same moment
/// from deleting the chat.
pub fn make_resumable(path: &Path, id: &str) -> io::Result<()> {
    if !has_turns(path) {
        return Ok(());
    }
    let mut set = json!({"kind": "main", "lastUpdated": format!("{:.3}", Timestamp::now())});
    if header(path).session_id.is_none() {
        set["sessionId"] = id.into();
        // It has to be there, but is not compared with anything.
        set["projectHash"] = "unknown".into();
    }
    jsonl::append(path, &json!({"$set": set}))
}

/// Whether Gemini has loaded the chat since its last turn, and since [`make_resumable`].
pub fn was_reopened(path: &Path) -> bool {
    let lines = jsonl::lines_backwards(path, u64::MAX).map(Line::parse);
    let mut since = lines.take_while(|line| !line.is_turn() && line.set["kind"].is_null());
    since.any(|line| line.set["sessionId"].is_string())
}

fn header(path: &Path) -> Line {
    jsonl::lines(path).next().map(Line::parse).unwrap_or_default()
}

#[derive(Clone, Debug)]
pub struct Chat {
    pub id: String,
    pub path: PathBuf,
    /// When it was begun: a moment, or without a header the minute in its name.
    pub begun: Range<Timestamp>,
}

impl Chat {
    /// Without a header the id is the one in `known_ids` that fits the name, or else a new one that
    /// does, which [`make_resumable`] makes true.
    pub fn read<'a>(path: PathBuf, mut known_ids: impl Iterator<Item = &'a str>) -> Option<Self> {
        let stem = files::name(&path).strip_prefix("session-")?.strip_suffix(".jsonl")?;
        let header = header(&path);
        if let (Some(id), Some(start)) = (header.session_id, header.start_time) {
            let begun = start..start + SignedDuration::from_millis(1);
            return Some(Self { id, path, begun });
        }
        let minute = civil::DateTime::strptime("%Y-%m-%dT%H-%M", stem.get(..16)?).ok()?;
        let minute = jiff::tz::Offset::UTC.to_timestamp(minute).ok()?;
        let start = stem.rsplit('-').next()?;
        let id = known_ids.find(|id| id.starts_with(start)).map(str::to_owned);
        Some(Self {
            id: id.unwrap_or_else(|| format!("{start}-0000-4000-8000-000000000000")),
            begun: minute..minute + SignedDuration::from_mins(1),
            path,
        })
    }

    pub fn may_have_begun_in(&self, span: &Range<Timestamp>) -> bool {
        self.begun.start < span.end && span.start < self.begun.end
    }

    pub fn got_prompt(&self, text: &str, span: &Range<Timestamp>) -> bool {
        let messages =
            jsonl::lines_backwards(&self.path, u64::MAX).map(Line::parse).filter(Line::is_turn);
        messages.take_while(|line| line.timestamp >= span.start).any(|line| {
            span.contains(&line.timestamp)
                && line.prompt().is_some_and(|prompt| prompt.contains(text.trim()))
        })
    }
}
