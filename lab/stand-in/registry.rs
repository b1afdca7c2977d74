//! `sessions/<pid>.json`, which ties a process to its conversation.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, io};

use serde_json::{Value, json};

use crate::config;
use crate::log::now_ms;

pub struct Registry {
    path: PathBuf,
    entry: Value,
}

impl Registry {
    /// Writes the first version of the file, which has no status yet.
    pub fn create(fields: Value) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory())?;
        let pid = process::id();
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or("0".repeat(32));
        let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        let mut registry = Self {
            path: directory().join(format!("{pid}.json")),
            entry: json!({
                "pid": pid,
                "startedAt": now_ms(),
                "procStart": start_ticks("self"),
                "peerProtocol": 1,
                "pidDomain": format!("linux:{}:{}", machine.trim(), namespace.display()),
                "nameSince": now_ms(),
                "tmux": place_in_tmux(),
            }),
        };
        fs::write(registry.key_file(), "")?;
        registry.update(fields)?;
        Ok(registry)
    }

    /// Sets fields, and removes those that are null. Like the original it overwrites in place
    /// and truncates afterwards, so a reader may see a torn file.
    pub fn update(&mut self, fields: Value) -> io::Result<()> {
        if let (Value::Object(entry), Value::Object(fields)) = (&mut self.entry, fields) {
            entry.extend(fields);
            entry.retain(|_, value| !value.is_null());
        }
        let text = self.entry.to_string();
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(false).open(&self.path)?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }

    pub fn set_status(&mut self, status: &str, waiting_for: Option<&str>) -> io::Result<()> {
        self.update(json!({
            "status": status,
            "waitingFor": waiting_for,
            "updatedAt": now_ms(),
            "statusUpdatedAt": now_ms(),
        }))
    }

    pub fn status(&self) -> Option<&str> {
        self.entry["status"].as_str()
    }

    pub fn is_linked(&self) -> bool {
        self.entry["bridgeSessionId"].is_string()
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_file(self.key_file());
    }

    fn key_file(&self) -> PathBuf {
        self.path.with_extension(format!("{}.key", "0".repeat(64)))
    }
}

/// Reading every entry at every resume would slow the benchmark's floor, so a worker leaves a mark.
pub fn background_mark(conversation: &str) -> PathBuf {
    config::directory().join("jobs").join(conversation)
}

pub fn runs_in_background(conversation: &str) -> bool {
    background_mark(conversation).exists()
        && entries().any(|(_, entry)| {
            entry["kind"] == "bg" && entry["sessionId"] == conversation && is_alive(&entry)
        })
}

pub fn remove_leftovers() {
    for (path, _) in entries().filter(|(_, entry)| !is_alive(entry)) {
        let _ = fs::remove_file(path);
    }
}

fn directory() -> PathBuf {
    config::directory().join("sessions")
}

fn entries() -> impl Iterator<Item = (PathBuf, Value)> {
    config::children(&directory()).filter_map(|path| {
        let entry = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        Some((path, entry))
    })
}

fn is_alive(entry: &Value) -> bool {
    start_ticks(&entry["pid"].to_string()).is_some_and(|ticks| entry["procStart"] == ticks)
}

/// Field 22 of `stat`. The count starts after the name, which may hold spaces.
pub fn start_ticks(pid: &str) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(19)?.to_owned())
}

fn place_in_tmux() -> Option<String> {
    let pane = env::var("TMUX_PANE").ok()?;
    let format = "#{session_name}:#{window_id}.#{pane_id}";
    let output = Command::new("tmux").args(["display", "-p", "-t", &pane, format]).output().ok()?;
    let place = String::from_utf8_lossy(&output.stdout).trim_end().to_owned();
    output.status.success().then_some(place)
}
