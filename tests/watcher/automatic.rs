//! What the watcher does to an idle session if the config asks for it, and when it does not.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use okaeri_lab::scenes::{assert_remembers, converse, recorded};
use okaeri_lab::{Sandbox, Value, wait_for, wait_until};

use crate::commands::scenes::begin_background_work;

fn pid(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.pane(name).agent().pid
}

fn type_draft(sandbox: &Sandbox, name: &str) {
    sandbox.tmux().run(&["send-keys", "-t", &format!("={name}:"), "-l", "half a thought"]);
    sandbox.pane(name).wait_for_text("half a thought");
}

/// Waits for a line of `okaeri log` about a session that holds the text.
#[track_caller]
fn wait_for_log(sandbox: &Sandbox, name: &str, text: &str) {
    wait_until(&format!("{text:?} in the log of {name}"), || {
        sandbox.okaeri(&["log", name]).stdout.contains(text)
    });
}

#[track_caller]
fn wait_for_restart(sandbox: &Sandbox, name: &str, old: u32) {
    sandbox.wait_for_record(name, |record| {
        record["run"]["ready"] == true && record["run"]["process"]["pid"] != old
    });
}

fn seconds_from_now(offset: i64) -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64 + offset
}

#[track_caller]
fn hit_limit(sandbox: &Sandbox, name: &str, ends_in_seconds: i64) {
    sandbox.pane(name).type_line(&format!("LIMIT {}", seconds_from_now(ends_in_seconds)));
    sandbox.pane(name).wait_for_text("hit your");
}

#[test]
fn idle_parking_spares_a_draft_a_schedule_and_a_wait_for_a_limit() {
    let (sandbox, _) = recorded(["draft", "schedule", "limit", "idle", "latest"]);
    type_draft(&sandbox, "draft");
    sandbox.pane("schedule").ask(r#"TOOL CronCreate {"cron": "7 * * * *", "prompt": "look"}"#);
    hit_limit(&sandbox, "limit", 7200);
    sandbox.pane("latest").ask("banana");
    sandbox.configure("watch.park_after", "1s");
    let _watcher = sandbox.watch();
    sandbox.wait_for_record("idle", |record| record["state"] == "parked");
    for name in ["draft", "schedule", "limit"] {
        wait_for_log(&sandbox, name, "parking it: ");
        assert_eq!(sandbox.status().row(name)["state"], "running");
    }
    sandbox.pane("draft").wait_for_text("half a thought");
}

#[test]
fn a_used_session_is_relinked_only_on_request_and_not_if_its_link_was_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.switch("network-up", "");
    sandbox.configure("watch.relink_after", "10ms");
    let names = ["off", "lost"];
    let pids = names.map(|name| {
        converse(&sandbox, name);
        pid(&sandbox, name)
    });
    let watcher = sandbox.watch();
    for (name, command) in names.into_iter().zip(["/remote-control", "/lose-link"]) {
        sandbox.wait_for_record(name, |record| record["run"]["was_linked"] == true);
        sandbox.pane(name).type_line(command);
        wait_until("the link to go", || sandbox.status().row(name)["linked"] == false);
    }
    // Several scans pass while another session starts.
    converse(&sandbox, "later");
    sandbox.wait_for_record("later", |record| record["run"]["used"] == true);
    assert!(!watcher.stderr().contains("restarting"));
    assert_eq!(names.map(|name| pid(&sandbox, name)), pids);

    sandbox.configure("watch.relink_used", true);
    wait_for_restart(&sandbox, "lost", pids[1]);
    assert_eq!(sandbox.status().row("lost")["linked"], true);
    assert_remembers(&sandbox.pane("lost"));
    assert_eq!(pid(&sandbox, "off"), pids[0]);
}

#[test]
fn a_session_is_continued_once_its_limit_has_ended() {
    let (sandbox, [_, id]) = recorded(["waits", "ended"]);
    sandbox.configure("watch.continue_after_limit", "go on; $(now)");
    let _watcher = sandbox.watch();
    for (name, offset) in [("waits", 7200), ("ended", -300)] {
        hit_limit(&sandbox, name, offset);
    }
    sandbox.pane("ended").wait_for_text("go on; $(now)]");
    let is_ours = |prompt: &Value| prompt["text"] == "go on; $(now)";
    let sent: Vec<_> = sandbox.events("prompt").into_iter().filter(is_ours).collect();
    assert!(matches!(&sent[..], [only] if only["conversation"] == id), "{sent:?}");
}

/// An agent that has just come up says that it is idle before it has drawn its prompt.
#[test]
fn the_prompt_after_a_limit_waits_until_the_agent_has_drawn_its_screen() {
    let (sandbox, _) = recorded(["app"]);
    let (pane, tmux) = (sandbox.pane("app"), sandbox.tmux());
    hit_limit(&sandbox, "app", -300);
    pane.wait_for_status("idle");
    fs::write(pane.format("#{pane_tty}"), "\x1b[2J").unwrap();
    wait_until("a blank screen", || pane.format("#{C:❯}") == "0");

    tmux.run(&["set-hook", "-g", "after-capture-pane", "set -ga @looks x"]);
    sandbox.configure("watch.continue_after_limit", "go on");
    let _watcher = sandbox.watch();
    wait_until("okaeri to look at it again and again", || pane.format("#{@looks}").len() > 15);
    pane.press("C-u");
    pane.wait_for_text("go on]");
}

#[test]
fn the_prompt_after_a_limit_tells_of_the_work_that_a_boot_has_ended() {
    let (sandbox, _) = recorded(["app"]);
    begin_background_work(&sandbox.pane("app"));
    hit_limit(&sandbox, "app", -300);
    sandbox.pane("app").wait_for_status("shell");
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.configure("watch.continue_after_limit", "go on");
    let _watcher = sandbox.watch();
    let is_ours = |prompt: &Value| prompt["text"].as_str().unwrap().starts_with("go on");
    let sent = wait_for("its prompt", || sandbox.events("prompt").into_iter().find(is_ours));
    assert!(sent.to_string().contains("it lost a background command"), "{sent}");
}

#[test]
fn a_large_session_is_restarted_once_it_has_been_idle_for_a_while() {
    let (sandbox, _) = recorded(["recent", "idle"]);
    let (recent, idle) = (pid(&sandbox, "recent"), pid(&sandbox, "idle"));
    // The agent's own file now says that its last turn was an hour ago.
    let mut entry = sandbox.pane("idle").wait_for_status("idle").entry;
    entry["statusUpdatedAt"] = (seconds_from_now(-3600) * 1000).into();
    sandbox.write(format!(".claude/sessions/{idle}.json"), entry.to_string());
    sandbox.configure("watch.restart_above_mb", 1);
    let _watcher = sandbox.watch();
    wait_for_restart(&sandbox, "idle", idle);
    wait_for_log(&sandbox, "idle", "it held over 1 MB");
    assert_remembers(&sandbox.pane("idle"));
    assert_eq!(pid(&sandbox, "recent"), recent);
}
