//! A day with the real Claude Code. What it was sent is read from the mock API.

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::{Pane, Sandbox, is_alive, json, wait_for, wait_until};

use crate::commands::scenes::{
    add_inbox, begin_background_work, hit_a_limit, kinds, messages, question, schedule_a_task,
    tool, with_service,
};

fn last_prompts(sandbox: &Sandbox) -> Vec<String> {
    sandbox.api().turns().pop().unwrap().prompts
}

fn erase_draft(pane: &Pane, draft: &str) {
    pane.press_until("C-u", || !pane.screen().contains(draft));
}

#[test]
fn a_prompt_is_delivered_whole_and_never_into_a_draft_or_a_dialog() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    add_inbox(&sandbox);
    sandbox.configure("notify.asking_after", "1s");
    sandbox.write("git/app/notes.txt", "");
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--permission-mode", "manual"]);
    pane.ask("apple");
    sandbox.snapshot();
    sandbox.okaeri(&["peek", "app"]).success().prints("turns=1 seen=[apple]\n");

    let mut expected = vec!["apple"];
    for text in ["返金 \"$(one)\";\n\n  #{two} C:\\", "look at @notes"] {
        let answer = sandbox.okaeri(&["send", "app", "--wait", text]).success();
        expected.push(text);
        assert!(answer.stdout.starts_with(&format!("turns={}", expected.len())), "{answer:?}");
        assert_eq!(last_prompts(&sandbox), expected);
    }
    // Claude Code puts a long paste in tags, and the mock's list leaves those out.
    let long: String = (0..400).map(|number| format!("line {number} of many\n")).collect();
    sandbox.okaeri(&["send", "app", "--wait", &long]).success();
    let escaped = json!(long.trim_end()).to_string();
    assert!(sandbox.read(pane.agent().transcript().unwrap()).contains(escaped.trim_matches('"')));
    sandbox.okaeri(&["search", "line 399 of many"]).success();

    pane.type_text("half a thought");
    sandbox.okaeri(&["send", "app", "never"]).exits(1).warns("half-typed");
    assert!(pane.screen().contains("half a thought"));
    erase_draft(&pane, "half a thought");

    let _watcher = sandbox.watch();
    let asked = sandbox.okaeri(&["send", "app", "--wait", &question()]).exits(1);
    asked.prints("Which database?").warns("waiting for your answer");
    sandbox.okaeri(&["peek", "app"]).success().prints("Which database?").prints("SQLite");
    sandbox.okaeri(&["ls"]).success().prints("asking").prints("Which database?");
    let [message] = messages(&sandbox);
    assert!(message.contains("app is waiting for your answer") && !message.contains("database"));
    sandbox.okaeri(&["send", "app", "1"]).exits(1).warns("waiting for an answer");
    assert_eq!(pane.agent().entry["status"], "waiting");
    pane.press_until("Escape", || pane.agent().entry["status"] == "idle");

    sandbox
        .okaeri(&["send", "app", "--wait", &tool("touch allowed")])
        .exits(1)
        .prints("touch allowed");
    sandbox.okaeri(&["send", "app", "1"]).exits(1);
    pane.press_until("Escape", || pane.agent().entry["status"] == "idle");
    assert!(!sandbox.path("git/app/allowed").exists());

    sandbox.okaeri(&["park", "app"]).success();
    sandbox.okaeri(&["peek", "app"]).success().prints("No answer yet to: TOOL Bash");
    sandbox.okaeri(&["search", "返金", "TWO"]).success().prints("okaeri attach app");
    sandbox.okaeri(&["send", "app", "--wait", "good morning"]).success().prints("good morning]");
    let prompts = last_prompts(&sandbox);
    assert!(prompts[0] == "apple" && !prompts.iter().any(|text| text == "never" || text == "1"));
}

