//! Whole sessions across a reboot.

use std::fs;

use okaeri_lab::{Sandbox, json};

on_both_releases![
    eight_sessions_come_back_and_a_ninth_without_a_conversation_is_fresh,
    a_session_held_at_the_trust_dialog_is_blocked,
    a_session_from_start_is_new_until_its_first_prompt,
    a_clear_is_followed_and_an_exit_stays_closed,
];

/// Name, directory and flags. Three share a directory.
const EIGHT: [(&str, &str, &[&str]); 8] = [
    ("api-1", "api", &[]),
    ("api-2", "api", &["--effort", "high"]),
    ("api-3", "api", &["--disallowedTools", "Bash", "Edit"]),
    ("blog", "my blog", &["--append-system-prompt", "Say \"hi\"; be brief"]),
    ("家計簿", "家計簿", &[]),
    ("docs", "docs.site", &["--verbose"]),
    ("infra", "infra", &["--settings", r#"{"spinnerTipsEnabled": false}"#]),
    ("game", "C#/game", &[]),
];

fn eight_sessions_come_back_and_a_ninth_without_a_conversation_is_fresh(sandbox: &Sandbox) {
    let start = |(name, directory, flags): (&str, &str, &[&str])| {
        let arguments = [&["--remote-control", name], flags].concat();
        let pane = sandbox.start_in(name, &sandbox.project(directory), &arguments);
        pane.ask(name);
        pane.agent()
    };
    let before = EIGHT.map(start);
    let assert_eight_back = |restored: &okaeri_lab::Output, turns: &[&str]| {
        for ((name, ..), was) in EIGHT.iter().zip(&before) {
            assert_eq!(restored.row(name)["outcome"], "resumed", "{name}");
            let pane = sandbox.pane(name);
            let agent = pane.agent();
            assert_eq!(agent.conversation(), was.conversation());
            assert_eq!((&agent.cwd, agent.flags()), (&was.cwd, was.flags()));
            let expected = format!("turns={} seen=[{name}|{}]", turns.len() + 1, turns.join("|"));
            assert_eq!(pane.ask(turns[turns.len() - 1]), expected);
        }
    };
    assert_eq!(sandbox.snapshot().rows().len(), 8);
    sandbox.power_cycle();
    assert_eight_back(&sandbox.restore().success(), &["again"]);

    let ninth = start(("ninth", "ninth", &[]));
    sandbox.reduce_to_stub(&ninth.conversation());
    sandbox.snapshot();
    sandbox.reboot();
    let restored = sandbox.restore().exits(1);
    assert_eq!(restored.row("ninth")["outcome"], "fresh");
    assert_eq!(restored.row("ninth")["previous_conversations"], json!([ninth.conversation()]));
    assert_eq!(sandbox.pane("ninth").agent().cwd, ninth.cwd);
    assert_eq!(sandbox.pane("ninth").ask("anew"), "turns=1 seen=[anew]");
    assert_eight_back(&restored, &["again", "and again"]);
}

fn a_session_held_at_the_trust_dialog_is_blocked(sandbox: &Sandbox) {
    let directory = sandbox.path("once-trusted");
    fs::create_dir(&directory).unwrap();
    sandbox.set_trust(&directory, true);
    sandbox.start_in("app", &directory, &[]).ask("apple");
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.set_trust(&directory, false);

    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "blocked");
    assert!(row["reason"].as_str().unwrap().contains("rust"), "{row}");

    let pane = sandbox.pane("app");
    pane.choose("Yes, I trust this folder");
    assert_eq!(pane.ask("banana"), "turns=2 seen=[apple|banana]");
    assert_eq!(sandbox.status().success().row("app")["state"], "running");
}

fn a_session_from_start_is_new_until_its_first_prompt(sandbox: &Sandbox) {
    sandbox.project("app");
    sandbox.okaeri(&["start", "app", "--name", "app"]).success();
    sandbox.reboot();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "new");

    sandbox.pane("app").ask("apple");
    sandbox.reboot();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(sandbox.pane("app").ask("banana"), "turns=2 seen=[apple|banana]");
}

fn a_clear_is_followed_and_an_exit_stays_closed(sandbox: &Sandbox) {
    let _watcher = sandbox.watch();
    let (cleared, quit) = (sandbox.start("cleared"), sandbox.start("quit"));
    cleared.ask("apple");
    let conversation = cleared.clear();
    cleared.ask("cherry");
    sandbox.wait_for_record("cleared", |record| record["conversation"]["id"] == conversation);
    sandbox.wait_for_record("quit", |record| record["state"] == "running");
    quit.quit();
    sandbox.reboot();

    let _watcher = sandbox.watch();
    sandbox.wait_for_state("cleared", "running");
    assert_eq!(sandbox.pane("cleared").ask("date"), "turns=2 seen=[cherry|date]");
    assert_eq!(sandbox.tmux().sessions(), ["cleared"]);
    assert_eq!(sandbox.status().row("quit")["state"], "closed");
}
