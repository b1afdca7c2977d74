//! When conversations are copied, and when the copies go.

use std::fs;
use std::os::unix::fs::MetadataExt;

use okaeri_lab::scenes::{converse, recorded};
use okaeri_lab::{Sandbox, Value};

use crate::vault::scenes::{self, ask_and_await_copy};

#[test]
fn the_watcher_appends_each_turn_to_one_private_file() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.watch();
    let pane = sandbox.start("app");
    let copy = scenes::directory(&sandbox, &pane.conversation()).join("0.jsonl");
    ask_and_await_copy(&sandbox, &pane, "apple");
    let (text, file) = (sandbox.read(&copy), copy.metadata().unwrap());
    ask_and_await_copy(&sandbox, &pane, "banana");
    assert!(sandbox.read(&copy).starts_with(&text) && sandbox.read(&copy).contains("banana"));
    assert_eq!(copy.metadata().unwrap().ino(), file.ino());
    assert_eq!(file.mode() & 0o777, 0o600);
}

#[test]
fn without_a_watcher_snapshot_start_and_restore_bring_copies_up_to_date() {
    let (sandbox, [id]) = recorded(["app"]);
    sandbox.project("other");
    for command in [&["snapshot"][..], &["start", "other"], &["restore"]] {
        let answer = sandbox.pane("app").ask(command[0]);
        assert!(!scenes::holds(&sandbox, &id, &answer));
        sandbox.okaeri(command).success();
        assert!(scenes::holds(&sandbox, &id, &answer), "{command:?}");
    }
}

#[test]
fn the_last_turn_before_a_clear_is_copied() {
    let (sandbox, [id]) = recorded(["app"]);
    let answer = sandbox.pane("app").ask("banana");
    sandbox.pane("app").clear();
    sandbox.snapshot();
    assert!(scenes::holds(&sandbox, &id, &answer));
}

#[test]
fn a_copy_expires_with_its_closed_record() {
    let (sandbox, [closed, open]) = recorded(["closed", "open"]);
    sandbox.okaeri(&["stop", "closed"]).success();
    sandbox.snapshot();
    assert!(scenes::holds(&sandbox, &closed, "apple"));

    let mut state: Value = sandbox.read(sandbox.records_file()).parse().unwrap();
    for record in state["sessions"].as_array_mut().unwrap() {
        record["since"] = "2020-01-01T00:00:00Z".into();
        record["last_used"] = record["since"].clone();
    }
    sandbox.write(sandbox.records_file(), state.to_string());
    scenes::snapshot_a_day_later(&sandbox);
    sandbox.okaeri(&["log"]).prints("erased");
    assert!(!scenes::directory(&sandbox, &closed).exists());
    assert!(scenes::holds(&sandbox, &open, "apple"));
}

#[test]
fn forget_erases_the_copies_of_all_its_conversations() {
    let (sandbox, [first, other]) = recorded(["app", "other"]);
    let second = sandbox.pane("app").clear();
    sandbox.pane("app").ask("banana");
    sandbox.snapshot();
    assert!(scenes::holds(&sandbox, &second, "banana"));
    sandbox.okaeri(&["forget", "app"]).success();
    sandbox.snapshot();
    let kept = [first, second, other].map(|id| scenes::directory(&sandbox, &id).exists());
    assert_eq!(kept, [false, false, true]);
}

#[test]
fn show_tells_the_size_of_the_copies() {
    let (sandbox, [id]) = recorded(["app"]);
    let size = fs::metadata(sandbox.transcript(&id)).unwrap().len();
    let shown = sandbox.okaeri(&["show", "app", "--json"]).success();
    assert_eq!(shown.row("app")["vault_bytes"], size);
}

#[test]
fn the_config_turns_the_vault_off() {
    let sandbox = Sandbox::new();
    sandbox.configure("vault.enabled", false);
    converse(&sandbox, "app");
    assert_eq!(sandbox.snapshot().row("app")["state"], "running");
    assert!(!sandbox.state_directory().join("vault").exists());
}

#[test]
fn a_copy_that_cannot_be_written_is_a_warning_and_costs_no_record() {
    let sandbox = Sandbox::new();
    let id = converse(&sandbox, "app");
    sandbox.write(sandbox.state_directory().join("vault"), "in the way");
    sandbox.snapshot().warns("cannot copy");
    assert_eq!(sandbox.stored()[0]["conversation"]["id"], id);
}
