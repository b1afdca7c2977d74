//! `session-state/<id>/`: a session's events, written from its first prompt on, and its name.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::mode::Execution;
use crate::agents::adapter::{Said, Speaker};
use crate::agents::{files, jsonl};

pub const SESSIONS: &str = "session-state";
const SEARCHED_FOR_A_TURN: u64 = 1 << 20;

pub struct SessionState {
    pub directory: PathBuf,
}

/// What was last in force inside the session, which may differ from what it was launched with.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub allows_all: Option<bool>,
    pub execution: Option<Execution>,
    pub model: Option<String>,
    pub cwd: Option<String>,
}

/// The session that an open file locks.
pub fn held_through(path: &Path) -> Option<String> {
    let directory = path.parent()?;
    let is_lock = files::name(path).ends_with(".hold") && directory.parent()?.ends_with(SESSIONS);
    is_lock.then(|| files::name(directory).into())
}

pub fn is_turn(line: &[u8]) -> bool {
    let event: Value = jsonl::parse(line).unwrap_or_default();
    event["type"] == "user.message" || event["type"] == "assistant.message"
}

pub fn said(line: &[u8]) -> Option<Said> {
    if !jsonl::mentions(line, ".message\"") {
        return None;
    }
    let event: Value = jsonl::parse(line)?;
    let speaker = match event["type"].as_str()? {
        "user.message" => Speaker::User,
        "assistant.message" => Speaker::Agent,
        _ => return None,
    };
    Some(Said { speaker, text: files::text(&event["data"]["content"])?, at: jsonl::time(&event) })
}

impl SessionState {
    pub fn new(home: &Path, id: &str) -> Self {
        Self { directory: home.join(SESSIONS).join(id) }
    }

    pub fn events(&self) -> PathBuf {
        self.directory.join("events.jsonl")
    }

    /// A one-line value in `workspace.yaml`.
    pub fn field(&self, key: &str) -> Option<String> {
        let text = fs::read_to_string(self.directory.join("workspace.yaml")).ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))?;
        let is_one_line = !value.starts_with(['|', '>']);
        is_one_line.then(|| files::title(value.trim_matches(['"', '\''])))
    }

    /// The first prompt also names the session, which still shows if the events are gone.
    pub fn was_prompted(&self) -> bool {
        let is_named_after_prompt =
            self.field("name").is_some() && self.field("user_named").as_deref() == Some("false");
        is_named_after_prompt || jsonl::lines(&self.events()).any(|line| is_turn(&line))
    }

    /// When a turn last went on. The file's own time would not do: a resume and an exit write too.
    pub fn last_turn_event(&self) -> Option<Timestamp> {
        let mut events = jsonl::lines_backwards(&self.events(), SEARCHED_FOR_A_TURN);
        events.find_map(|line| {
            let event: Value = jsonl::parse(&line)?;
            let (source, _) = event["type"].as_str()?.split_once('.')?;
            jsonl::time(&event).filter(|_| ["user", "assistant", "tool"].contains(&source))
        })
    }

    /// Whether the events begin with a whole line of another kind than they always have.
    pub fn has_unknown_format(&self) -> bool {
        let first = jsonl::lines(&self.events()).next();
        let event = first.and_then(|line| jsonl::parse::<Value>(&line));
        event.is_some_and(|event| event["type"].as_str().is_none_or(|kind| !kind.contains('.')))
    }

    pub fn is_working(&self, home: &Path) -> bool {
        let open: Value = files::json(&home.join("open-sessions-state.json")).unwrap_or_default();
        open[files::name(&self.directory)]["working"] == true
    }

    pub fn choices_since(&self, since: Timestamp) -> Choices {
        let mut choices = Choices::default();
        let lines = jsonl::lines(&self.events());
        for line in lines.filter(|line| jsonl::mentions(line, "\"type\":\"session.")) {
            let event: Value = jsonl::parse(&line).unwrap_or_default();
            if jsonl::time(&event).is_some_and(|time| time < since) {
                continue;
            }
            let data = &event["data"];
            let text = |value: &Value| value.as_str().map(str::to_owned);
            match event["type"].as_str().unwrap_or_default() {
                "session.permissions_changed" => {
                    choices.allows_all = data["allowAllPermissions"].as_bool()
                }
                "session.mode_changed" => {
                    choices.execution = data["newMode"].as_str().and_then(|name| name.parse().ok())
                }
                "session.model_change" => choices.model = text(&data["newModel"]),
                "session.start" | "session.resume" => choices.cwd = text(&data["context"]["cwd"]),
                "session.context_changed" => choices.cwd = text(&data["cwd"]),
                _ => {}
            }
        }
        choices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_exit_writes_is_no_part_of_a_turn() {
        let directory = tempfile::tempdir().unwrap();
        let state = SessionState { directory: directory.path().into() };
        let kinds = ["user.message", "assistant.turn_end", "hook.start", "session.shutdown"];
        let time = |second| Timestamp::from_second(second).unwrap();
        let event = |(kind, at)| serde_json::json!({ "type": kind, "timestamp": time(at) });
        let lines = kinds.into_iter().zip(1..).map(|pair| format!("{}\n", event(pair)));
        fs::write(state.events(), String::from_iter(lines)).unwrap();
        assert_eq!(state.last_turn_event(), Some(time(2)));
    }
}
