//! Starting a session again without being asked.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, rebooted, recorded, type_into_shell};
use okaeri_lab::{Agent, Sandbox, Signal, wait_for};

/// Kills the agent of a conversation once it is on record.
#[track_caller]
fn crash(sandbox: &Sandbox, conversation: &str) {
    let pid = agent_on(sandbox, conversation).pid;
    sandbox.wait_for_record("app", |record| record["run"]["process"]["pid"] == pid);
    sandbox.kill(pid, Signal::KILL);
}

#[track_caller]
fn agent_on(sandbox: &Sandbox, conversation: &str) -> Agent {
    wait_for("an agent on the conversation", || {
        let mut agents = sandbox.agents().into_iter();
        agents.find(|agent| agent.conversation() == conversation && agent.entry["status"] == "idle")
    })
}

#[test]
fn a_crashed_agent_returns_to_its_dead_pane() {
    let (sandbox, [id]) = recorded(["app"]);
    let pane = sandbox.pane("app");
    sandbox.tmux().run(&["set", "-g", "remain-on-exit", "on"]);
    let _watcher = sandbox.watch();
    crash(&sandbox, &id);
    assert_eq!(agent_on(&sandbox, &id).environment["TMUX_PANE"], pane.id);
    assert_remembers(&pane);
}

#[test]
fn an_agent_that_crashes_in_a_shell_returns_to_its_pane_each_time() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.watch();
    let pane = type_into_shell(&sandbox, "app", "claude");
    pane.ask("apple");
    let id = pane.conversation();
    for _ in 0..2 {
        crash(&sandbox, &id);
        assert_eq!(agent_on(&sandbox, &id).environment["TMUX_PANE"], pane.id);
    }
    assert_eq!(pane.format("#{session_windows} #{window_panes}"), "1 1");
    assert_remembers(&pane);
}

#[test]
fn a_crash_loop_backs_off_gives_up_and_leaves_the_others_alone() {
    let (sandbox, [id, _]) = recorded(["app", "other"]);
    let other = sandbox.pane("other").agent().pid;
    sandbox.configure("watch.revive_limit", 2);
    sandbox.clear_stand_in_log();
    // Its first restore starts the count again.
    let watcher = sandbox.watch();
    watcher.wait_for_text("2 of 2 back");
    (0..3).for_each(|_| crash(&sandbox, &id));
    sandbox.wait_for_record("app", |record| record["state"] == "failed");
    sandbox.okaeri(&["status"]).exits(1).prints("3 times");
    let times: Vec<_> =
        (sandbox.events("launch").iter()).map(|launch| launch["time"].as_u64().unwrap()).collect();
    assert!(matches!(times[..], [first, second] if second - first >= 1000));
    assert_eq!(sandbox.pane("other").agent().pid, other);

    sandbox.okaeri(&["restore", "app"]).success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_directory_that_is_mounted_late_is_tried_as_it_appears() {
    let (sandbox, [id]) = rebooted(["app"]);
    fs::rename(sandbox.path("git"), sandbox.path("unmounted")).unwrap();
    let _watcher = sandbox.watch();
    sandbox.wait_for_record("app", |record| record["state"] == "failed");
    assert!(sandbox.launches().is_empty());
    fs::rename(sandbox.path("unmounted"), sandbox.path("git")).unwrap();
    assert_eq!(agent_on(&sandbox, &id).cwd, sandbox.path("git/app"));
}

#[test]
fn a_resume_that_takes_twelve_seconds_to_die_still_falls_back() {
    let (sandbox, [id]) = rebooted(["app"]);
    let last_words = format!("No conversation found with session ID: {id}");
    sandbox.switch("die-on-resume", &last_words);
    sandbox.switch("slow-death", "12");
    let row = sandbox.restore().exits(1).prints(&last_words).row("app");
    assert_eq!(row["outcome"], "fresh");
    assert_eq!(row["previous_conversations"][0], id);
}

#[test]
fn an_expired_login_is_refreshed_by_one_agent_alone() {
    let (sandbox, _) = rebooted(["a", "b", "c", "d"]);
    sandbox.switch("expired-token", "1");
    sandbox.restore().success();
    assert_eq!(sandbox.events("ready").len(), 4);
    assert!(sandbox.events("overlap").is_empty());
}
