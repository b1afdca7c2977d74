//! The six outcomes of a restore, and how it reports them.

use std::fs;

use okaeri_lab::scenes::{agent_pids, assert_remembers, column, rebooted, recorded, round_trip};
use okaeri_lab::{Sandbox, json};

/// Reboots after losing the first session's conversation beyond repair.
fn rebooted_without_first<const N: usize>(names: [&str; N]) -> (Sandbox, String) {
    let (sandbox, conversations) = rebooted(names);
    sandbox.reduce_to_stub(&conversations[0]);
    fs::remove_dir_all(sandbox.state_directory().join("vault")).unwrap();
    (sandbox, conversations[0].clone())
}

/// For each launch so far, the conversation it was asked to resume.
fn attempts(sandbox: &Sandbox) -> Vec<Option<String>> {
    sandbox.launches().iter().map(|launch| launch.resumes().map(str::to_owned)).collect()
}

#[test]
fn resumed_is_the_same_name_directory_and_conversation() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    let row = sandbox.restore().success().row("app");
    assert_eq!(row["outcome"], "resumed");
    assert_eq!(row["state"], "running");
    let agent = sandbox.pane("app").try_agent().unwrap();
    assert_eq!(agent.conversation(), conversation);
    assert_eq!(agent.cwd, sandbox.project("app"));
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn running_is_left_as_it_is() {
    let (sandbox, _) = recorded(["app"]);
    let before = agent_pids(&sandbox);
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "running");
    assert_eq!(agent_pids(&sandbox), before);
}

#[test]
fn new_is_a_session_that_never_had_a_prompt() {
    let sandbox = Sandbox::new();
    sandbox.start("app");
    assert_eq!(round_trip(&sandbox).row("app")["outcome"], "new");
    assert_eq!(sandbox.pane("app").agent().flags(), ["--remote-control", "app"]);
    assert_eq!(sandbox.pane("app").ask("apple"), "turns=1 seen=[apple]");
}

#[test]
fn a_prompt_after_the_last_snapshot_is_resumed_all_the_same() {
    let sandbox = Sandbox::new();
    let pane = sandbox.start("app");
    sandbox.snapshot();
    pane.ask("apple");
    sandbox.reboot();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_transcript_swept_before_the_first_snapshot_is_fresh_and_not_new() {
    for version in ["2.1.358", "2.1.289"] {
        let sandbox = Sandbox::new();
        sandbox.switch("version", version);
        let pane = sandbox.start("app");
        pane.ask("apple");
        fs::remove_file(sandbox.transcript(&pane.conversation())).unwrap();
        sandbox.snapshot();
        sandbox.power_cycle();
        assert_eq!(sandbox.restore().row("app")["outcome"], "fresh", "on {version}");
    }
}

#[test]
fn fresh_has_the_name_directory_and_flags_and_keeps_the_old_id() {
    let (sandbox, lost) = rebooted_without_first(["app", "blog"]);
    let restored = sandbox.restore().exits(1);
    let row = restored.row("app");
    let agent = sandbox.pane("app").agent();
    assert_eq!(row["outcome"], "fresh");
    assert_eq!(row["conversation"], agent.conversation());
    assert_eq!(row["previous_conversations"], json!([lost]));
    assert!(row["reason"].as_str().unwrap().contains("onversation"), "{row}");
    assert_eq!(agent.argv[1..], ["--remote-control", "app", "--permission-mode", "auto"]);
    assert_eq!(agent.cwd, sandbox.project("app"));

    assert_eq!(restored.row("blog")["outcome"], "resumed");
    assert_eq!(sandbox.snapshot().row("app")["previous_conversations"], json!([lost]));
}

#[test]
fn a_death_that_names_no_missing_conversation_earns_a_second_resume() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    sandbox.switch("die-on-resume.once", "Error: EAGAIN");
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(attempts(&sandbox), [Some(conversation.clone()), Some(conversation)]);
}

#[test]
fn a_resume_that_dies_twice_falls_back_and_says_why() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    sandbox.switch("die-on-resume", "Error: cannot parse the transcript");
    sandbox.service(&["restore"]).exits(1).prints("fresh").says("cannot parse the transcript");
    assert_eq!(attempts(&sandbox), [Some(conversation.clone()), Some(conversation.clone()), None]);
    assert_eq!(sandbox.status().row("app")["previous_conversations"], json!([conversation]));
}

