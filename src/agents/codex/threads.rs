//! The threads that a process has open, and what they are called.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::rollout;
use crate::agents::{command_line, files, jsonl};
use crate::host::Process;

const LOCKS: &str = "thread-writer-locks";
const PROMPTS: &str = "history.jsonl";
const NAMES: &str = "session_index.jsonl";

#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub id: String,
    /// There is none before the first prompt.
    pub rollout: Option<PathBuf>,
}

pub fn open_in(process: &Process) -> Vec<Thread> {
    let mut rollouts = BTreeMap::<String, Option<PathBuf>>::new();
    for path in process.open_files() {
        let name = files::name(&path);
        if let Some(id) = rollout::thread_of(&path) {
            let newest = rollouts.entry(id.into()).or_default();
            if newest.as_deref().and_then(rollout::file_id) < rollout::file_id(&path) {
                *newest = Some(path.with_file_name(name.trim_end_matches(" (deleted)")));
            }
        } else if let Some(id) = name.strip_suffix(".lock")
            && command_line::is_uuid(id)
            && path.parent().is_some_and(|parent| parent.ends_with(LOCKS))
        {
            rollouts.entry(id.into()).or_default();
        }
    }
    rollouts.into_iter().map(|(id, rollout)| Thread { id, rollout }).collect()
}

pub fn open_in_daemon(home: &Path) -> Vec<Thread> {
    #[derive(Deserialize)]
    struct Daemon {
        pid: u32,
    }
    let daemon = files::json::<Daemon>(&home.join("app-server-daemon/daemon.pid"));
    // After a reboot the pid may be that of a Codex that runs by itself.
    let serves = |process: &Process| process.argv().iter().any(|word| word == "app-server");
    let process = daemon.and_then(|daemon| Process::find(daemon.pid)).filter(serves);
    process.as_ref().map(open_in).unwrap_or_default()
}

#[derive(Deserialize)]
pub struct Prompt {
    pub session_id: String,
    pub text: String,
}

pub fn prompts(home: &Path) -> impl Iterator<Item = Prompt> {
    jsonl::lines(&home.join(PROMPTS)).filter_map(|line| jsonl::parse(&line))
}

/// Its name, or until it has been given one its first prompt.
pub fn name(home: &Path, id: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Entry {
        id: String,
        thread_name: String,
    }
    let given = jsonl::lines_backwards(&home.join(NAMES), u64::MAX)
        .filter(|line| jsonl::mentions(line, id))
        .filter_map(|line| jsonl::parse::<Entry>(&line))
        .find(|entry| entry.id == id);
    let first_prompt = || Some(prompts(home).find(|prompt| prompt.session_id == id)?.text);
    let name = given.map(|entry| entry.thread_name).or_else(first_prompt)?;
    Some(files::title(&name))
}
