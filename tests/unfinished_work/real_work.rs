//! Work of the real Claude Code that is cut off. What it is told is read from the mock API.

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::{Pane, Sandbox, Value, json, wait_until};

use crate::commands::scenes::{add_inbox, kept, messages, question};

/// A sandbox whose agents give up at the first error of the API.
fn without_retries() -> Sandbox {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let mut settings: Value = sandbox.read(".claude/settings.json").parse().unwrap();
    settings["env"]["CLAUDE_CODE_MAX_RETRIES"] = "0".into();
    sandbox.set_claude_setting("env", settings["env"].take());
    sandbox
}

/// Starts a session whose first prompt is its name.
fn start<'a>(sandbox: &'a Sandbox, name: &str) -> Pane<'a> {
    let flags = ["--permission-mode", "default", "--allowedTools", "Bash"];
    let pane = sandbox.start_in(name, &sandbox.project(name), &flags);
    pane.ask(name);
    pane
}

/// Has the agent call a tool, and waits until its turn is over.
fn call(sandbox: &Sandbox, pane: &Pane, tool: &str, input: Value) {
    pane.type_line(&format!("TOOL {tool} {input}"));
    wait_until("the turn to end", || {
        let agent = pane.agent();
        let text = sandbox.read(agent.transcript().unwrap());
        let after = text.rsplit_once("tool_result").map_or("", |(_, after)| after);
        after.contains("\"assistant\"") && agent.entry["status"] != "busy"
    });
}

fn train_in_background(sandbox: &Sandbox, pane: &Pane) {
    let input = json!({"command": "sleep 600", "description": "Train the model", "run_in_background": true});
    call(sandbox, pane, "Bash", input);
}

/// The requests to carry on that the mock has got from the session with that first prompt.
fn continuations(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let turn = sandbox.api().find_turn(|turn| turn.prompts[0] == name).unwrap();
    turn.prompts.into_iter().filter(|text| text.contains("Check what is already done")).collect()
}

#[test]
fn six_sessions_go_through_a_power_cut_and_those_that_lost_work_get_one_prompt_each() {
    let sandbox = without_retries();
    add_inbox(&sandbox);
    let watcher = sandbox.watch();
    start(&sandbox, "idle");
    start(&sandbox, "turn").begin_slow_turn();
    train_in_background(&sandbox, &start(&sandbox, "shell"));
    let wake_up = json!({"delaySeconds": 600, "reason": "Watch the deploy", "prompt": "/loop check the deploy", "noop": false});
    call(&sandbox, &start(&sandbox, "loop"), "ScheduleWakeup", wake_up);
    start(&sandbox, "asking").type_line(&question());
    start(&sandbox, "error").type_line("OVERLOAD");
    sandbox.wait_for_notice("error", "api_error");
    let [message] = messages(&sandbox);
    assert!(message.contains("API error"), "{message}");
    for (name, activity) in [("turn", "busy"), ("shell", "background"), ("asking", "asking")] {
        sandbox.wait_for_record(name, |record| record["activity"] == activity);
    }
    sandbox.power_cycle();
    drop(watcher);
    sandbox.release_turns();

    sandbox.restore().success();
    let lost = [
        ("turn", "cut off mid-turn"),
        ("shell", "Train the model"),
        ("loop", "deploy"),
        ("asking", "Which database?"),
        ("error", "API error"),
    ];
    let (listed, rows) = (sandbox.okaeri(&["ls"]).stdout, sandbox.status());
    assert_eq!(rows.row("idle")["notices"], json!([]));
    for (name, words) in lost {
        assert!(listed.contains(words), "{listed}");
        assert!(rows.row(name)["notices"].to_string().contains(words), "{rows:?}");
    }
    assert!(!sandbox.read("inbox").contains("Train"));

    sandbox.okaeri(&["continue", "--all"]).success();
    sandbox.okaeri(&["continue", "--all"]).success().prints("no session has unfinished work");
    assert!(continuations(&sandbox, "idle").is_empty());
    for (name, words) in lost {
        wait_until("its prompt", || !continuations(&sandbox, name).is_empty());
        let sent = continuations(&sandbox, name);
        assert!(matches!(&sent[..], [only] if only.contains(words)), "{name}: {sent:?}");
    }
}

#[test]
fn background_work_that_a_shutdown_has_ended_is_continued_if_the_config_asks() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    sandbox.configure("restore.continue_prompt", "go on");
    train_in_background(&sandbox, &start(&sandbox, "app"));
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.restore().success().prints("Train the model");
    wait_until("its prompt", || !continuations(&sandbox, "app").is_empty());
    let sent = continuations(&sandbox, "app");
    assert!(
        matches!(&sent[..], [only] if only.contains("go on") && only.contains("Train the model")),
        "{sent:?}"
    );
}

#[test]
fn a_turn_that_ends_in_an_api_error_fails_send_and_is_tried_again_if_the_config_asks() {
    let sandbox = without_retries();
    kept(&sandbox, "app");
    let failed = sandbox.okaeri(&["send", "app", "-w", "OVERLOAD"]).exits(1).warns("API error");
    assert_eq!(failed.stdout, "");
    sandbox.okaeri(&["ls"]).prints("API error");
    sandbox.configure("watch.continue_after_error", "try again");
    let _watcher = sandbox.watch();
    sandbox.pane("app").wait_for_text("try again]");
    sandbox.wait_for_record("app", |record| record["notices"].as_array().is_none_or(Vec::is_empty));
}

#[test]
fn a_background_job_that_a_power_cut_has_ended_is_named() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let mut job = sandbox.command("claude");
    sandbox.run(job.args(["--bg", "SLOW job"]).current_dir(sandbox.project("app"))).success();
    wait_until("its turn", || !sandbox.api().turns().is_empty());
    wait_until("the job to work", || {
        sandbox.snapshot().rows().iter().any(|row| row["mid_turn"] == true)
    });
    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["cut_off_mid_turn"], true);
    sandbox.okaeri(&["ls"]).prints("cut off mid-turn: SLOW job");
}

#[test]
fn what_a_stop_has_ended_is_not_continued() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let input =
        json!({"delaySeconds": 600, "reason": "Watch", "prompt": "/loop again", "noop": false});
    call(&sandbox, &start(&sandbox, "app"), "ScheduleWakeup", input);
    sandbox.okaeri(&["stop", "app"]).success().prints("ended");
    sandbox.okaeri(&["restore", "app"]).success();
    sandbox.okaeri(&["continue", "app"]).success().prints("no unfinished work");
}
