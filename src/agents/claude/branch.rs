//! Two processes on one conversation write two branches into its transcript. A resume follows the
//! last `last-prompt` line, which a process writes when it exits and otherwise only now and then.

use std::io;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use crate::agents::jsonl;

/// How far back the last `last-prompt` line is looked for.
const LIMIT: u64 = 8 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    r#type: String,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    leaf_uuid: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
}

/// Makes a resume take the branch that was written last, if the transcript names another.
pub fn choose_newest(path: &Path, conversation: &str) -> io::Result<()> {
    let Some(newest) = newest_on_another_branch(path) else { return Ok(()) };
    let line = json!({"type": "last-prompt", "leafUuid": newest, "sessionId": conversation});
    jsonl::append(path, &line)
}

/// The newest message, unless it descends from the one that the last `last-prompt` line names.
fn newest_on_another_branch(path: &Path) -> Option<String> {
    let (mut newest, mut parent_of_oldest) = (None, None);
    for line in jsonl::lines_backwards(path, LIMIT).filter_map(|line| jsonl::parse::<Line>(&line)) {
        if line.r#type == "last-prompt" {
            let (named, parent) = line.leaf_uuid.zip(parent_of_oldest)?;
            return newest.filter(|_| named != parent);
        }
        if line.uuid.is_some() && !line.is_sidechain {
            newest = newest.or(line.uuid);
            parent_of_oldest = line.parent_uuid;
        }
    }
    None
}
