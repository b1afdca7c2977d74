//! `projects/<directory>/<id>.jsonl`: a conversation, with metadata lines among its turns.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::agents::jsonl;
use crate::model::{Conversation, OsText};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Line {
    r#type: String,
    is_sidechain: bool,
    permission_mode: Option<String>,
    custom_title: Option<String>,
    ai_title: Option<String>,
    last_prompt: Option<String>,
    error: Option<serde_json::Value>,
    message: Option<Message>,
}

#[derive(Deserialize)]
struct Message {
    model: Option<String>,
}

fn parse(line: &[u8]) -> Line {
    serde_json::from_slice(line).unwrap_or_default()
}

pub fn is_turn(line: &[u8]) -> bool {
    matches!(parse(line).r#type.as_str(), "user" | "assistant")
}

/// A `last-prompt` line counts: it is all that is left of a conversation that was swept.
pub fn shows_prompt(path: &Path) -> bool {
    jsonl::lines(path)
        .any(|line| matches!(parse(&line).r#type.as_str(), "user" | "assistant" | "last-prompt"))
}

/// The usual directory for a working directory, relative to Claude Code's home.
pub fn project(cwd: &OsText) -> PathBuf {
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    let cwd = cwd.to_string_lossy();
    // A longer name also gets a hash, but a conversation is found in any project directory.
    let name: String =
        cwd.encode_utf16().take(200).map(|unit| plain(unit).unwrap_or(b'-') as char).collect();
    Path::new("projects").join(name)
}

fn projects(home: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(home.join("projects")).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Where the transcript is (`/cd` moves it, and a resume elsewhere does not), or else belongs.
pub fn locate(home: &Path, cwd: &OsText, conversation: &Conversation) -> PathBuf {
    let last_seen = conversation.transcript.as_ref().map(|path| path.path().to_owned());
    let file = format!("{}.jsonl", conversation.id);
    let usual = || home.join(project(cwd)).join(&file);
    let elsewhere =
        std::iter::once(()).flat_map(|()| projects(home)).map(|project| project.join(&file));
    let mut candidates =
        last_seen.clone().into_iter().chain(std::iter::once_with(usual)).chain(elsewhere);
    candidates.find(|path| path.exists()).or(last_seen).unwrap_or_else(usual)
}

pub fn only_id_starting_with(home: &Path, prefix: &str) -> Option<String> {
    let files = projects(home).filter_map(|project| fs::read_dir(project).ok()).flatten().flatten();
    let mut ids = files.filter_map(|file| {
        let name = file.file_name().into_string().ok()?;
        Some(name.strip_suffix(".jsonl").filter(|id| id.starts_with(prefix))?.to_owned())
    });
    ids.next().filter(|_| ids.next().is_none())
}

#[derive(Default)]
pub struct Tail {
    pub title: Option<String>,
    pub logged_out: bool,
}

/// Reads the end of a transcript. That has the title, since titles are written again now and then.
pub fn tail(path: &Path) -> Tail {
    let (mut custom, mut generated, mut prompt, mut logged_out) = (None, None, None, None);
    for bytes in jsonl::lines_backwards(path, 256 << 10) {
        let line = parse(&bytes);
        custom = custom.or(line.custom_title);
        generated = generated.or(line.ai_title);
        prompt = prompt.or(line.last_prompt);
        if line.r#type == "user" && prompt.is_none() {
            prompt = typed_text(&bytes).filter(|text| !text.starts_with('<'));
        }
        if line.r#type == "assistant" {
            logged_out
                .get_or_insert(line.error.is_some_and(|error| error == "authentication_failed"));
        }
    }
    let title = custom.or(generated).or(prompt).map(|title| title.chars().take(120).collect());
    Tail { title, logged_out: logged_out.unwrap_or(false) }
}

fn typed_text(line: &[u8]) -> Option<String> {
    let line: serde_json::Value = serde_json::from_slice(line).ok()?;
    line["message"]["content"].as_str().map(str::to_owned)
}

/// What was last in force inside the session, which may differ from what it was launched with.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub mode: Option<String>,
    pub model: Model,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Model {
    #[default]
    Unknown,
    /// The one that gave the last answer.
    Answered(String),
    /// Changed with `/model` since the last answer.
    Changed,
}

pub fn choices(path: &Path) -> Choices {
    let mut choices = Choices::default();
    let mut read = 0;
    for bytes in jsonl::lines_backwards(path, u64::MAX) {
        read += bytes.len();
        let line = parse(&bytes);
        if line.is_sidechain {
            continue;
        }
        choices.mode = choices.mode.or(line.permission_mode);
        choices.name = choices.name.or(line.custom_title);
        if choices.model == Model::Unknown {
            let answered = line
                .message
                .and_then(|message| message.model)
                .filter(|model| !model.starts_with('<'));
            let command =
                || String::from_utf8_lossy(&bytes).contains("<command-name>/model</command-name>");
            choices.model = match answered {
                Some(model) => Model::Answered(model),
                None if command() => Model::Changed,
                None => Model::Unknown,
            };
        }
        // Every prompt carries the mode, so that is worth reading on for; the rest is near the end.
        if choices.mode.is_some() && read > 256 << 10 {
            break;
        }
    }
    choices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_directory_has_a_dash_for_each_other_utf16_unit() {
        assert_eq!(project(&"/a.b_c d/日本語/😀x".into()), Path::new("projects/-a-b-c-d-------x"));
    }

    #[test]
    fn metadata_and_damage_are_not_turns() {
        assert!(is_turn(br#"{"parentUuid":null,"type":"user","message":{"content":"apple"}}"#));
        for line in [
            &br#"{"type":"last-prompt","lastPrompt":"\"type\":\"user\""}"#[..],
            b"\0\0",
            br#"{"type":"user","mess"#,
        ] {
            assert!(!is_turn(line));
        }
    }
}
