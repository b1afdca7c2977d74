//! Rehearsals of the agents whose forks are files, rows or copies that have to be removed.

use okaeri_lab::other_agents::{Build, CODEX, COPILOT, GEMINI, OPENCODE};
use okaeri_lab::{Sandbox, wait_until};

use crate::scenes::installed;

/// `listing` is a command whose output would change with a fork or a changed transcript.
fn assert_rehearses(build: &Build, arguments: &[&str], listing: &str) {
    let sandbox = installed();
    let agent = build.install(&sandbox);
    sandbox.configure("restore.timeout", 200);
    let pane = agent.start("app", arguments);
    agent.ask(&pane, "apple");
    wait_until("its conversation to be known", || {
        let rows = sandbox.snapshot().rows();
        rows.iter().any(|row| row["conversation"].is_string() && row["mid_turn"] == false)
    });
    let before = list(&sandbox, listing);
    assert_ne!(before, "");
    let checked = sandbox.okaeri(&["check", "--rehearse", "--json"]).success();
    assert_eq!(checked.row("app")["rehearsed"], true);
    assert_eq!(list(&sandbox, listing), before);
    assert_eq!(agent.ask(&pane, "banana"), ["apple", "banana"]);
}

fn list(sandbox: &Sandbox, line: &str) -> String {
    sandbox.run(sandbox.command("sh").args(["-c", line])).success().stdout
}

#[test]
fn a_codex_fork_is_deleted() {
    assert_rehearses(&CODEX, &["--no-daemon"], "find .codex/sessions -type f -exec cksum {} +");
}

#[test]
fn copilot_is_rehearsed_on_a_copy() {
    assert_rehearses(&COPILOT, &[], "cksum .copilot/session-state/*/events.jsonl");
}

#[test]
fn gemini_is_rehearsed_on_a_copy() {
    assert_rehearses(&GEMINI, &[], "cksum .gemini/tmp/*/chats/*");
}

#[test]
fn an_opencode_fork_is_deleted() {
    assert_rehearses(&OPENCODE, &[], "cd git/app && opencode session list");
}
