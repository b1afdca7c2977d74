//! `okaeri watch` as a service: starting, stopping, and noticing changes.

use okaeri_lab::scenes::{
    agent_pids, assert_remembers, column, converse, rebooted, recorded, type_into_shell,
};
use okaeri_lab::{Sandbox, Signal};

#[test]
fn restores_what_is_waiting_when_it_starts() {
    let (sandbox, _) = rebooted(["app", "blog"]);
    let _watcher = sandbox.watch();
    for name in ["app", "blog"] {
        sandbox.wait_for_state(name, "running");
        assert_remembers(&sandbox.pane(name));
    }
    assert_eq!(sandbox.launches().len(), 2);
}

#[cfg(target_os = "linux")]
mod in_namespace {
    use super::*;

    #[test]
    fn restores_after_a_restart_of_its_container_which_keeps_the_boot_id() {
        let (sandbox, _) = recorded(["app"]);
        sandbox.shut_down();
        let mut container = sandbox.service_command("unshare");
        container.args(["--map-current-user", "--pid", "--fork", "--mount-proc"]);
        let watcher = sandbox.spawn(container.args(["sh", "-c", "okaeri watch; :"]));
        watcher.wait_for_text("1 of 1 back");
        sandbox.pane("app").type_line("banana");
        sandbox.pane("app").wait_for_text("seen=[apple|banana]");
    }
}

#[test]
fn there_is_one_watcher_at_a_time() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.watch();
    sandbox.service(&["watch"]).exits(2).warns("already");
    assert!(first.is_running());
    first.stop(Signal::KILL);
    assert!(sandbox.watch().is_running());
}

#[test]
fn stopping_or_killing_it_leaves_the_agents_it_restored() {
    let (sandbox, _) = rebooted(["app"]);
    let watcher = sandbox.watch();
    sandbox.wait_for_record("app", |record| record["state"] == "running");
    let pid = sandbox.pane("app").agent().pid;
    watcher.stop(Signal::TERM);
    sandbox.watch().stop(Signal::KILL);
    let _watcher = sandbox.watch();
    assert_remembers(&sandbox.pane("app"));
    assert_eq!(agent_pids(&sandbox), [pid]);
}

#[test]
fn notices_the_first_session_of_a_home_that_never_had_one() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.watch();
    let conversation = converse(&sandbox, "app");
    sandbox.wait_for_record("app", |record| record["conversation"]["id"] == conversation);
}

#[test]
fn notices_an_agent_typed_into_an_old_shell() {
    let (sandbox, _) = recorded(["blog"]);
    let shell = type_into_shell(&sandbox, "app", "true");
    let _watcher = sandbox.watch();
    shell.type_line("claude");
    let conversation = shell.conversation();
    sandbox.wait_for_record("app", |record| record["conversation"]["id"] == conversation);
}

#[test]
fn notices_a_new_socket_with_a_new_config_directory() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.watch();
    let config = sandbox.path("work-account");
    sandbox.configure_claude(Some(&config));
    let command = ["env", &format!("CLAUDE_CONFIG_DIR={}", config.display()), "claude"];
    let pane = sandbox.tmux_named("other").open("app", &sandbox.project("app"), &command);
    let conversation = pane.conversation();
    sandbox.wait_for_record("app", |record| record["conversation"]["id"] == conversation);
}

#[test]
fn follows_a_clear_and_a_resume_within_the_session() {
    let (sandbox, [first]) = recorded(["app"]);
    let _watcher = sandbox.watch();
    let second = sandbox.pane("app").clear();
    sandbox.wait_for_record("app", |record| record["conversation"]["id"] == second);
    assert_eq!(sandbox.status().row("app")["previous_conversations"][0], first);

    sandbox.pane("app").type_line(&format!("/resume {first}"));
    sandbox.wait_for_record("app", |record| record["conversation"]["id"] == first);
    sandbox.reboot();
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn follows_a_change_of_directory_and_of_title() {
    let (sandbox, _) = recorded(["app"]);
    let inner = sandbox.project("app/inner");
    let _watcher = sandbox.watch();
    sandbox.pane("app").type_line("/cd inner");
    sandbox.wait_for_record("app", |record| record["cwd"] == inner.to_str().unwrap());
    sandbox.pane("app").type_line("/rename a new title");
    sandbox.wait_for_record("app", |record| record.to_string().contains("a new title"));
}

#[test]
fn follows_a_renamed_tmux_session() {
    let (sandbox, [conversation]) = recorded(["before"]);
    let _watcher = sandbox.watch();
    sandbox.tmux().run(&["rename-session", "-t", "=before:", "after"]);
    sandbox.wait_for_record("after", |record| record["conversation"]["id"] == conversation);
    assert_eq!(sandbox.stored().len(), 1);
}

#[test]
fn after_a_power_cut_exactly_the_current_sessions_return() {
    let (sandbox, _) = recorded(["kept", "replaced"]);
    let _watcher = sandbox.watch();
    sandbox.pane("replaced").quit();
    let conversation = converse(&sandbox, "added");
    sandbox.wait_for_record("replaced", |record| record["state"] == "closed");
    sandbox.wait_for_record("added", |record| record["conversation"]["id"] == conversation);
    sandbox.power_cycle();
    assert_eq!(column(&sandbox.restore().success(), "name"), ["added", "kept"]);
    assert_remembers(&sandbox.pane("added"));
}

#[test]
fn a_start_beside_the_watcher_makes_one_record() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    let _watcher = sandbox.watch();
    for name in ["a", "b", "c"] {
        sandbox.okaeri(&["start", "app", "--name", name]).success();
    }
    assert_eq!(column(&sandbox.status(), "name"), ["a", "b", "c"]);
}

#[test]
fn it_attaches_no_client_and_installs_no_hook() {
    let sandbox = Sandbox::new();
    converse(&sandbox, "app");
    let hooks = || sandbox.tmux().run(&["show-hooks", "-g"]);
    let (hooks_before, config_before) = (hooks(), sandbox.read(".claude.json"));
    let _watcher = sandbox.watch();
    sandbox.wait_for_record("app", |record| record["state"] == "running");
    assert_eq!(sandbox.tmux().run(&["list-clients"]), "");
    assert_eq!(hooks(), hooks_before);
    assert_eq!(sandbox.read(".claude.json"), config_before);
    assert!(!sandbox.path(".claude/settings.json").exists());
}
