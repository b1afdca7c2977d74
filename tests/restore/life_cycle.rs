//! How a session ended decides whether it comes back: a test for each row of the life-cycle table.

use std::time::{Duration, Instant};

use okaeri_lab::scenes::{assert_remembers, column, converse, recorded, type_into_shell};
use okaeri_lab::{Job, Sandbox, Signal, wait_until};

const GRACE: Duration = Duration::from_secs(1);

/// Records the sessions, and watches them with a short grace period.
fn watched<const N: usize>(names: [&str; N]) -> (Sandbox, Job) {
    let (sandbox, _) = recorded(names);
    sandbox.configure("watch.close_after", GRACE.as_secs());
    let watcher = sandbox.watch();
    (sandbox, watcher)
}

fn wait_for_stored(sandbox: &Sandbox, name: &str, state: &str) {
    sandbox.wait_for_record(name, |record| record["state"] == state);
}

/// Waits out the grace period, then shows that the watcher has looked again since.
fn outlast_grace(sandbox: &Sandbox) {
    let start = Instant::now();
    wait_until("the grace period to pass", || start.elapsed() > GRACE * 2);
    let witness = sandbox.tmux_named("witness").open("witness", &sandbox.project("x"), &["claude"]);
    wait_for_stored(sandbox, "witness", "running");
    witness.quit();
    wait_for_stored(sandbox, "witness", "closed");
}

#[track_caller]
fn assert_next_boot_restores(sandbox: &Sandbox, names: &[&str]) {
    sandbox.power_cycle();
    assert_eq!(column(&sandbox.restore().success(), "name"), names);
    assert_eq!(sandbox.tmux().sessions(), names);
}

#[test]
fn an_exit_closes_the_session_at_once_even_if_it_is_the_last() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.configure("watch.close_after", "1h");
    let _watcher = sandbox.watch();
    sandbox.pane("app").quit();
    wait_for_stored(&sandbox, "app", "closed");
    assert_next_boot_restores(&sandbox, &[]);
}

#[test]
fn an_exit_that_nobody_watched_is_honoured_at_the_next_boot() {
    let (sandbox, _) = recorded(["app", "blog"]);
    sandbox.pane("app").quit();
    assert_next_boot_restores(&sandbox, &["blog"]);
}

#[test]
fn an_exit_from_an_earlier_process_does_not_count() {
    let sandbox = Sandbox::new();
    let conversation = converse(&sandbox, "app");
    sandbox.pane("app").quit();
    sandbox.reboot();
    sandbox.start_in("app", &sandbox.project("app"), &["--resume", &conversation]);
    sandbox.snapshot();
    sandbox.reboot();
    assert_next_boot_restores(&sandbox, &["app"]);
}

#[test]
fn a_new_agent_in_the_pane_closes_the_old_one() {
    let sandbox = Sandbox::new();
    let pane = type_into_shell(&sandbox, "app", "claude");
    pane.ask("old");
    sandbox.snapshot();
    pane.kill_agent(Signal::KILL);
    pane.type_line("claude");
    pane.ask("apple");
    sandbox.snapshot();
    assert_eq!(column(&sandbox.status(), "state"), ["closed", "running"]);
    assert_next_boot_restores(&sandbox, &["app"]);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn unwatched_a_tidy_death_under_a_living_server_closes() {
    let (sandbox, _) = recorded(["app", "blog"]);
    sandbox.pane("app").kill_agent(Signal::HUP);
    sandbox.snapshot();
    assert_next_boot_restores(&sandbox, &["blog"]);
}

#[test]
fn unwatched_a_crash_is_kept() {
    let (sandbox, _) = recorded(["app", "blog"]);
    sandbox.pane("app").kill_agent(Signal::KILL);
    assert_eq!(sandbox.okaeri(&["snapshot", "--json"]).row("app")["state"], "waiting");
    assert_next_boot_restores(&sandbox, &["app", "blog"]);
}

#[test]
fn unwatched_a_death_along_with_the_server_is_kept() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.tmux().kill_server();
    sandbox.tmux().open("another-server", sandbox.home(), &["cat"]);
    assert_eq!(sandbox.okaeri(&["snapshot", "--json"]).row("app")["state"], "waiting");
    assert_next_boot_restores(&sandbox, &["app"]);
}

#[test]
fn a_death_while_the_system_is_stopping_is_kept_however_slow_the_shutdown() {
    let (sandbox, _watcher) = watched(["app", "blog"]);
    sandbox.set_system_state("stopping");
    sandbox.pane("app").kill_agent(Signal::TERM);
    wait_for_stored(&sandbox, "app", "waiting");
    outlast_grace(&sandbox);
    sandbox.set_system_state("offline");
    assert_next_boot_restores(&sandbox, &["app", "blog"]);
}

#[test]
fn an_orderly_shutdown_under_a_watcher_keeps_everything() {
    let (sandbox, _watcher) = watched(["app", "blog"]);
    sandbox.shut_down();
    assert_next_boot_restores(&sandbox, &["app", "blog"]);
}

#[test]
fn a_crash_is_revived() {
    let (sandbox, _watcher) = watched(["app"]);
    let crashed = sandbox.pane("app").agent().pid;
    sandbox.kill(crashed, Signal::KILL);
    wait_until("another process", || !sandbox.agents().is_empty());
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn sessions_that_go_with_their_server_are_kept_and_not_restarted_unasked() {
    let (sandbox, watcher) = watched(["app", "blog"]);
    sandbox.tmux().kill_server();
    outlast_grace(&sandbox);
    assert!(sandbox.agents().is_empty());
    watcher.wait_for_text("together");
    assert_eq!(sandbox.status().exits(1).row("blog")["state"], "waiting");
    assert_eq!(column(&sandbox.restore().success(), "outcome"), ["resumed"; 2]);
}

#[test]
fn sessions_that_a_stray_signal_ends_together_are_kept() {
    let (sandbox, _watcher) = watched(["app", "blog", "spared"]);
    for agent in ["app", "blog"].map(|name| sandbox.pane(name).agent()) {
        sandbox.signal(agent.pid, Signal::TERM);
    }
    outlast_grace(&sandbox);
    assert_eq!(sandbox.agents().len(), 1);
    assert_next_boot_restores(&sandbox, &["app", "blog", "spared"]);
}

#[test]
fn a_quiet_lone_death_closes_after_the_grace_period() {
    let (sandbox, _watcher) = watched(["app", "blog"]);
    sandbox.tmux().run(&["kill-session", "-t", "=app:"]);
    wait_for_stored(&sandbox, "app", "closed");
    assert_next_boot_restores(&sandbox, &["blog"]);
}

#[test]
fn a_quiet_lone_death_is_kept_within_the_grace_period() {
    let (sandbox, _) = recorded(["app", "blog"]);
    sandbox.configure("watch.close_after", "1h");
    let _watcher = sandbox.watch();
    sandbox.tmux().run(&["kill-session", "-t", "=app:"]);
    wait_for_stored(&sandbox, "app", "waiting");
    sandbox.okaeri(&["snapshot"]);
    assert_next_boot_restores(&sandbox, &["app", "blog"]);
}

#[test]
fn a_closed_session_is_reopened_by_name() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.pane("app").quit();
    assert_next_boot_restores(&sandbox, &[]);
    sandbox.okaeri(&["restore", "app"]).success().prints("resumed");
    assert_remembers(&sandbox.pane("app"));
    assert_next_boot_restores(&sandbox, &["app"]);
}
