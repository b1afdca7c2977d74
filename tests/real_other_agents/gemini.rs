use okaeri_lab::other_agents::{GEMINI, Installed, Shell};
use okaeri_lab::{Sandbox, Value, wait_until};

use crate::real_other_agents::{adopt, assert_doubt_is_reported, life, snapshot_until};

fn chats(gemini: &Installed) -> Vec<String> {
    life::files(gemini, ".gemini/tmp/*/chats/*.jsonl")
}

#[test]
fn outlives_a_reboot_a_crash_and_parking() {
    life::outlives_a_reboot_a_crash_and_parking(&GEMINI, &["--approval-mode", "auto_edit"]);
}

#[test]
fn is_started_checked_rehearsed_and_moved() {
    life::is_started_checked_rehearsed_and_moved(&GEMINI, chats);
}

#[test]
fn is_followed_to_a_new_conversation() {
    let drift =
        life::Drift { files: ".gemini/tmp/app/chats/*.jsonl", from: "\"type\"", to: "\"role\"" };
    life::is_followed_and_kept_in_the_vault(&GEMINI, &[], "/clear", &drift);
}

#[test]
fn is_new_unprompted_and_fresh_if_lost() {
    life::is_new_unprompted_and_fresh_if_lost(&GEMINI, &[]);
}

#[test]
fn is_blocked_by_the_trust_dialog() {
    life::is_blocked_by_the_trust_dialog(&GEMINI);
}

#[test]
fn a_prompt_that_the_trust_dialog_is_about_to_cover_is_not_taken_for_ready() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    let draw = "echo Type your message; sleep 1; echo 'Do you trust the files in this folder?'";
    sandbox.shim("gemini", &format!("({draw}) &\nexec bash -c 'exec -a gemini cat'"));
    sandbox.okaeri(&["start", "app", "--agent", "gemini"]).exits(1).says("the trust dialog");
}

#[test]
fn two_started_together_in_one_directory_are_in_doubt() {
    let sandbox = Sandbox::new();
    let gemini = GEMINI.install(&sandbox);
    let panes = ["one", "two"].map(|name| sandbox.tmux().open(name, &gemini.project, &["gemini"]));
    gemini.ask(&panes[0], "apple");
    gemini.ask(&panes[1], "banana");
    let typed: Vec<Value> =
        serde_json::from_str(&sandbox.read(".gemini/tmp/app/logs.json")).unwrap();
    let ids: Vec<_> =
        typed.iter().map(|line| line["sessionId"].as_str().unwrap().to_owned()).collect();
    assert_eq!(ids.len(), 2);

    assert_doubt_is_reported(&sandbox, &["one", "two"], "gemini --resume", &ids);
}

/// Each start deletes the directory's chats that are empty or 30 days old. The first chat here is
/// deleted while empty, and so loses its header; then both grow old.
#[test]
fn chats_outlast_what_another_start_deletes() {
    let sandbox = Sandbox::new();
    let gemini = GEMINI.install(&sandbox);
    let start = |name| {
        sandbox.okaeri_in_login(&["start", "app", "--name", name, "--agent", "gemini"]).success();
    };
    start("one");
    wait_until("its empty chat", || chats(&gemini).len() == 1);
    let empty = chats(&gemini).remove(0);
    start("two");
    wait_until("that chat to be deleted", || !chats(&gemini).contains(&empty));
    gemini.ask(&sandbox.pane("one"), "apple");
    gemini.ask(&sandbox.pane("two"), "banana");

    let long_ago = "{\"$set\":{\"lastUpdated\":\"2020-01-01T00:00:00.000Z\"}}\n";
    for name in ["one", "two"] {
        adopt(&sandbox, name);
        let record = sandbox.wait_for_record(name, |_| true);
        let chat = record["conversation"]["transcript"].as_str().unwrap();
        sandbox.write(chat, sandbox.read(chat) + long_ago);
    }
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.restore().success();
    assert_eq!(gemini.ask(&sandbox.pane("one"), "cherry"), ["apple", "cherry"]);
    assert_eq!(gemini.ask(&sandbox.pane("two"), "damson"), ["banana", "damson"]);
}

/// The mode is on the screen only. The clock steps forward after the move to the second chat.
#[test]
fn its_mode_and_its_chat_outlast_a_clear_and_a_step_of_the_clock() {
    let sandbox = Sandbox::new();
    let gemini = GEMINI.install(&sandbox);
    let first = "01a2af04-186c-4e71-9038-a195f12093a1";
    let pane = gemini.start("app", &["--yolo", "--session-id", first]);
    assert_eq!(gemini.try_shell(&pane, "apple"), Shell::RanUnasked);
    adopt(&sandbox, "app");
    gemini.start_over(&pane, "/clear", "RUNapple");
    gemini.ask(&pane, "banana");
    gemini.narrow(&pane);
    let second = snapshot_until(&sandbox, "app", |row| {
        row["conversation"].as_str().is_some_and(|id| id != first) && row["activity"] == "idle"
    });
    life::step_the_clock_an_hour(&sandbox, ".gemini/tmp/app/**/*.json*");
    assert_eq!(adopt(&sandbox, "app")["conversation"], second["conversation"]);

    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(gemini.ask(&sandbox.pane("app"), "cherry"), ["banana", "cherry"]);
    assert!(!gemini.last_turn().offers_shell);
}

#[test]
fn is_not_started_with_another_key_than_it_had() {
    let sandbox = Sandbox::new();
    life::is_not_started_with_another_key(&GEMINI.install(&sandbox), "GEMINI_API_KEY", &[]);
}
