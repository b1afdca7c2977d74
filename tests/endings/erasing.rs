//! Only what a person closed is erased, and closed sessions are in nobody's way.

use okaeri_lab::scenes::{assert_remembers, converse, recorded};
use okaeri_lab::{Sandbox, Signal};

use super::assert_next_boot_restores;

/// One snapshot with the clock set ahead.
fn snapshot_at(sandbox: &Sandbox, offset: &str) {
    // Within one boot it is the time since boot that counts, which cannot be set.
    sandbox.power_cycle();
    let mut command = sandbox.command("faketime");
    sandbox.run(command.args(["-f", offset, "okaeri", "snapshot"]));
}

#[test]
fn one_look_at_a_wrong_clock_erases_nothing() {
    let (sandbox, _) = recorded(["app", "other"]);
    sandbox.okaeri(&["stop", "app"]).success();
    snapshot_at(&sandbox, "+40d");
    sandbox.okaeri(&["snapshot"]);
    std::fs::remove_dir_all(sandbox.path(".claude/projects")).unwrap();
    sandbox.okaeri(&["restore", "app"]).success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn after_a_month_a_closed_session_is_erased_and_a_held_one_is_not() {
    let (sandbox, _) = recorded(["closed", "held", "other"]);
    sandbox.okaeri(&["stop", "closed"]).success();
    sandbox.pane("held").kill_agent(Signal::TERM);
    sandbox.okaeri(&["snapshot"]);
    for offset in ["+40d", "+42d"] {
        snapshot_at(&sandbox, offset);
    }
    let names: Vec<_> = sandbox.stored().iter().map(|record| record["name"].clone()).collect();
    assert_eq!(names, ["held", "other"]);
    sandbox.okaeri(&["log"]).prints("its record and its copies were erased");
}

#[test]
fn two_thousand_closed_sessions_leave_room_and_stay_out_of_the_records() {
    let (sandbox, _) = recorded(["old"]);
    sandbox.okaeri(&["stop", "old"]).success();
    sandbox.copy_closed_session("old", 2000);

    let _watcher = sandbox.watch();
    converse(&sandbox, "app");
    sandbox.wait_for_record("app", |record| record["run"]["used"] == true);
    assert!(sandbox.stored().len() < 30);
    assert_next_boot_restores(&sandbox, &["app"]);
    assert_eq!(sandbox.status().rows().len(), 2002);
    let row = sandbox.okaeri(&["restore", "copy-1234", "--json"]).success().row("copy-1234");
    assert_remembers(&sandbox.pane_of(&row));
}