#[test]
fn a_resume_that_registers_and_then_dies_is_not_taken_for_ready() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    sandbox
        .switch("die-on-resume", &format!("No conversation found with session ID: {conversation}"));
    sandbox.switch("slow-death", "1");
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "fresh");
    assert_eq!(attempts(&sandbox), [Some(conversation), None]);
}

#[test]
fn blocked_names_the_dialog_and_the_attach_command_and_presses_no_key() {
    let (sandbox, [conversation, _]) = rebooted(["app", "blog"]);
    sandbox.write("git/app/.git/HEAD", "");
    sandbox.service(&["restore"]).exits(1).prints("blocked").says("rust").says("attach app");
    assert_eq!(sandbox.status().row("app")["state"], "blocked");
    assert_eq!(sandbox.status().row("app")["conversation"], conversation);
    assert_remembers(&sandbox.pane("blog"));

    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "blocked");
    assert_eq!(sandbox.launches().len(), 2);
    assert!(sandbox.events("key").is_empty());

    sandbox.pane("app").choose("Yes, I trust this folder");
    assert_remembers(&sandbox.pane("app"));
    assert_eq!(sandbox.status().success().row("app")["state"], "running");
}

#[test]
fn a_dialog_it_does_not_know_is_blocked_at_the_deadline() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.configure("restore.timeout", "2s");
    sandbox.switch("dialog", "Accept the new terms?");
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "blocked");
    sandbox.pane("app").wait_for_text("Accept the new terms?");
    assert_eq!(sandbox.launches().len(), 1);
    assert!(sandbox.events("key").is_empty());
}

#[test]
fn a_session_that_was_blocked_at_shutdown_comes_back() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.switch("dialog.once", "New MCP server found in this project");
    sandbox.restore().exits(1);
    sandbox.okaeri(&["snapshot"]);
    sandbox.reboot();
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn failed_gives_last_words_and_a_command_and_leaves_the_record_as_it_was() {
    let (sandbox, [conversation, _]) = rebooted(["app", "blog"]);
    sandbox.switch("app/die", "Error: the licence has run out");
    let output = sandbox.service(&["restore"]).exits(1).prints("failed");
    output.says("the licence has run out").says(&format!("--resume {conversation}")).says("1 ");
    assert_eq!(sandbox.tmux().sessions(), ["blog"]);

    let row = sandbox.okaeri(&["snapshot", "--json"]).row("app");
    assert_eq!(row["state"], "failed");
    assert_eq!(row["conversation"], conversation);
    assert_eq!(row["previous_conversations"], json!([]));

    sandbox.switch_off("app/die");
    sandbox.reboot();
    assert_eq!(column(&sandbox.restore().success(), "outcome"), ["resumed"; 2]);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn the_command_to_paste_reopens_the_conversation() {
    let sandbox = Sandbox::new();
    let cwd = sandbox.project("it's here");
    sandbox.start_in("app", &cwd, &["--append-system-prompt", "a \"b\" $c"]).ask("apple");
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.switch("die", "Error: not today");
    let output = sandbox.service(&["restore"]).exits(1);
    sandbox.switch_off("die");

    let text = output.stdout + &output.stderr;
    let line = text.lines().find(|line| line.contains("--resume")).unwrap();
    let command = &line[line.find("cd ").unwrap()..];
    let pane = sandbox.tmux().open("pasted", sandbox.home(), &["bash", "-c", command]);
    assert_remembers(&pane);
    assert_eq!(pane.agent().cwd, cwd);
    assert_eq!(pane.agent().flags(), ["--append-system-prompt", "a \"b\" $c"]);
}

#[test]
fn a_directory_that_is_gone_fails_until_it_is_back_and_nothing_starts_in_home() {
    let (sandbox, _) = rebooted(["app"]);
    let directory = sandbox.project("app");
    fs::remove_dir(&directory).unwrap();
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "failed");
    assert!(row["reason"].as_str().unwrap().contains("git/app"), "{row}");
    assert!(sandbox.launches().is_empty());

    fs::create_dir(directory).unwrap();
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn each_verdict_is_printed_as_it_arrives() {
    let (sandbox, _) = rebooted(["slow", "quick"]);
    sandbox.switch("slow/slow-start", "600");
    let mut restore = sandbox.spawn(sandbox.service_command("okaeri").arg("restore"));
    restore.wait_for_text("resumed");
    assert!(restore.stdout().contains("quick"), "{}", restore.stdout());
    assert!(restore.is_running());
}
