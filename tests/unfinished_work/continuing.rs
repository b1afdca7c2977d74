//! `okaeri continue` and `restore.continue_prompt`, with the stand-in.

use okaeri_lab::{Pane, Sandbox, Signal, Value, json, wait_until};

use crate::commands::scenes::{add_inbox, kept, messages};

/// The prompts that tell a session what it has lost.
fn continuations(sandbox: &Sandbox) -> Vec<String> {
    let text = |event: Value| event["text"].as_str().unwrap().to_owned();
    let prompts = sandbox.events("prompt").into_iter().map(text);
    prompts.filter(|text| text.contains("Check what is already done")).collect()
}

/// Cuts the power while `app` is at the turn "deploy SLOW".
fn cut_mid_turn(sandbox: &Sandbox, pane: &Pane) {
    pane.type_line("deploy SLOW");
    pane.wait_for_status("busy");
    sandbox.snapshot();
    sandbox.power_cycle();
}

#[test]
fn a_cut_turn_is_named_everywhere_but_in_a_notification_and_is_continued_once() {
    let sandbox = Sandbox::new();
    add_inbox(&sandbox);
    kept(&sandbox, "idle");
    cut_mid_turn(&sandbox, &kept(&sandbox, "app"));
    sandbox.release_turns();
    sandbox.watch().wait_for_text("deploy SLOW");
    let [message] = messages(&sandbox);
    assert!(message.contains("Cut off mid-turn: app") && !message.contains("deploy"), "{message}");
    for command in [&["ls"][..], &["show", "app"], &["ls", "--json"]] {
        sandbox.okaeri(command).prints("deploy SLOW");
    }
    let peeked = sandbox.okaeri(&["peek", "app"]).success().prints("deploy SLOW");
    assert!(!peeked.stdout.contains("seen=[apple]"), "{peeked:?}");

    sandbox.okaeri(&["continue", "--all", "--dry-run"]).success().prints("the machine went down");
    sandbox.okaeri(&["continue", "idle"]).success().prints("no unfinished work");
    assert!(continuations(&sandbox).is_empty());
    sandbox.apply_remedy("app", "mid_turn");
    sandbox.okaeri(&["continue", "--all"]).success().prints("no session has unfinished work");
    assert!(matches!(&continuations(&sandbox)[..], [only] if only.contains("deploy SLOW")));
}

#[test]
fn nothing_is_typed_over_a_draft_and_the_news_is_kept() {
    let sandbox = Sandbox::new();
    cut_mid_turn(&sandbox, &kept(&sandbox, "app"));
    sandbox.restore().success();
    sandbox.pane("app").type_text("half a thought");
    sandbox.okaeri(&["continue", "app"]).exits(1).warns("half-typed");
    assert!(continuations(&sandbox).is_empty());
    sandbox.wait_for_notice("app", "mid_turn");
}

#[test]
fn work_that_keeps_ending_its_machine_is_continued_three_times() {
    let sandbox = Sandbox::new();
    sandbox.configure("restore.continue_prompt", "go on, SLOW");
    cut_mid_turn(&sandbox, &kept(&sandbox, "app"));
    for _ in 0..4 {
        sandbox.restore().success();
        sandbox.snapshot();
        sandbox.power_cycle();
    }
    assert_eq!(continuations(&sandbox).len(), 3);
    sandbox.okaeri(&["log", "app"]).prints("three times in a row");
}

#[test]
fn work_that_is_more_than_a_day_old_is_not_continued_unasked() {
    let sandbox = Sandbox::new();
    sandbox.configure("restore.continue_prompt", "go on");
    cut_mid_turn(&sandbox, &kept(&sandbox, "app"));
    sandbox.snapshot();
    std::fs::remove_dir_all(sandbox.path(".claude/sessions")).unwrap();
    let used = sandbox.stored()[0]["last_used"].to_string();
    let records = sandbox.read(sandbox.records_file()).replace(&used, "\"2020-01-01T00:00:00Z\"");
    sandbox.write(sandbox.records_file(), records);
    sandbox.restore().success();
    assert!(continuations(&sandbox).is_empty());
    sandbox.okaeri(&["log", "app"]).prints("more than a day old");
}

#[test]
fn the_command_of_a_dead_pane_is_offered_and_run_only_when_asked() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    sandbox.script("git/app/serve", "echo \"$1\" >> ~/served; [ -e ~/quick ] || sleep 600");
    let how = ["split-window", "-d", "-t", &pane.id];
    let server = sandbox.tmux().new_pane(&how, &sandbox.project("app"), &[]);
    server.wait_for_text("$");
    server.type_line("sh serve 'a b;c'");
    wait_until("the server", || sandbox.read("served") == "a b;c\n");
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.restore().success().prints("sh serve");
    wait_until("the offer", || sandbox.okaeri(&["continue", "app"]).stdout.contains("--panes"));
    assert_eq!(sandbox.read("served"), "a b;c\n");
    sandbox.write("quick", "");
    sandbox.apply_remedy("app", "pane");
    wait_until("the server again", || sandbox.read("served") == "a b;c\na b;c\n");
    sandbox.okaeri(&["continue", "app", "--panes"]).success().prints("no unfinished work");
    assert_eq!(sandbox.status().row("app")["notices"], json!([]));
    assert!(continuations(&sandbox).is_empty());
}

#[test]
fn a_draft_that_a_crash_has_taken_is_in_a_notice() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    let _watcher = sandbox.watch();
    pane.type_text("half a thought");
    sandbox.wait_for_record("app", |record| record["draft"]["text"] == "half a thought");
    pane.kill_agent(Signal::KILL);
    let notice = sandbox.wait_for_notice("app", "draft");
    assert!(notice.to_string().contains("half a thought"), "{notice}");
    sandbox.okaeri(&["send", "app", "-w", "banana"]).success();
    sandbox.okaeri(&["show", "app"]).prints("half a thought");
}

#[test]
fn send_wakes_a_session_with_lost_work_and_gives_it_only_its_own_prompt() {
    let sandbox = Sandbox::new();
    cut_mid_turn(&sandbox, &kept(&sandbox, "app"));
    let records = sandbox.read(sandbox.records_file());
    sandbox
        .write(sandbox.records_file(), records.replace(r#""want": "up""#, r#""want": "parked""#));
    sandbox.configure("restore.continue_prompt", "go on");
    sandbox.okaeri(&["send", "app", "-w", "banana"]).success().warns("waking").prints("|banana]");
    assert!(continuations(&sandbox).is_empty());
}

#[test]
fn a_refusal_is_over_at_the_next_prompt_though_the_transcript_does_not_have_that_yet() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    pane.type_line("LIMIT 1000");
    pane.wait_for_text("hit your");
    sandbox.okaeri(&["continue", "--all", "--dry-run"]).prints("usage limit");
    let mut agent = pane.wait_for_status("idle");
    agent.entry["promptedAt"] = (agent.entry["statusUpdatedAt"].as_i64().unwrap() + 1).into();
    sandbox.write(format!(".claude/sessions/{}.json", agent.pid), agent.entry.to_string());
    sandbox.okaeri(&["continue", "--all"]).success().prints("no session has unfinished work");
}
