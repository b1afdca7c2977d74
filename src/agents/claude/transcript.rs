//! `projects/<directory>/<id>.jsonl`: a conversation, with metadata lines among its turns.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::line::{self, Line};
use crate::agents::adapter::{Said, Speaker};
use crate::agents::{files, jsonl};
use crate::model::{Conversation, OsText, Session, UsageLimit};

/// The end of a transcript has its titles, since they are written again now and then.
const TAIL: u64 = 256 << 10;
/// How far back a line is looked for that may be many turns old.
const FAR: u64 = 8 << 20;

/// The lines of the conversation itself within the last `limit` bytes, last first.
fn newest_first(path: &Path, limit: u64) -> impl Iterator<Item = Line> + use<> {
    let lines = jsonl::lines_backwards(path, limit).map(|bytes| Line::parse(&bytes));
    lines.filter(|line| !line.is_sidechain)
}

/// The same for its messages, each with its bytes. Each resume adds lines of metadata, which are
/// not worth parsing.
fn messages_within(path: &Path, limit: u64) -> impl Iterator<Item = (Line, Vec<u8>)> + use<> {
    let may_be_message = |bytes: &Vec<u8>| {
        jsonl::mentions(bytes, r#""user""#) || jsonl::mentions(bytes, r#""assistant""#)
    };
    let lines = jsonl::lines_backwards(path, limit).filter(may_be_message);
    let lines = lines.map(|bytes| (Line::parse(&bytes), bytes));
    lines.filter(|(line, _)| line.is_turn() && !line.is_sidechain)
}

fn messages(path: &Path) -> impl Iterator<Item = Line> + use<> {
    messages_within(path, FAR).map(|(line, _)| line)
}

/// What was said within the last `limit` bytes, last first.
pub fn said_backwards(path: &Path, limit: u64) -> impl Iterator<Item = Said> + use<> {
    jsonl::lines_backwards(path, limit).filter_map(|bytes| line::said(&bytes))
}

pub fn has_turns(path: &Path) -> bool {
    jsonl::lines(path).any(|bytes| Line::parse(&bytes).is_turn())
}

/// A `last-prompt` line counts: it is all that is left of a conversation that was swept.
pub fn shows_prompt(path: &Path) -> bool {
    let mut lines = jsonl::lines(path).map(|bytes| Line::parse(&bytes));
    lines.any(|line| line.is_turn() || line.r#type == "last-prompt")
}

/// The usual directory for a working directory, relative to Claude Code's home.
pub fn project(cwd: &OsText) -> PathBuf {
    let mut name = files::plain_name(&cwd.to_string_lossy());
    // A longer name also gets a hash, but a conversation is found in any project directory.
    name.truncate(200);
    Path::new("projects").join(name)
}

fn projects(home: &Path) -> impl Iterator<Item = PathBuf> {
    files::list_or_warn(&home.join("projects")).into_iter()
}

/// Where the transcript is (`/cd` moves it, and a resume elsewhere does not), or else belongs.
pub fn locate(home: &Path, cwd: &OsText, conversation: &Conversation) -> PathBuf {
    let last_seen = conversation.transcript.as_ref().map(|path| path.path().to_owned());
    let file = format!("{}.jsonl", conversation.id);
    let usual = || home.join(project(cwd)).join(&file);
    let elsewhere = || projects(home).map(|project| project.join(&file)).find(|path| path.exists());
    let mut likely = last_seen.clone().into_iter().chain(std::iter::once_with(usual));
    likely.find(|path| path.exists()).or_else(elsewhere).or(last_seen).unwrap_or_else(usual)
}

pub fn only_id_starting_with(home: &Path, prefix: &str) -> Option<String> {
    let paths = projects(home).flat_map(|project| files::list_or_warn(&project));
    let ids = paths.filter_map(|path| files::name(&path).strip_suffix(".jsonl").map(str::to_owned));
    ids.filter(|id| id.starts_with(prefix)).exactly_one().ok()
}

/// The title that the user gave, or else the generated one, the one on record, or the first prompt.
pub fn title(path: &Path, on_record: Option<&str>) -> Option<String> {
    let (mut custom, mut generated) = (None, None);
    // One that is newer than the record's is nearer the end.
    let limit = if on_record.is_some() { TAIL / 4 } else { TAIL };
    let lines = jsonl::lines_backwards(path, limit);
    for bytes in lines.filter(|bytes| jsonl::mentions(bytes, "Title\":")) {
        let line = Line::parse(&bytes);
        custom = custom.or(line.custom_title);
        generated = generated.or(line.ai_title);
    }
    let first_prompt = || {
        let mut said = jsonl::lines(path).take(200).filter_map(|bytes| line::said(&bytes));
        Some(said.find(|said| said.speaker == Speaker::User)?.text)
    };
    let title = (custom.or(generated).or(on_record.map(str::to_owned)))
        .or_else(first_prompt)
        .or_else(|| newest_first(path, TAIL).find_map(|line| line.last_prompt))?;
    Some(files::title(&title))
}

/// The last message of either side.
pub fn last_message(path: &Path) -> Option<Line> {
    messages(path).next()
}

/// Whether the last message is a tool's call or result, written since the time given.
pub fn ends_in_tool_use(path: &Path, since: Timestamp) -> bool {
    let Some((line, bytes)) = messages_within(path, FAR).next() else { return false };
    let is_tool_use = jsonl::mentions(&bytes, r#""type":"tool_use""#)
        || jsonl::mentions(&bytes, r#""type":"tool_result""#);
    is_tool_use && line.time() >= Some(since)
}

/// The transcripts of a session that have been written since that time, the latest last. Each comes
/// with the times at which its lines can be the session's own.
pub fn written_since(
    home: &Path,
    session: &Session,
    since: Timestamp,
) -> Vec<(PathBuf, RangeInclusive<Timestamp>)> {
    let all = session.previous_conversations.iter().chain(session.conversation.get());
    let own = all.filter(|known| known.was_open_at(since)).map(|known| {
        (locate(home, &session.cwd, known), since..=known.left.unwrap_or(Timestamp::MAX))
    });
    own.filter(|(path, _)| files::modified(path) >= Some(since)).collect()
}

pub fn last_answer_time(path: &Path) -> Option<Timestamp> {
    messages(path).find(|line| line.r#type == "assistant")?.time()
}

/// The command or the questions of the first call of a tool that has no result yet.
pub fn open_call(path: &Path) -> Option<String> {
    let (mut answered, mut open) = (Vec::new(), None);
    for line in jsonl::lines_backwards(path, FAR).filter_map(|bytes| jsonl::parse::<Value>(&bytes))
    {
        let content = &line["message"]["content"];
        let blocks = || files::items(content);
        answered.extend(blocks().filter_map(|block| block.get("tool_use_id").cloned()));
        let is_open =
            |block: &&Value| block["type"] == "tool_use" && !answered.contains(&block["id"]);
        match blocks().find(is_open) {
            Some(call) => open = Some(call["input"].clone()),
            None if line["type"] == "user" && (open.is_some() || content.is_string()) => break,
            None => {}
        }
    }
    let input = open?;
    let questions = files::items(&input["questions"]).filter_map(|one| one["question"].as_str());
    let text = input["command"].as_str().into_iter().chain(questions).join("\n");
    (!text.is_empty()).then_some(text)
}

/// Why the API refused a turn.
pub enum Refusal {
    LoggedOut,
    Limit(UsageLimit),
    /// With the words that Claude Code showed.
    Error(String),
}

/// The refusal of the last prompt, if it was refused at that time or later.
pub fn refusal(path: &Path, since: Option<Timestamp>) -> Option<Refusal> {
    // A resume adds a message of its own in the user's name, about tasks that did not finish.
    let is_answer_or_prompt = |(line, bytes): &(Line, Vec<u8>)| {
        line.r#type == "assistant"
            || line.permission_mode.is_some() && !jsonl::mentions(bytes, "<task-notification>")
    };
    let (line, bytes) = messages_within(path, TAIL).find(is_answer_or_prompt)?;
    match line.error.as_str().filter(|_| line.time() >= since)? {
        "authentication_failed" => Some(Refusal::LoggedOut),
        "rate_limit" => {
            let until = line.quota_limits["resetsAt"].as_i64();
            let until = until.and_then(|second| Timestamp::from_second(second).ok());
            Some(Refusal::Limit(UsageLimit { until }))
        }
        _ => Some(Refusal::Error(
            line::said(&bytes).map(|said| files::title(&said.text)).unwrap_or_default(),
        )),
    }
}

/// The last prompt, if that was sent since the time given. It has the permission mode.
pub fn prompt_since(path: &Path, since: Timestamp) -> Option<Line> {
    let mut recent = messages(path).take_while(|line| line.time() >= Some(since));
    recent.find(|line| line.permission_mode.is_some())
}

/// Whether the user has turned Remote Control off since the time given, and not on again.
pub fn link_was_turned_off(path: &Path, since: Timestamp) -> bool {
    const TURNED_OFF: &str = r#""content":"<local-command-stdout>Remote Control disconnected"#;
    for bytes in jsonl::lines_backwards(path, FAR) {
        if jsonl::mentions(&bytes, TURNED_OFF) {
            return Line::parse(&bytes).time() >= Some(since);
        }
        if jsonl::mentions(&bytes, r#""bridge-session""#)
            && Line::parse(&bytes).bridge_session_id.is_some_and(|id| !id.is_empty())
        {
            return false;
        }
    }
    false
}

/// Whether an `/exit` has been cancelled since that time. One that is carried out leaves no message.
pub fn shows_cancelled_exit(path: &Path, since: Timestamp) -> bool {
    let mut lines = jsonl::lines_backwards(path, TAIL);
    let exit = lines.find(|bytes| jsonl::mentions(bytes, r#""content":"<command-name>/exit<"#));
    exit.is_some_and(|bytes| Line::parse(&bytes).time() >= Some(since))
}

/// The lines after the last message, last first. A process writes them as it leaves.
pub fn closing_lines(path: &Path) -> Vec<Line> {
    newest_first(path, TAIL).take_while(|line| !line.is_turn()).collect()
}

/// The model that gave the last answer.
pub fn last_model(path: &Path) -> Option<String> {
    messages(path).find_map(|line| line.model().map(str::to_owned))
}

/// The last permission mode and the last name that were written down.
pub fn mode_and_name(path: &Path) -> (Option<String>, Option<String>) {
    let (mut mode, mut name, mut read) = (None, None, 0);
    for bytes in jsonl::lines_backwards(path, u64::MAX) {
        read += bytes.len() as u64;
        let line = Line::parse(&bytes);
        if !line.is_sidechain {
            (mode, name) = (mode.or(line.permission_mode), name.or(line.custom_title));
        }
        // Every prompt carries the mode, so that is worth reading on for; the name is near the end.
        if mode.is_some() && read > TAIL {
            break;
        }
    }
    (mode, name)
}

/// Makes a resume take the branch that was written last, if the transcript names another.
///
/// Two processes on one conversation write two branches into its transcript. A resume follows the
/// last `last-prompt` line, which a process writes when it exits and otherwise only now and then.
pub fn choose_newest_branch(path: &Path, conversation: &str) -> io::Result<()> {
    let Some(newest) = newest_on_another_branch(path) else { return Ok(()) };
    let line = json!({"type": "last-prompt", "leafUuid": newest, "sessionId": conversation});
    jsonl::append(path, &line)
}

/// The newest message, unless it descends from the one that the last `last-prompt` line names.
fn newest_on_another_branch(path: &Path) -> Option<String> {
    let (mut newest, mut parent_of_oldest) = (None, None);
    for line in newest_first(path, FAR) {
        if line.r#type == "last-prompt" {
            let (named, parent) = line.leaf_uuid.zip(parent_of_oldest)?;
            return newest.filter(|_| named != parent);
        }
        if line.uuid.is_some() {
            newest = newest.or(line.uuid);
            parent_of_oldest = line.parent_uuid;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_directory_has_a_dash_for_each_other_utf16_unit() {
        assert_eq!(project(&"/a.b_c d/日本語/😀x".into()), Path::new("projects/-a-b-c-d-------x"));
    }
}
