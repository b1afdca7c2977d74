//! Codex, Copilot CLI, Gemini CLI and OpenCode, as npm has them, against a mock API.

mod codex;
mod copilot;
mod gemini;
mod life;
mod opencode;
mod talk;
mod walk;
mod workspace;

use okaeri_lab::{Sandbox, Value, wait_for};

/// Takes snapshots until the session's row passes the test, since an agent's files may lag
/// behind its screen.
#[track_caller]
fn snapshot_until(sandbox: &Sandbox, name: &str, test: impl Fn(&Value) -> bool) -> Value {
    wait_for(&format!("a snapshot to show {name} as expected"), || {
        let mut rows = sandbox.snapshot().rows().into_iter();
        rows.find(|row| row["name"] == name && test(row))
    })
}

/// The row of a session that is idle and has been tied to a conversation.
#[track_caller]
fn adopt(sandbox: &Sandbox, name: &str) -> Value {
    snapshot_until(sandbox, name, |row| {
        row["conversation"].is_string() && row["activity"] == "idle"
    })
}

fn pid(row: &Value) -> u32 {
    row["pid"].as_u64().expect("it is running") as u32
}

fn conversation(row: &Value) -> &str {
    row["conversation"].as_str().expect("it has a conversation")
}

/// Asserts that `status` and `check` warn of these sessions, and that a restore starts each afresh
/// and lists the candidates.
#[track_caller]
fn assert_doubt_is_reported(
    sandbox: &Sandbox,
    names: &[&str],
    remedy: &str,
    candidates: &[String],
) {
    for name in names {
        let row = snapshot_until(sandbox, name, |row| row["state"] == "running");
        assert!(row["conversation"].is_null(), "guessed: {row}");
    }
    sandbox.okaeri(&["status"]).says(remedy);
    sandbox.okaeri(&["check"]).exits(1).prints(remedy);

    sandbox.power_cycle();
    let restored = sandbox.restore().exits(1);
    for row in names.iter().map(|name| restored.row(name)) {
        assert_eq!(row["outcome"], "fresh", "{row}");
        let reason = row["reason"].as_str().unwrap();
        assert!(candidates.iter().all(|id| reason.contains(id)), "{candidates:?}: {row}");
    }
}