#[test]
fn drafts_jobs_schedules_and_limits_are_mentioned_and_spared() {
    let sandbox = with_service(Sandbox::with_claude(NEWEST_CLAUDE));
    add_inbox(&sandbox);
    let login_end = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48);
    sandbox.log_in_until(login_end);
    let flags = ["--permission-mode", "default", "--allowedTools", "Bash"];
    let pane = sandbox.start_in("app", &sandbox.project("app"), &flags);
    pane.ask("apple");
    let pid = pane.agent().pid;
    let assert_spared = |kind: &str, words: &str| {
        let found = sandbox.okaeri(&["check", "--json"]).prints(words);
        assert!(kinds(&found).iter().any(|found| found == kind), "{found:?}");
        sandbox.okaeri(&["park", "--idle", "0"]).success().prints(words).prints("left running");
        assert!(is_alive(pid));
    };

    pane.type_text("half a thought");
    assert_spared("draft", "a half-typed prompt");
    erase_draft(&pane, "half a thought");
    schedule_a_task(&sandbox, &pane);
    assert_spared("schedule", "water the plants");
    begin_background_work(&pane);
    assert_spared("background", "a background job");
    let end = hit_a_limit(&sandbox, &pane);
    assert_spared("limit", "usage limit");
    let until = jiff::Timestamp::from_second(end as i64).unwrap();
    assert_eq!(sandbox.status().row("app")["limited_until"], json!(until.to_string()));
    sandbox.okaeri(&["status"]).prints("usage limit until");

    let _watcher = sandbox.watch();
    let told = messages::<2>(&sandbox).concat();
    assert!(told.contains("app has hit a usage limit, until"), "{told}");
    assert!(told.contains("the login of claude in ~/.claude ends"), "{told}");
    let mut grep = sandbox.command("grep");
    grep.args(["-r", "made-up-.*-token", "inbox"]).arg(sandbox.state_directory());
    sandbox.run(grep.current_dir(sandbox.home())).exits(1);

    let restarted = sandbox.okaeri(&["restart", "app"]).success();
    restarted.prints(&format!("still {NEWEST_CLAUDE}")).prints("it lost a background command");
}

#[test]
fn what_a_reboot_ended_before_okaeri_was_there_is_rescued_in_a_cautious_mode() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let [(edits, _), (quit, pane)] = ["edits", "quit"].map(|name| {
        let flags = ["--permission-mode", "acceptEdits"];
        let pane = sandbox.start_in(name, &sandbox.project(name), &flags);
        pane.ask(&format!("about {name}"));
        (pane.conversation(), pane)
    });
    pane.quit();
    sandbox.reboot();
    sandbox.okaeri(&["restore"]).success().says("okaeri rescue");
    let listed = sandbox.okaeri(&["rescue"]).success().prints(&edits[..8]).prints("~/git/edits");
    assert!(!listed.stdout.contains(&quit[..8]) && sandbox.agents().is_empty(), "{listed:?}");

    sandbox.okaeri(&["rescue", "--all"]).success().prints("1 of 1 back");
    let pane = sandbox.pane("edits");
    assert_eq!(pane.ask("banana"), "turns=2 seen=[about edits|banana]");
    assert_eq!(pane.agent().cwd, sandbox.project("edits"));
    assert!(matches!(pane.mode(), "default" | "manual" | "plan"), "{}", pane.mode());

    // The other is in no record, and is reopened by the command that a search prints.
    let hit =
        sandbox.okaeri(&["search", "--json", "ABOUT QUIT"]).success().json()["hits"][0].take();
    sandbox.run(sandbox.command("sh").args(["-c", hit["command"].as_str().unwrap()]));
    let reopened =
        wait_for("it to open", || sandbox.agents().into_iter().find(|a| a.conversation() == quit));
    assert_eq!(reopened.cwd, sandbox.project("quit"));
    wait_until("its record", || sandbox.status().rows().len() == 2);
}

#[test]
fn a_working_background_job_is_waited_for_and_then_kept() {
    let sandbox = with_service(Sandbox::with_claude(NEWEST_CLAUDE));
    let mut job = sandbox.command("claude");
    sandbox.run(job.args(["--bg", "SLOW job"]).current_dir(sandbox.project("app"))).success();
    wait_until("its turn", || !sandbox.api().turns().is_empty());
    wait_until("the job to be named", || {
        sandbox.okaeri(&["check"]).stdout.contains("wait app: will resume")
    });
    let check = sandbox.spawn(sandbox.command("okaeri").args(["check", "--wait"]));
    check.wait_for_text("waiting for app (busy)");
    sandbox.release_turns();
    let said = check.wait().success().prints("app: will resume");
    assert!(!said.stdout.contains("outside tmux"), "{said:?}");
}
