//! The log, the generations, and returning to an earlier conversation.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, rebooted, recorded};
use okaeri_lab::{Sandbox, Value};

fn newest_generation(sandbox: &Sandbox) -> String {
    let state: Value = sandbox.read(sandbox.records_file()).parse().unwrap();
    state["generation"].to_string()
}

#[test]
fn the_log_tells_what_happened_and_why_across_boots() {
    let (sandbox, _) = rebooted(["app", "other"]);
    sandbox.restore().success();
    sandbox.pane("app").quit();
    sandbox.snapshot();
    sandbox.reboot();
    let log = sandbox.okaeri(&["log", "app"]).success().stdout;
    let story = ["adopted", "went down", "resumed", "told to quit"].map(|what| log.find(what));
    assert!(story[0].is_some() && story.is_sorted(), "{log}");
    assert!(!log.contains("other"), "{log}");
    sandbox.okaeri(&["log"]).success().prints("other");
}

#[test]
fn history_lists_a_generation_and_restore_goes_back_to_it() {
    let (sandbox, _) = recorded(["app", "stays"]);
    let generation = newest_generation(&sandbox);
    let stays = sandbox.pane("stays").agent().pid;
    sandbox.pane("app").clear();
    sandbox.okaeri(&["stop", "app"]).success();
    let history = sandbox.okaeri(&["history"]).success().stdout;
    let listed = |line: &str| line.split_whitespace().next() == Some(&generation);
    assert!(history.lines().any(listed), "{history}");

    let restored = sandbox.okaeri(&["restore", "--from", &generation]);
    restored.success().prints("resumed");
    assert_remembers(&sandbox.pane("app"));
    assert_eq!(sandbox.pane("stays").agent().pid, stays);
}

#[test]
fn an_unknown_generation_or_conversation_is_refused() {
    let (sandbox, _) = rebooted(["app"]);
    let generation = sandbox.okaeri(&["restore", "--from", "999"]);
    generation.exits(2).warns("okaeri history");
    let conversation = sandbox.okaeri(&["restore", "app", "--conversation", "0123"]);
    conversation.exits(2).warns("no conversation 0123");
    assert!(sandbox.launches().is_empty());
}

#[test]
fn a_live_session_goes_back_to_the_conversation_before_a_clear_even_if_it_was_swept() {
    let (sandbox, [first]) = recorded(["app"]);
    let second = sandbox.pane("app").clear();
    sandbox.pane("app").ask("cherry");
    fs::remove_file(sandbox.transcript(&first)).unwrap();
    let restored = sandbox.okaeri(&["restore", "app", "--json", "--conversation", &first]);
    let row = restored.success().row("app");
    assert_eq!(row["previous_conversations"][0], second);
    assert_remembers(&sandbox.pane("app"));
    assert_eq!(sandbox.agents().len(), 1);
}

#[test]
fn a_conversation_that_another_session_holds_is_refused() {
    let (sandbox, [_, other]) = recorded(["app", "other"]);
    let refused = sandbox.okaeri(&["restore", "app", "--conversation", &other]);
    refused.exits(2).warns("belongs to other");
    assert_eq!(sandbox.launches().len(), 2);
}
