//! `okaeri peek` and `okaeri send`

use std::fs::{self, File};

use okaeri_lab::Sandbox;

use crate::commands::scenes::{hit_a_limit, kept, question};

fn prompts(sandbox: &Sandbox) -> Vec<String> {
    let text = |event: okaeri_lab::Value| event["text"].as_str().unwrap().trim().to_owned();
    sandbox.events("prompt").into_iter().map(text).collect()
}

#[test]
fn the_last_answer_is_read_from_a_closed_session_and_from_the_vault() {
    let sandbox = Sandbox::new();
    let pane = sandbox.start("app");
    sandbox.okaeri(&["peek", "app"]).success().warns("no prompt yet");
    pane.ask("apple");
    pane.ask("banana");
    let transcript = pane.agent().transcript().unwrap();
    sandbox.okaeri(&["stop", "app"]).success();
    fs::remove_file(transcript).unwrap();
    assert_eq!(sandbox.okaeri(&["peek", "app"]).success().stdout, "turns=2 seen=[apple|banana]\n");
    sandbox.okaeri(&["send", "app", "hello"]).exits(1).warns("okaeri restore app");
    sandbox.okaeri(&["peek", "ap"]).exits(2).warns("did you mean app?");
}

#[test]
fn a_prompt_from_a_file_reaches_only_its_own_pane_whatever_tmux_is_doing() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    let other = ["sh", "-c", "cat > ~/typed"];
    sandbox.tmux().new_pane(&["split-window", "-t", &pane.id], sandbox.home(), &other);
    sandbox.tmux().run(&["set", "-w", "-t", &pane.id, "synchronize-panes", "on"]);
    sandbox.tmux().run(&["copy-mode", "-t", &pane.id]);
    let file = File::open(sandbox.write("prompt", "\u{feff}one;\r\ntwo\r\n")).unwrap();
    let sent = sandbox.run(sandbox.command("okaeri").args(["send", "--wait", "app"]).stdin(file));
    assert_eq!(sent.success().stdout, "turns=2 seen=[apple|one; two]\n");
    assert_eq!(prompts(&sandbox), ["apple", "one;\ntwo"]);
    assert_eq!(sandbox.read("typed"), "");
    assert_eq!(sandbox.tmux().run(&["list-buffers"]), "");
    let log = sandbox.okaeri(&["log", "app"]).prints("a prompt of 8 characters");
    assert!(!log.stdout.contains("two"));
}

#[test]
fn nothing_is_typed_into_a_turn_a_question_or_a_dialog_at_the_start() {
    let sandbox = Sandbox::new();
    kept(&sandbox, "busy").begin_slow_turn();
    let asking = kept(&sandbox, "asking");
    asking.type_line(&question());
    asking.wait_for_status("waiting");
    kept(&sandbox, "blocked");
    sandbox.okaeri(&["park", "blocked"]).success();
    sandbox.switch("blocked/dialog", "New MCP server found in this project");
    sandbox.clear_stand_in_log();
    for (name, why) in [("busy", "working"), ("asking", "okaeri peek"), ("blocked", "did not wake")]
    {
        sandbox.okaeri(&["send", name, "yes"]).exits(1).warns(why);
        assert!(!sandbox.pane(name).screen().contains("❯ yes"));
    }
    sandbox.okaeri(&["send", "blocked", "yes"]).exits(1).warns("MCP server");
    sandbox.okaeri(&["peek", "blocked"]).success().prints("New MCP server found");
    assert!(prompts(&sandbox).is_empty() && sandbox.events("key").is_empty());
    assert_eq!(asking.agent().entry["status"], "waiting");
}

#[test]
fn waiting_lasts_as_long_as_the_turn_and_tells_of_a_limit() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    let mut send =
        sandbox.spawn(sandbox.command("okaeri").args(["send", "app", "-w", "be", "SLOW"]));
    pane.wait_for_status("busy");
    assert!(send.is_running());
    sandbox.release_turns();
    assert_eq!(send.wait().success().stdout, "turns=2 seen=[apple|be SLOW]\n");
    let end = hit_a_limit(&sandbox, &pane);
    sandbox.okaeri(&["send", "app", "-w", &format!("LIMIT {end}")]).exits(1).warns("usage limit");
}

#[test]
fn a_prompt_that_is_refused_wakes_nothing() {
    let sandbox = Sandbox::new();
    kept(&sandbox, "app");
    sandbox.okaeri(&["park", "app"]).success();
    for (text, why) in
        [(" ", "empty"), ("a\x1b[201~b", "control character"), ("!ls", "shell command")]
    {
        sandbox.okaeri(&["send", "app", text]).exits(2).warns(why);
    }
    for (bytes, why) in [(b"caf\xe9".to_vec(), "UTF-8"), (vec![b'x'; 2 << 20], "over 1 MiB")] {
        let file = File::open(sandbox.write("prompt", bytes)).unwrap();
        sandbox
            .run(sandbox.command("okaeri").args(["send", "app"]).stdin(file))
            .exits(2)
            .warns(why);
    }
    assert!(sandbox.agents().is_empty());
}
