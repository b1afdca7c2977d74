//! `okaeri rescue`

use std::fs::File;
use std::time::{Duration, SystemTime};

use okaeri_lab::Sandbox;

use crate::commands::scenes::assert_remembers;

fn converse(sandbox: &Sandbox, name: &str) -> String {
    let pane =
        sandbox.start_in(name, &sandbox.project(name), &["--permission-mode", "acceptEdits"]);
    pane.ask("apple");
    pane.conversation()
}

/// Makes a conversation look as if it had ended a week ago.
fn backdate(sandbox: &Sandbox, conversation: &str) {
    let (path, week) = (sandbox.transcript(conversation), Duration::from_secs(7 * 24 * 3600));
    let mut text = String::new();
    for line in sandbox.read(&path).lines() {
        let mut line: okaeri_lab::Value = line.parse().unwrap();
        if let Some(start) = line["startTime"].as_u64() {
            line["startTime"] = (start - week.as_millis() as u64).into();
        }
        text += &format!("{line}\n");
    }
    sandbox.write(&path, text);
    File::open(path).unwrap().set_modified(SystemTime::now() - week).unwrap();
}

#[test]
fn only_the_latest_group_is_listed_and_only_those_chosen_are_opened() {
    let sandbox = Sandbox::new();
    sandbox.okaeri(&["rescue", "--all"]).success().prints("no conversation");
    let older = ["old-a", "old-b"].map(|name| converse(&sandbox, name));
    sandbox.reboot();
    older.iter().for_each(|conversation| backdate(&sandbox, conversation));
    let [one, ..] = ["one", "two", "three"].map(|name| converse(&sandbox, name));
    sandbox.reboot();

    let listed = sandbox.okaeri(&["rescue"]).success().prints("3 conversations").prints(&one[..8]);
    assert!(!listed.stdout.contains("old-") && sandbox.agents().is_empty(), "{listed:?}");
    assert!(!sandbox.records_file().exists());
    sandbox.okaeri(&["rescue", "nothing-like-it"]).exits(2).warns("okaeri rescue");
    sandbox.okaeri(&["rescue", &one[..8], "two"]).success().prints("2 of 2 back");
    assert_eq!(sandbox.tmux().sessions(), ["one", "two"]);
    sandbox.okaeri(&["rescue", "--all"]).success().prints("1 of 1 back");
    sandbox.okaeri(&["rescue", "--all"]).success().prints("no conversation");

    sandbox.reboot();
    assert_eq!(sandbox.restore().success().rows().len(), 3);
    for name in ["one", "two", "three"] {
        assert_remembers(&sandbox, name);
        assert_ne!(sandbox.pane(name).mode(), "acceptEdits");
    }
}

#[test]
fn a_power_cut_is_rescued_too_and_a_missing_directory_stops_no_other() {
    let sandbox = Sandbox::new();
    converse(&sandbox, "here");
    converse(&sandbox, "gone");
    sandbox.power_cycle();
    std::fs::remove_dir_all(sandbox.project("gone")).unwrap();
    sandbox.okaeri(&["rescue", "--all"]).exits(1).prints("1 of 2 back").prints("is missing");
    assert_remembers(&sandbox, "here");
}
