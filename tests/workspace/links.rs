//! Windows that several sessions show.

use okaeri_lab::{Sandbox, Signal};

use crate::workspace::{pane_at, save_and_reboot};

/// A line for each window of each session, with its group, its directories and the sessions it is in.
fn windows(sandbox: &Sandbox) -> String {
    let format = "#S:#I #{window_active} [#{session_group}] #{P:#{b:pane_current_path} }#{window_linked_sessions}";
    sandbox.tmux().run(&["list-windows", "-a", "-F", format])
}

fn link(sandbox: &Sandbox, window: &str, to: &str) {
    sandbox.tmux().run(&["link-window", "-d", "-s", window, "-t", to]);
}

fn names_on_record(sandbox: &Sandbox) -> Vec<String> {
    let stored = sandbox.stored();
    let mut names: Vec<_> = stored.iter().map(|row| row["name"].as_str().unwrap().into()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_same_after_boots(sandbox: &Sandbox, agents: &[&str]) {
    let before = windows(sandbox);
    for _ in 0..2 {
        save_and_reboot(sandbox);
        sandbox.restore().success();
        assert_eq!(windows(sandbox), before);
        assert_eq!(names_on_record(sandbox), agents);
        assert_eq!(sandbox.agents().len(), agents.len());
    }
}

#[test]
fn windows_that_an_older_session_links_come_back_in_their_own_and_in_that_one() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    tmux.open("overview", &sandbox.project("notes"), &[]);
    sandbox.start("api").ask("apple");
    sandbox.start("web");
    link(&sandbox, "api:0", "overview:1");
    link(&sandbox, "web:0", "overview:5");
    tmux.run(&["select-window", "-t", "overview:5"]);
    assert_same_after_boots(&sandbox, &["api", "web"]);
    assert!(pane_at(&sandbox, "overview:1").ask("again").contains("apple"));

    // With no window of its own, and then closed.
    tmux.run(&["kill-window", "-t", "overview:0"]);
    tmux.run(&["move-window", "-d", "-s", "overview:1", "-t", "overview:0"]);
    assert_same_after_boots(&sandbox, &["api", "web"]);
    tmux.run(&["kill-session", "-t", "overview"]);
    assert_same_after_boots(&sandbox, &["api", "web"]);
    assert_eq!(tmux.sessions(), ["api", "web"]);
}

#[test]
fn a_link_renames_no_record_and_waits_for_a_session_that_is_restored_later() {
    let sandbox = Sandbox::new();
    sandbox.start("hub");
    sandbox.start("shop");
    for _ in 0..2 {
        sandbox.tmux().new_pane(&["new-window", "-t", "shop:"], sandbox.home(), &[]);
    }
    sandbox.snapshot();
    link(&sandbox, "shop:0", "hub:4");
    let before = windows(&sandbox);
    save_and_reboot(&sandbox);
    assert_eq!(names_on_record(&sandbox), ["hub", "shop"]);
    sandbox.okaeri(&["restore", "hub"]).success();
    sandbox.okaeri(&["snapshot"]);
    sandbox.okaeri(&["restore", "shop"]).success();
    assert_eq!(windows(&sandbox), before);
}

#[test]
fn grouped_sessions_come_back_each_on_its_own_window_but_for_temporary_ones() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    sandbox.start("app");
    tmux.new_pane(&["new-window", "-t", "app:2"], &sandbox.project("notes"), &[]);
    tmux.run(&["new-session", "-d", "-s", "second", "-t", "app"]);
    tmux.run(&["select-window", "-t", "second:2"]);
    assert_same_after_boots(&sandbox, &["app"]);

    let attach = "env -u TMUX tmux new-session -s phone -t app \\; set destroy-unattached on";
    sandbox.tmux_named("terminal").open("client", sandbox.home(), &["sh", "-c", attach]);
    okaeri_lab::wait_until("the client", || {
        tmux.try_run(&["show", "-v", "-t", "phone", "destroy-unattached"])
            .is_ok_and(|on| on == "on")
    });
    save_and_reboot(&sandbox);
    sandbox.restore().success();
    assert_eq!(tmux.sessions(), ["app", "second"]);
}

#[test]
fn the_links_and_the_group_of_a_crashed_agent_come_back_with_it() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    tmux.open("overview", sandbox.home(), &[]);
    let agent = sandbox.start("api");
    agent.ask("apple");
    link(&sandbox, "api:0", "overview:1");
    tmux.run(&["new-session", "-d", "-s", "second", "-t", "api"]);
    let before = windows(&sandbox);
    sandbox.snapshot();
    agent.kill_agent(Signal::KILL);
    okaeri_lab::wait_until("its sessions to close", || tmux.sessions() == ["overview"]);
    sandbox.okaeri(&["snapshot"]);
    sandbox.restore().success();
    assert_eq!(windows(&sandbox), before);
}
