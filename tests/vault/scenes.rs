//! Looking into the vault.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use okaeri_lab::{Pane, Sandbox, json, programs, wait_until};

pub const DAY: Duration = Duration::from_secs(24 * 3600);

pub fn backdate(path: &Path, days: u32) {
    File::open(path).unwrap().set_modified(SystemTime::now() - DAY * days).unwrap();
}

/// Writes an archive of all the sessions, and returns its path.
#[track_caller]
pub fn export(sandbox: &Sandbox) -> String {
    let file = sandbox.path("sessions.tar.gz").display().to_string();
    sandbox.okaeri(&["export", "-o", &file]).success();
    file
}

pub fn directory(sandbox: &Sandbox, conversation: &str) -> PathBuf {
    (sandbox.state_directory()).join(format!("vault/claude-{conversation}"))
}

/// Whether some copy of the transcript has the text.
pub fn holds(sandbox: &Sandbox, conversation: &str, text: &str) -> bool {
    programs::entries(&directory(sandbox, conversation))
        .any(|file| sandbox.read(file).contains(text))
}

/// Takes a turn, and waits until the watcher has copied its answer.
#[track_caller]
pub fn ask_and_await_copy(sandbox: &Sandbox, pane: &Pane, prompt: &str) {
    let (answer, conversation) = (pane.ask(prompt), pane.conversation());
    wait_until("the copy", || holds(sandbox, &conversation, &answer));
}

/// Takes a turn that leaves a side file, and returns that file.
pub fn use_tool(sandbox: &Sandbox, pane: &Pane) -> PathBuf {
    pane.ask(r#"TOOL Bash {"command": "echo cherry"}"#);
    let side = sandbox.transcript(&pane.conversation()).with_extension("");
    let mut results = programs::entries(&side.join("tool-results"));
    results.next().unwrap()
}

/// A snapshot that comes a day after the last look at what has expired.
pub fn snapshot_a_day_later(sandbox: &Sandbox) {
    let yesterday = jiff::Timestamp::now() - DAY;
    let last = json!({"now": yesterday, "boot": "an-earlier-boot", "uptime_ms": 0});
    sandbox.write(sandbox.state_directory().join("last-expiry.json"), last.to_string());
    sandbox.snapshot();
}
