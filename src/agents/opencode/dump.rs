//! What `opencode export` prints: a session and its messages, as one JSON document.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;

use crate::agents::adapter::{Said, Speaker};

#[derive(Deserialize)]
struct Dump {
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    info: Info,
    parts: Vec<Part>,
}

#[derive(Deserialize)]
struct Info {
    role: String,
    time: Time,
}

#[derive(Deserialize)]
struct Time {
    created: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    r#type: String,
    text: String,
    /// OpenCode has added it for the model.
    synthetic: bool,
}

pub fn said_in(path: &Path) -> io::Result<Vec<Said>> {
    let dump: Dump = serde_json::from_reader(BufReader::new(File::open(path)?))?;
    let mut said = Vec::new();
    for Message { info, parts } in dump.messages {
        let speaker = if info.role == "user" { Speaker::User } else { Speaker::Agent };
        let at = Timestamp::from_millisecond(info.time.created).ok();
        let texts = parts.into_iter().filter(|part| part.r#type == "text" && !part.synthetic);
        let text = texts.map(|part| part.text).collect::<Vec<_>>().join("\n");
        if !text.trim().is_empty() {
            said.push(Said { speaker, text, at });
        }
    }
    Ok(said)
}
