use okaeri_lab::Sandbox;

use crate::workspace::{picture, save_and_reboot, split};

#[test]
fn a_session_with_no_agent_is_not_kept_by_default() {
    let sandbox = Sandbox::new();
    sandbox.start("app");
    sandbox.tmux().open("plain", sandbox.home(), &[]);
    save_and_reboot(&sandbox);
    sandbox.restore().success();
    assert_eq!(sandbox.tmux().sessions(), ["app"]);
}

#[test]
fn all_sessions_come_back_once_unless_they_were_closed() {
    let sandbox = Sandbox::new();
    sandbox.configure("workspace.all_sessions", true);
    let tmux = sandbox.tmux();
    let plain = tmux.open("plain", &sandbox.project("plain"), &[]);
    split(&sandbox, &plain, &sandbox.project("notes"), &[]);
    tmux.open("closed", sandbox.home(), &[]);
    sandbox.snapshot();
    tmux.run(&["kill-session", "-t", "closed"]);
    let before = picture(&sandbox, "plain");
    for _ in 0..2 {
        save_and_reboot(&sandbox);
        sandbox.restore().success();
        sandbox.restore().success();
        assert_eq!(tmux.sessions(), ["plain"]);
        assert_eq!(picture(&sandbox, "plain"), before);
    }
}

#[test]
fn a_parked_agent_wakes_in_the_session_that_came_back_without_it() {
    let sandbox = Sandbox::new();
    sandbox.configure("workspace.all_sessions", true);
    crate::workspace::agent_and_shell(&sandbox);
    sandbox.snapshot();
    sandbox.okaeri(&["park", "app"]).success();
    save_and_reboot(&sandbox);
    sandbox.restore().success();
    assert_eq!(sandbox.tmux().sessions(), ["app"]);
    assert!(sandbox.agents().is_empty());
    sandbox.okaeri(&["wake", "app"]).success();
    assert_eq!(sandbox.tmux().sessions(), ["app"]);
    assert_eq!(sandbox.agents().len(), 1);
}

#[test]
fn a_mistake_in_the_config_erases_no_session_and_no_scrollback() {
    let sandbox = Sandbox::new();
    let configure = |text: &str| sandbox.write(sandbox.config_file(), format!("{text}\n"));
    let right = "[workspace]\nall_sessions = true\nscrollback = true";
    configure(right);
    let plain = sandbox.tmux().open("plain", sandbox.home(), &[]);
    plain.type_line("echo $((6 * 7))");
    plain.wait_for_text("42");
    save_and_reboot(&sandbox);
    for (word, mistake) in [
        ("all_sessions", "all_session"),
        ("scrollback", "scrolback"),
        ("workspace", "workspaces"),
        ("true", "yes"),
    ] {
        configure(&right.replace(word, mistake));
        sandbox.okaeri(&["snapshot"]).warns("config.toml");
    }
    configure(right);
    sandbox.restore().success();
    sandbox.pane("plain").wait_for_text("\n42");

    configure("");
    sandbox.snapshot();
    assert_eq!(crate::workspace::stored_panes(&sandbox), 0);
    assert_eq!(std::fs::read_dir(sandbox.state_directory().join("scrollback")).unwrap().count(), 0);
}
