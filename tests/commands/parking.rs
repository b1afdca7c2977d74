use okaeri_lab::{Sandbox, is_alive};

use crate::commands::scenes::{assert_remembers, begin_background_work, kept};

#[test]
fn a_parked_session_stays_parked_across_a_boot_until_it_is_woken() {
    let sandbox = Sandbox::new();
    let pid = kept(&sandbox, "app").agent().pid;
    sandbox.okaeri(&["park", "app"]).success();
    assert!(!is_alive(pid));
    sandbox.reboot();
    sandbox.restore().success();
    assert_eq!(sandbox.status().row("app")["state"], "parked");
    assert!(sandbox.agents().is_empty());
    sandbox.okaeri(&["wake", "app"]).success();
    assert_remembers(&sandbox, "app");
}

#[test]
fn attaching_wakes_a_parked_session() {
    let sandbox = Sandbox::new();
    kept(&sandbox, "app");
    sandbox.okaeri(&["park", "app"]).success();
    let attach = ["env", "-u", "TMUX", "okaeri", "attach", "app"];
    let terminal = sandbox.tmux_named("terminal").open("t", sandbox.home(), &attach);
    terminal.wait_for_text("[app]");
    assert_remembers(&sandbox, "app");
}

#[test]
fn idle_parking_spares_the_busy_and_those_with_background_work() {
    let sandbox = Sandbox::new();
    // Used first, they have been unused for longest when the idle one is taken.
    kept(&sandbox, "busy").begin_slow_turn();
    begin_background_work(&kept(&sandbox, "background"));
    kept(&sandbox, "idle");
    kept(&sandbox, "latest");
    sandbox.configure("watch.park_after", "1s");
    sandbox.watch();
    sandbox.wait_for_state("idle", "parked");
    for name in ["busy", "background", "latest"] {
        assert_eq!(sandbox.status().row(name)["state"], "running");
    }
}

#[test]
fn idle_parking_spares_the_last_that_a_phone_can_reach() {
    let sandbox = Sandbox::new();
    sandbox.switch("linked/network-up", "");
    for name in ["linked", "one", "two"] {
        kept(&sandbox, name);
    }
    sandbox.configure("watch.park_after", "1s");
    sandbox.watch();
    sandbox.wait_for_state("one", "parked");
    sandbox.wait_for_state("two", "parked");
    assert_remembers(&sandbox, "linked");
}
