//! `attach`, `stop`, `forget` and `show`.

use okaeri_lab::scenes::{
    agent_pids, assert_remembers, column, converse, rebooted, recorded, type_into_shell,
};
use okaeri_lab::{Sandbox, Tmux, is_alive, wait_until};

/// Runs a command on a terminal that is not in any tmux, as far as the command can tell.
fn on_a_terminal(sandbox: &Sandbox, command: &[&str]) {
    let command = [&["env", "-u", "TMUX", "-u", "TMUX_PANE"], command].concat();
    sandbox.tmux_named("terminal").open("terminal", sandbox.home(), &command);
}

fn wait_for_client(server: &Tmux, session: &str) {
    wait_until(&format!("a client in {session}"), || {
        server.run(&["list-clients", "-F", "#{session_name}"]) == session
    });
}

#[test]
fn attach_goes_to_the_agents_pane_on_its_own_server() {
    let sandbox = Sandbox::new();
    let server = sandbox.tmux_named("other");
    server.open("app", sandbox.home(), &["cat"]);
    let pane =
        server.new_pane(&["new-window", "-t", "=app:"], &sandbox.project("app"), &["claude"]);
    pane.agent();
    sandbox.snapshot();
    on_a_terminal(&sandbox, &["okaeri", "attach", "app"]);
    wait_for_client(&server, "app");
    wait_until("the agent's pane to be shown", || server.pane("app").id == pane.id);
}

#[test]
fn stop_ends_the_agent_tidily_and_it_stays_closed() {
    let (sandbox, _) = recorded(["app-1", "app-10"]);
    let agent = sandbox.pane("app-1").agent();
    sandbox.okaeri(&["stop", "app-1"]).success();
    assert!(!is_alive(agent.pid));
    assert!(!agent.registry_file.exists());
    assert_eq!(sandbox.status().row("app-1")["state"], "closed");

    sandbox.okaeri(&["stop", "app-1"]);
    assert_eq!(sandbox.tmux().sessions(), ["app-10"]);
    sandbox.reboot();
    assert_eq!(column(&sandbox.restore().success(), "name"), ["app-10"]);
}

#[test]
fn stop_leaves_the_users_shell_and_other_panes() {
    let sandbox = Sandbox::new();
    let pane = type_into_shell(&sandbox, "app", "claude");
    pane.agent();
    sandbox.tmux().new_pane(&["split-window", "-t", &pane.id], sandbox.home(), &["cat"]);
    sandbox.snapshot();
    sandbox.okaeri(&["stop", "app"]).success();
    assert!(sandbox.agents().is_empty());
    assert_eq!(pane.format("#{window_panes}"), "2");
}

#[test]
fn stop_ends_an_agent_that_ignores_the_request_and_the_watcher_does_not_revive_it() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.switch("app/slow-exit", "600");
    let _watcher = sandbox.watch();
    sandbox.okaeri(&["stop", "app"]).success();
    converse(&sandbox, "later");
    sandbox.wait_for_record("later", |_| true);
    assert_eq!(sandbox.status().row("app")["state"], "closed");
    assert_eq!(sandbox.tmux().sessions(), ["later"]);
}

#[test]
fn stop_closes_a_session_that_is_waiting() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.okaeri(&["stop", "app"]).success();
    assert!(sandbox.restore().success().rows().is_empty());
}

#[test]
fn an_unknown_name_does_not_keep_the_others_from_being_stopped() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.okaeri(&["stop", "nobody", "app"]).exits(1).warns("nobody");
    assert!(sandbox.agents().is_empty());
}

#[test]
fn an_unknown_name_does_not_keep_the_others_from_being_restored_restarted_or_exported() {
    let (sandbox, _) = rebooted(["app"]);
    let with_a_typo = |words: &[&str]| {
        sandbox
            .okaeri(&[words, &["nowhere", "app"]].concat())
            .exits(1)
            .warns("no session is named nowhere")
    };
    with_a_typo(&["restore"]).prints("resumed  app");
    with_a_typo(&["restart"]).prints("resumed  app");
    with_a_typo(&["export", "--output", "app.tar.gz"]).prints("app: exported");
    sandbox.okaeri(&["restore", "nowhere", "neither"]).exits(2);
}

#[test]
fn a_command_in_a_message_quotes_the_name() {
    let (sandbox, _) = rebooted(["a b"]);
    sandbox.okaeri(&["attach", "a b"]).exits(2).warns("`okaeri restore 'a b'`");
}

#[test]
fn a_name_means_the_live_record_first() {
    let (sandbox, [closed, _]) = recorded(["app", "blog"]);
    sandbox.okaeri(&["stop", "app"]).success();
    let live = converse(&sandbox, "app");
    sandbox.snapshot();
    let shown = sandbox.okaeri(&["show", "app"]).success().prints(&live);
    assert!(!shown.stdout.contains(&closed));
    sandbox.okaeri(&["stop", "app"]).success();
    assert_eq!(sandbox.tmux().sessions(), ["blog"]);
}

#[test]
fn a_name_that_two_live_sessions_share_needs_its_id() {
    let (sandbox, _) = recorded(["app"]);
    let id = sandbox.status().row("app")["id"].as_str().unwrap().to_owned();
    let how = ["new-window", "-t", "=app:"];
    let second = sandbox.tmux().new_pane(&how, &sandbox.project("app"), &["claude"]).agent();
    sandbox.snapshot();
    sandbox.okaeri(&["stop", "app"]).exits(2).warns(&format!("app@{id}"));
    assert_eq!(sandbox.agents().len(), 2);
    sandbox.okaeri(&["stop", &format!("app@{id}")]).success();
    assert_eq!(agent_pids(&sandbox), [second.pid]);
}

#[test]
fn forget_erases_the_record_and_leaves_the_agents_own_transcript() {
    let (sandbox, [conversation, _]) = rebooted(["app", "blog"]);
    sandbox.okaeri(&["forget", "app"]).success();
    assert_eq!(column(&sandbox.status(), "name"), ["blog"]);
    assert_eq!(column(&sandbox.restore().success(), "name"), ["blog"]);
    assert!(sandbox.read(sandbox.transcript(&conversation)).contains("apple"));
}

#[test]
fn a_forgotten_live_session_runs_on_and_is_not_adopted_again() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.okaeri(&["forget", "app"]).success();
    assert_remembers(&sandbox.pane("app"));
    assert!(sandbox.snapshot().rows().is_empty());
    sandbox.pane("app").clear();
    assert!(sandbox.snapshot().rows().is_empty());
    sandbox.power_cycle();
    assert!(sandbox.restore().success().rows().is_empty());
}

#[test]
fn show_gives_all_that_a_restore_would_use() {
    let (sandbox, [first]) = recorded(["app"]);
    let second = sandbox.pane("app").clear();
    sandbox.snapshot();
    let shown = sandbox.okaeri(&["show", "app"]).success();
    shown.prints("git/app").prints("--remote-control app").prints(&second).prints(&first);
}

#[test]
fn an_unknown_name_is_an_error_that_names_it() {
    let (sandbox, _) = recorded(["app"]);
    for command in ["attach", "stop", "forget", "show"] {
        let output = sandbox.okaeri(&[command, "nobody"]).exits(2).warns("nobody");
        assert_eq!(output.stdout, "");
    }
}
