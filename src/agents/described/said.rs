//! Reads the messages of a stored conversation, for `peek` and `search`.

use std::path::Path;
use std::{fs, io};

use serde_json::Value;

use crate::agents::adapter::{Said, Speaker};
use crate::agents::description::Messages;
use crate::agents::pattern::Known;
use crate::agents::{files, jsonl};

/// The message in one JSON record, if it has one.
pub fn in_record(keys: &Messages, json: &[u8]) -> Option<Said> {
    let speaker = if jsonl::mentions(json, &keys.user) {
        Speaker::User
    } else if jsonl::mentions(json, &keys.agent) {
        Speaker::Agent
    } else {
        return None;
    };
    let mut record: Value = jsonl::parse(json)?;
    let at = jsonl::time(&record);
    let content = record.pointer_mut(&keys.text)?;
    if let Value::Array(parts) = content {
        parts.retain(|part| part["thought"] != true);
    }
    Some(Said { speaker, text: files::text(content)?, at })
}

/// All the messages in a conversation's file or directory, oldest first.
pub fn in_conversation(keys: &Messages, stored: &Path) -> io::Result<Vec<Said>> {
    let paths = match &keys.file {
        Some(file) => file.find(stored, Known::default())?.into_iter().map(|f| f.path).collect(),
        None => vec![stored.to_owned()],
    };
    let mut said = Vec::new();
    for path in paths {
        crate::store::files::check_size(&path, path.metadata()?.len())?;
        let content = fs::read(&path)?;
        if let Some(list) = &keys.list {
            let document: Value = jsonl::parse(&content).ok_or(io::ErrorKind::InvalidData)?;
            let records = document.pointer(list).and_then(Value::as_array).into_iter().flatten();
            said.extend(records.filter_map(|one| in_record(keys, one.to_string().as_bytes())));
        } else {
            let records = content.split(|&byte| byte == b'\n');
            said.extend(records.filter_map(|one| in_record(keys, one)));
        }
    }
    Ok(said)
}
