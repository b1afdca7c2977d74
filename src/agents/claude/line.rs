//! One line of a transcript.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::adapter::{Said, Speaker};
use crate::agents::{files, jsonl};

/// The starts of the messages that Claude Code writes in the user's name.
const NOT_TYPED: &[&str] = &[
    "<command-",
    "<local-command-",
    "<bash-std",
    "<task-notification>",
    "<system-reminder>",
    INTERRUPTED,
];
const INTERRUPTED: &str = "[Request interrupted";

/// The small fields of a line. What was said is skipped.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Line {
    pub r#type: String,
    pub is_sidechain: bool,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    pub leaf_uuid: Option<String>,
    timestamp: Option<String>,
    pub cwd: Option<String>,
    pub entrypoint: Option<String>,
    /// Only a prompt and a `permission-mode` line have it.
    pub permission_mode: Option<String>,
    pub custom_title: Option<String>,
    pub ai_title: Option<String>,
    pub last_prompt: Option<String>,
    /// The name of the conversation's plan file.
    pub slug: Option<String>,
    pub error: Value,
    pub quota_limits: Value,
    message: Option<Message>,
    pub bridge_session_id: Option<String>,
    pub continued_in_session_id: Option<String>,

    pub total_duration: Option<i64>,
    pub start_time: Option<i64>,
}

#[derive(Deserialize)]
struct Message {
    model: Option<String>,
}

impl Line {
    /// Parses a line. A damaged one has no fields.
    pub fn parse(bytes: &[u8]) -> Self {
        jsonl::parse(bytes).unwrap_or_default()
    }

    pub fn is_turn(&self) -> bool {
        matches!(self.r#type.as_str(), "user" | "assistant")
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.timestamp.as_ref()?.parse().ok()
    }

    /// The model that gave this answer, unless Claude Code made it up itself.
    pub fn model(&self) -> Option<&str> {
        self.message.as_ref()?.model.as_deref().filter(|model| !model.starts_with('<'))
    }
}

pub fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

/// What the user typed, or what the agent answered, in a line.
pub fn said(bytes: &[u8]) -> Option<Said> {
    let line: Value = jsonl::parse(bytes)?;
    if ["isSidechain", "isMeta", "isCompactSummary"].iter().any(|flag| line[flag] == true) {
        return None;
    }
    let (speaker, content) = match line["type"].as_str()? {
        "user" => (Speaker::User, &line["message"]["content"]),
        "assistant" => (Speaker::Agent, &line["message"]["content"]),
        // A prompt that was typed during a turn.
        "attachment" if line["attachment"]["type"] == "queued_command" => {
            (Speaker::User, &line["attachment"]["prompt"])
        }
        _ => return None,
    };
    let is_added = |text: &str| match speaker {
        Speaker::User => NOT_TYPED.iter().any(|start| text.starts_with(start)),
        Speaker::Agent => text == "No response requested.",
    };
    let texts = files::texts(content).map(as_typed);
    let mut texts: Vec<_> =
        texts.filter(|text| !text.trim().is_empty() && !is_added(text)).collect();
    let answers = line["toolUseResult"]["answers"].as_object().into_iter().flatten();
    texts.extend(answers.filter_map(|(_, answer)| Some(answer.as_str()?.to_owned())));
    (!texts.is_empty()).then(|| Said { speaker, text: texts.join("\n"), at: jsonl::time(&line) })
}

pub fn is_interruption(bytes: &[u8]) -> bool {
    let is_it = |line: Value| {
        line["type"] == "user"
            && line["isSidechain"] != true
            && files::texts(&line["message"]["content"]).any(|text| text.starts_with(INTERRUPTED))
    };
    jsonl::mentions(bytes, INTERRUPTED) && jsonl::parse(bytes).is_some_and(is_it)
}

/// A custom command as the user typed it. It is a prompt, unlike Claude Code's own commands, whose
/// tags come in another order.
fn as_typed(text: &str) -> String {
    let tag = |name: &str| between(text, &format!("<{name}>"), &format!("</{name}>"));
    match tag("command-name").filter(|_| text.starts_with("<command-message>")) {
        Some(name) => {
            format!("{name} {}", tag("command-args").unwrap_or_default()).trim_end().into()
        }
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metadata_and_damage_are_not_turns() {
        let is_turn = |line: &[u8]| Line::parse(line).is_turn();
        assert!(is_turn(br#"{"parentUuid":null,"type":"user","message":{"content":"apple"}}"#));
        for line in [
            &br#"{"type":"last-prompt","lastPrompt":"\"type\":\"user\""}"#[..],
            b"\0\0",
            br#"{"type":"user","mess"#,
        ] {
            assert!(!is_turn(line));
        }
    }

    #[test]
    fn only_what_was_typed_or_answered_was_said() {
        let text = |kind: &str, more: &str, content: &str| {
            let line = format!(r#"{{"type":"{kind}",{more}"message":{{"content":{content}}}}}"#);
            said(line.as_bytes()).map(|said| said.text)
        };
        assert_eq!(text("user", "", r#""<b>返金</b>""#).unwrap(), "<b>返金</b>");
        let blocks = r#"[{"type":"thinking","thinking":"hm"},{"type":"text","text":"yes"}]"#;
        assert_eq!(text("assistant", "", blocks).unwrap(), "yes");
        assert_eq!(text("user", "", r#"[{"type":"tool_result","content":"out"}]"#), None);
        assert_eq!(text("user", "", r#""<command-name>/clear</command-name>""#), None);
        assert_eq!(text("assistant", "", r#""half \ud83d of it""#).unwrap(), "half \u{fffd} of it");
        assert_eq!(text("user", r#""isCompactSummary":true,"#, r#""summary""#), None);
        assert_eq!(text("assistant", r#""isSidechain":true,"#, blocks), None);
    }
}
