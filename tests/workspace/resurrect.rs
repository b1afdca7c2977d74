//! The plugins are played by scripts that act as they do: continuum starts a restore in the
//! background a second after the server, and resurrect makes the missing panes and types commands.

use okaeri_lab::Sandbox;

use crate::workspace::{agent_and_shell, pane_at, save_and_reboot};

/// Reboots with `app` on record, and with the plugins set to bring it back and then run `then`.
fn reboot_into_plugins(sandbox: &Sandbox, then: impl Fn(&str) -> String) {
    let then = then(&agent_and_shell(sandbox).0.conversation());
    save_and_reboot(sandbox);
    let restore = sandbox.script(
        "resurrect/scripts/restore.sh",
        &format!(
            "tmux has-session -t =app && exit
            tmux new-session -d -s app -c ~/git/app \\; split-window -d -t app: -c ~/git/notes
            {then}"
        ),
    );
    let restore = restore.display();
    let continuum =
        sandbox.script("continuum/continuum_restore.sh", &format!("sleep 1; {restore}"));
    let config = format!(
        "set -g @resurrect-restore-script-path {restore}\nrun-shell '{} >/dev/null 2>&1 &'\n",
        continuum.display()
    );
    sandbox.write(".tmux.conf", config);
}

/// Asserts that there is one agent, at `place` and on its conversation, among so many panes.
#[track_caller]
fn assert_one_agent(sandbox: &Sandbox, place: &str, panes: usize) {
    assert!(pane_at(sandbox, place).ask("again").contains("apple"));
    assert_eq!(sandbox.agents().len(), 1);
    assert_eq!(sandbox.tmux().sessions(), ["app"]);
    assert_eq!(sandbox.tmux().run(&["list-panes", "-a"]).lines().count(), panes);
}

#[test]
fn the_agent_takes_the_pane_that_the_plugin_makes_for_it() {
    let sandbox = Sandbox::new();
    reboot_into_plugins(&sandbox, |_| String::new());
    sandbox.restore().success();
    assert_one_agent(&sandbox, "app:0.0", 2);
}

#[test]
fn a_conversation_that_the_plugin_opens_is_not_opened_twice() {
    let sandbox = Sandbox::new();
    reboot_into_plugins(&sandbox, |id| {
        format!("tmux send-keys -t app:0.0 'claude --resume {id}' Enter")
    });
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "running");
    assert_one_agent(&sandbox, "app:0.0", 2);
}

#[test]
fn a_pane_that_is_busy_when_the_plugin_has_gone_first_is_left_alone() {
    let sandbox = Sandbox::new();
    reboot_into_plugins(&sandbox, |_| {
        "tmux send-keys -t app:0.0 'sleep 600' Enter; tmux kill-session -t first".into()
    });
    sandbox.tmux().open("first", sandbox.home(), &[]);
    okaeri_lab::wait_until("the plugin", || sandbox.tmux().sessions() == ["app"]);
    crate::workspace::wait_for_command(&pane_at(&sandbox, "app:0.0"), "sleep");
    sandbox.restore().success();
    assert_one_agent(&sandbox, "app:1.0", 3);
    assert_eq!(pane_at(&sandbox, "app:0.0").format("#{pane_current_command}"), "sleep");
}

#[test]
fn a_restore_by_the_plugin_afterwards_finds_the_session_there() {
    let sandbox = Sandbox::new();
    reboot_into_plugins(&sandbox, |id| {
        format!("tmux send-keys -t app:0.0 'claude --resume {id}' Enter")
    });
    sandbox.script("continuum/continuum_restore.sh", ":");
    sandbox.restore().success();
    sandbox.tmux().run(&["run-shell", "#{@resurrect-restore-script-path}"]);
    assert_one_agent(&sandbox, "app:0.0", 2);
}
