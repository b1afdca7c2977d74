//! What happened, written where a test can read it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{env, process};

use serde_json::{Map, Value, json};

use crate::switches;

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Appends in one write, so that lines from several processes do not mix.
pub fn append(path: &Path, line: &Value) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
    file.write_all(format!("{line}\n").as_bytes())
}

pub fn event(name: &str, mut fields: Value) {
    fields["event"] = name.into();
    fields["pid"] = process::id().into();
    fields["time"] = now_ms().into();
    // A full or read-only disk is one of the faults under test.
    let _ = append(&switches::directory().join("log.jsonl"), &fields);
}

pub fn launch(argv: &[String]) {
    let variables: Map<_, _> = env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
        .collect();
    let cwd = env::current_dir().unwrap_or_default();
    event("launch", json!({"argv": argv, "cwd": cwd.to_string_lossy(), "env": variables}));
}
