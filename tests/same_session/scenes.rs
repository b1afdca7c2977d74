//! What these tests share.

use okaeri_lab::{Agent, Output, Sandbox, Value};

pub const SECRET: &str = "made-up-secret-value";

pub fn append(sandbox: &Sandbox, file: &str, line: &str) {
    sandbox.write(file, sandbox.read(file) + line + "\n");
}

pub fn replace(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{file} has no {old}");
    sandbox.write(file, text.replace(old, new));
}

/// The agent of `app`, in whichever pane it is.
pub fn agent(sandbox: &Sandbox) -> Agent {
    sandbox.pane_of(&sandbox.status().row("app")).agent()
}

/// One of its variables, as the kernel shows it.
pub fn variable(sandbox: &Sandbox, name: &str) -> Option<String> {
    agent(sandbox).environment.remove(name)
}

/// Takes a snapshot, reboots, and forgets the launches so far.
pub fn reboot(sandbox: &Sandbox) {
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.clear_stand_in_log();
}

/// The differences in a row, as one text.
pub fn differences(row: &Value) -> String {
    let all = row["differences"].as_array().unwrap().iter();
    all.map(|difference| difference["what"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

/// What `check` finds about `app`: a line with the severity, kind, cause and fix of each.
pub fn findings(sandbox: &Sandbox) -> String {
    let report = sandbox.okaeri(&["check", "--json"]).json();
    let line = |finding: &Value| {
        ["severity", "kind", "what", "fix"].map(|key| finding[key].as_str().unwrap()).join(" | ")
    };
    let all = report["sessions"][0]["findings"].as_array().unwrap().iter();
    all.map(line).collect::<Vec<_>>().join("\n")
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

#[track_caller]
pub fn assert_back_the_same(restore: Output) {
    let row = restore.success().row("app");
    assert_eq!((&row["outcome"], differences(&row)), (&"resumed".into(), String::new()), "{row}");
}

/// The dry run and the restore both refuse `app`, for the same reason, and start nothing.
#[track_caller]
pub fn assert_refused(sandbox: &Sandbox, parts: &[&str]) {
    let planned = sandbox.service(&["restore", "--dry-run", "--json"]).exits(1).row("app");
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!((&planned["action"], &row["outcome"]), (&"refuse".into(), &"failed".into()));
    assert_eq!(planned["reason"], row["reason"]);
    assert_has(row["reason"].as_str().unwrap(), parts);
    assert!(sandbox.launches().iter().all(|launch| launch.resumes().is_none()));
    assert!(sandbox.agents().is_empty());
}

/// Whether any file in the state directory holds a text.
pub fn is_stored(sandbox: &Sandbox, text: &str) -> bool {
    let mut grep = sandbox.command("grep");
    !sandbox.run(grep.args(["-rlF", text]).arg(sandbox.state_directory())).stdout.is_empty()
}
