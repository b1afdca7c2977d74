//! An agent that ran confined comes back confined, or not at all.

use std::fs;

use okaeri_lab::scenes::{round_trip, type_into_shell};
use okaeri_lab::{Pane, Sandbox};

/// Confines the agent so that `~/private` looks empty.
const BWRAP: &str = "bwrap --dev-bind / / --tmpfs ~/private";

fn with_private_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("private/diary", "");
    sandbox
}

/// Goes by the screen alone, since in a pid namespace the registry names another pid.
fn take_turn(pane: &Pane, prompt: &str, answer: &str) {
    pane.wait_for_text("Claude Code");
    pane.type_line(prompt);
    pane.wait_for_text(answer);
}

#[track_caller]
fn assert_back_and_confined(sandbox: &Sandbox) {
    assert_eq!(round_trip(sandbox).row("app")["outcome"], "resumed");
    let pane = sandbox.pane("app");
    take_turn(
        &pane,
        r#"TOOL Bash {"command": "echo files=$(ls ~/private | wc -l)"}"#,
        "seen=[apple|",
    );
    assert!(pane.screen().contains("files=0"), "{}", pane.screen());
}

#[test]
fn an_agent_in_bwrap_comes_back_in_it_boot_after_boot() {
    let sandbox = with_private_file();
    type_into_shell(&sandbox, "app", &format!("{BWRAP} claude --effort high")).ask("apple");
    assert_back_and_confined(&sandbox);
    assert_back_and_confined(&sandbox);
    assert_eq!(sandbox.pane("app").agent().flags(), ["--effort", "high"]);
}

#[test]
fn an_agent_with_a_process_table_of_its_own_does_too() {
    let sandbox = with_private_file();
    let pane =
        type_into_shell(&sandbox, "app", &format!("{BWRAP} --unshare-pid --proc /proc claude"));
    take_turn(&pane, "apple", "seen=[apple]");
    assert_back_and_confined(&sandbox);
}

#[test]
fn a_script_that_sets_up_bwrap_is_seen_through() {
    let sandbox = with_private_file();
    sandbox.script(".local/bin/jailed", &format!(r#"exec {BWRAP} claude "$@""#));
    type_into_shell(&sandbox, "app", "jailed --verbose").ask("apple");
    assert_back_and_confined(&sandbox);
}

#[test]
fn if_bwrap_fails_the_agent_is_not_started_without_it() {
    let sandbox = with_private_file();
    let tools = sandbox.write("tools", "");
    type_into_shell(&sandbox, "app", &format!("{BWRAP} --ro-bind ~/tools ~/tools claude"))
        .ask("apple");
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.clear_stand_in_log();
    fs::remove_file(tools).unwrap();
    assert_eq!(sandbox.restore().exits(1).says("bwrap: ").row("app")["outcome"], "failed");
    assert!(sandbox.launches().is_empty());
}

#[test]
fn a_confinement_that_cannot_be_repeated_fails_and_keeps_the_record() {
    let sandbox = with_private_file();
    let confined =
        "unshare --map-root-user --mount sh -c 'mount -t tmpfs none ~/private; exec claude'";
    let pane = type_into_shell(&sandbox, "app", confined);
    pane.ask("apple");
    let conversation = pane.conversation();
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.clear_stand_in_log();
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "failed");
    assert_eq!(row["conversation"], conversation);
    assert!(row["reason"].as_str().unwrap().contains("sandbox"), "{row}");
    assert!(sandbox.launches().is_empty());
}
