use okaeri_lab::{Sandbox, Signal, json, wait_for, wait_until};

use crate::commands::scenes::{messages, with_inbox};

fn reboot_with_a_session(sandbox: &Sandbox) {
    sandbox.start("app").ask("hello");
    sandbox.snapshot();
    sandbox.reboot();
}

#[test]
fn the_boot_report_says_who_is_back_who_is_not_and_who_was_cut_off() {
    let sandbox = with_inbox();
    sandbox.start("calm").ask("hello");
    sandbox.start("broken").ask("hello");
    sandbox.start("busy").begin_slow_turn();
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.switch("broken/die", "words on the pane");
    let _watcher = sandbox.watch();
    let [report] = messages(&sandbox);
    for part in [
        "2 of 3 sessions are back",
        "broken (failed): the agent exited with status 1",
        "Cut off mid-turn: busy\n",
    ] {
        assert!(report.contains(part), "{report}");
    }
    assert!(!report.contains("words on the pane"), "{report}");
}

#[test]
fn each_boot_is_reported_once_and_only_if_something_was_restored() {
    let sandbox = with_inbox();
    sandbox.start("app").ask("hello");
    sandbox.restore().success();
    messages::<0>(&sandbox);
    sandbox.reboot();
    sandbox.restore().success();
    messages::<1>(&sandbox);
    sandbox.tmux().kill_server();
    wait_until("the agent to end", || sandbox.agents().is_empty());
    assert_eq!(sandbox.restore().row("app")["outcome"], "resumed");
    messages::<1>(&sandbox);
    sandbox.reboot();
    sandbox.restore().success();
    assert!(messages::<2>(&sandbox)[1].contains("1 of 1 session is back"));
}

#[test]
fn a_channel_that_is_down_is_tried_again_with_or_without_a_watcher() {
    for watched in [true, false] {
        let sandbox = with_inbox();
        reboot_with_a_session(&sandbox);
        let down = sandbox.write("down", "");
        let _watcher = watched.then(|| sandbox.watch());
        sandbox.restore().success();
        wait_until("a refusal", || sandbox.path("refused").exists());
        std::fs::remove_file(down).unwrap();
        assert!(messages::<1>(&sandbox)[0].contains("is back"));
    }
}

#[test]
fn a_channel_that_hangs_does_not_hold_up_a_restore() {
    let sandbox = Sandbox::new();
    let channel = sandbox.script("channel", "echo $$ > ~/pid; exec sleep 600");
    sandbox.configure("notify.command", json!([channel]));
    reboot_with_a_session(&sandbox);
    sandbox.restore().success();
    let pid = wait_for("the channel", || sandbox.read("pid").trim().parse().ok());
    assert!(okaeri_lab::is_alive(pid));
}

#[test]
fn sessions_lost_together_make_one_message() {
    let sandbox = with_inbox();
    let _watcher = sandbox.watch();
    for name in ["a", "b", "c"] {
        sandbox.start(name);
        sandbox.wait_for_record(name, |record| record["state"] == "running");
    }
    sandbox.tmux().kill_server();
    let [message] = messages(&sandbox);
    assert!(message.contains("3 sessions were lost together: a, b, c"), "{message}");
}

#[test]
fn a_crash_loop_is_told_and_the_next_one_is_held_back() {
    let sandbox = with_inbox();
    sandbox.configure("watch.revive_limit", 0);
    let watcher = sandbox.watch();
    for name in ["first", "second"] {
        let pane = sandbox.start(name);
        sandbox.wait_for_record(name, |record| record["state"] == "running");
        pane.kill_agent(Signal::KILL);
        sandbox
            .wait_for_record(name, |record| record["failure"]["problem"]["kind"] == "crash_loop");
    }
    // A later look shows that the watcher is done with that one.
    sandbox.start("third");
    watcher.wait_for_text("third");
    let [message] = messages(&sandbox);
    assert!(message.contains("first is down after a crash loop"), "{message}");
}

#[test]
fn an_expired_login_is_told_once_and_costs_no_conversation() {
    let sandbox = with_inbox();
    sandbox.start("other").ask("hello");
    reboot_with_a_session(&sandbox);
    let conversations = || {
        sandbox
            .stored()
            .iter()
            .map(|record| record["conversation"]["id"].clone())
            .collect::<Vec<_>>()
    };
    let before = conversations();
    sandbox.switch("logged-out", "");
    sandbox.restore();
    let [_, login] = messages(&sandbox);
    assert!(login.contains("claude auth login"), "{login}");
    assert_eq!(conversations(), before);
}

#[test]
fn the_test_message_says_how_each_channel_did() {
    Sandbox::new().okaeri(&["notify"]).exits(2).warns("notify.ntfy");
    let sandbox = with_inbox();
    sandbox.okaeri(&["notify"]).success().prints("command: sent");
    assert!(messages::<1>(&sandbox)[0].contains("This is a test"));
    sandbox.write("down", "");
    sandbox.okaeri(&["notify"]).exits(1).prints("command: not sent");
}
