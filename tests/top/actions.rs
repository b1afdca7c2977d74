//! Starting, restarting, parking, waking and stopping by key.

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::scenes::{assert_remembers, converse, recorded};
use okaeri_lab::{Sandbox, is_alive};

use crate::top::screen::Top;

#[test]
fn real_claude_is_parked_woken_restarted_and_stopped() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    converse(&sandbox, "app");
    sandbox.snapshot();
    let top = Top::open(&sandbox);
    top.pane.wait_for_text("turns=1 seen=[apple]");

    top.press("p");
    top.pane.wait_for_text("app is parked");
    top.wait_for_list(&["Parked 1", "> app parked"]);
    assert!(sandbox.agents().is_empty());
    top.press("p");
    top.pane.wait_for_text("app resumed");
    top.wait_for_list(&["Idle 1", "> app idle"]);
    let woken = sandbox.pane("app").agent().pid;

    top.press("x");
    top.pane.wait_for_text("Really stop app?");
    top.press("Enter r");
    top.pane.wait_for_text("app resumed");
    assert!(!is_alive(woken));
    assert_remembers(&sandbox.pane("app"));

    top.press("x y");
    top.pane.wait_for_text("app is stopped");
    top.pane.wait_for_text("No sessions yet");
    assert!(sandbox.agents().is_empty());
}

#[test]
fn a_session_is_started_in_a_picked_repository() {
    let (sandbox, _) = recorded(["api"]);
    sandbox.project("shop");
    sandbox.project("shopping-list");
    let top = Top::open(&sandbox);
    top.press("n S H O");
    top.wait_for_selection("~/git/shop");
    top.press("Down Enter");
    top.pane.wait_for_text(" started");
    top.wait_for_selection("shopping-list-");
    assert!(sandbox.agents().iter().any(|agent| agent.cwd == sandbox.project("shopping-list")));
}

#[test]
fn work_is_not_cut_off_unasked_and_a_failure_is_not_left_unread() {
    let (sandbox, _) = recorded(["app"]);
    let pid = sandbox.pane("app").agent().pid;
    sandbox.pane("app").begin_slow_turn();
    let top = Top::open(&sandbox);
    top.pane.tmux.run(&["set-buffer", "xy", ";", "paste-buffer", "-p", "-t", &top.pane.id]);
    top.press("p");
    top.pane.wait_for_text("cannot park app: it is busy");
    top.press("r");
    top.pane.wait_for_text("Really restart app?");
    assert!(is_alive(pid));

    let leave_during = |action: &str| {
        let _lock = sandbox.lock_records();
        top.press(&format!("{action} q"));
        top.pane.wait_for_text("leaving when that is done");
    };
    sandbox.switch("die", "out of cheese");
    leave_during("y");
    top.pane.wait_for_text("app failed");
    top.pane.wait_for_text("out of cheese");
    top.wait_for_list(&["Needs you 1", "> app failed"]);

    sandbox.switch_off("die");
    leave_during("r");
    top.pane.wait_for_text("app resumed: it was cut off mid-turn");
    top.press("q");
    top.wait_for_exit(0);
    assert_eq!(sandbox.status().row("app")["state"], "running");
}
