//! tmux or the agent is missing, hung or out of reach. "Could not look" is not "nothing there".

use std::fs;

use okaeri_lab::scenes::{agent_pids, assert_remembers, rebooted, recorded};
use okaeri_lab::{Sandbox, Signal, programs};

fn repair_tmux(sandbox: &Sandbox) {
    sandbox.link(sandbox.bin("tmux"), programs::tmux());
}

/// Neither a snapshot nor a restore may drop the running session `app` or start a second one.
#[track_caller]
fn assert_no_harm(sandbox: &Sandbox, clue: &str) {
    let before = agent_pids(sandbox);
    sandbox.okaeri(&["snapshot"]).warns(clue);
    sandbox.okaeri(&["restore"]);
    assert_eq!(agent_pids(sandbox), before);
    assert_eq!(sandbox.launches().len(), 1);

    sandbox.power_cycle();
    repair_tmux(sandbox);
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn without_tmux_a_restore_says_so_and_keeps_the_records() {
    let (sandbox, _) = rebooted(["app"]);
    fs::remove_file(sandbox.bin("tmux")).unwrap();
    assert_ne!(sandbox.okaeri(&["restore"]).says("tmux").code, 0);
    assert_ne!(sandbox.okaeri(&["start", "app"]).says("tmux").code, 0);
    repair_tmux(&sandbox);
    assert_eq!(sandbox.restore().success().rows().len(), 1);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_tmux_that_fails_harms_nothing() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.shim("tmux", "echo 'protocol version mismatch (client 9, server 8)' >&2; exit 1");
    assert_no_harm(&sandbox, "protocol version mismatch");
}

#[test]
fn a_tmux_that_talks_nonsense_harms_nothing() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.shim("tmux", "echo nonsense");
    assert_no_harm(&sandbox, "tmux 3.2 or later");
}

/// A server that another program starts has no socket for a moment.
#[test]
fn a_socket_that_is_missing_for_one_listing_causes_no_alarm_and_fails_no_launch() {
    let (sandbox, _) = recorded(["app"]);
    let (once, tmux) = (sandbox.path("once"), okaeri_lab::programs::tmux());
    let refuse = "echo 'error connecting to it (No such file or directory)' >&2; exit 1";
    let script = format!(
        "case $* in *list-panes*) if rm {once:?} 2>/dev/null; then {refuse}; fi; esac\n\
         exec {tmux:?} \"$@\""
    );
    sandbox.shim("tmux", &script);
    let server = sandbox.tmux().pid();
    sandbox.write(&once, "");
    sandbox.okaeri(&["snapshot"]).success();
    assert!(!once.exists());

    sandbox.okaeri(&["park", "app"]).success();
    okaeri_lab::wait_until("the server to exit", || !okaeri_lab::is_alive(server));
    sandbox.write(&once, "");
    sandbox.okaeri(&["wake", "app"]).success().prints("resumed");
    assert!(!once.exists());
}

#[test]
fn a_hung_tmux_server_harms_nothing() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.signal(sandbox.tmux().pid(), Signal::STOP);
    assert_no_harm(&sandbox, "tmux");
}

#[test]
fn a_deleted_socket_harms_nothing_and_the_remedy_names_the_server() {
    let (sandbox, _) = recorded(["app"]);
    let server = sandbox.tmux().pid();
    fs::remove_file(sandbox.tmux().socket).unwrap();
    assert_no_harm(&sandbox, &format!("USR1 {server}"));
}

#[test]
fn a_missing_agent_fails_and_never_costs_the_conversation() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    fs::remove_file(sandbox.path(".local/bin/claude")).unwrap();
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "failed");
    assert_eq!(row["conversation"], conversation);
    assert!(row["reason"].as_str().unwrap().contains("claude"), "{row}");

    sandbox.link(".local/bin/claude", programs::stand_in());
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn start_names_a_missing_agent_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    fs::remove_file(sandbox.path(".local/bin/claude")).unwrap();
    sandbox.okaeri(&["start", "app"]).exits(2).warns("claude");
    assert!(sandbox.stored().is_empty());
    assert!(sandbox.tmux().sessions().is_empty());
}

#[test]
fn a_launch_that_tmux_fails_is_not_counted_as_a_crash() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.shim("tmux", "echo broken >&2; exit 1");
    sandbox.restore().exits(1);
    let record = &sandbox.stored()[0];
    assert_eq!((&record["crashes"], &record["tmux_failures"]), (&0.into(), &1.into()));
}

#[test]
fn claims_that_cannot_be_read_stop_a_restore() {
    let (sandbox, _) = rebooted(["app"]);
    let claims = sandbox.state_directory().join("claims");
    _ = fs::remove_dir_all(&claims);
    sandbox.write(claims, "");
    sandbox.restore().exits(2).warns("cannot read").warns("claims");
    assert!(sandbox.launches().is_empty());
}

#[test]
fn a_launch_that_has_no_agent_yet_is_reached_through_tmux() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.configure("restore.timeout", "1s");
    sandbox.script(".local/bin/claude", "exec cat");
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "blocked");
    assert!(row["command"].as_str().unwrap().starts_with("tmux -S "), "{row}");
}
