//! Waiting for okaeri's rows, which may lag behind an agent's screen as its files do.

use okaeri_lab::{Sandbox, Value, wait_for};

/// Takes snapshots until the session's row passes the test.
#[track_caller]
pub fn snapshot_until(sandbox: &Sandbox, name: &str, test: impl Fn(&Value) -> bool) -> Value {
    wait_for(&format!("a snapshot to show {name} as expected"), || {
        let mut rows = sandbox.okaeri(&["snapshot", "--json"]).rows().into_iter();
        rows.find(|row| row["name"] == name && test(row))
    })
}

/// The row of a session that is idle and has been tied to a conversation.
#[track_caller]
pub fn adopt(sandbox: &Sandbox, name: &str) -> Value {
    snapshot_until(sandbox, name, |row| {
        row["conversation"].is_string() && row["activity"] == "idle"
    })
}

pub fn pid(row: &Value) -> u32 {
    row["pid"].as_u64().expect("it is running") as u32
}
