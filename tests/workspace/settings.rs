//! A server's config file, and the options and titles of what is in it.

use okaeri_lab::Sandbox;

use crate::workspace::{agent_and_shell, save_and_reboot};

#[test]
fn a_server_gets_the_config_file_that_it_was_started_with() {
    let sandbox = Sandbox::new();
    sandbox.write(".tmux.conf", "set -g @read home\n");
    let file = sandbox.write("git/app/crew #1.conf", "set -g @read crew\n");
    let crew = sandbox.tmux_named("crew");
    let start = ["-2fcrew #1.conf", "new-session", "-s", "app"];
    crew.new_pane(&start, &sandbox.project("app"), &["claude"]).ask("apple");
    sandbox.start("other");
    let read = || [&crew, &sandbox.tmux()].map(|tmux| tmux.run(&["show", "-gv", "@read"]));
    for _ in 0..2 {
        save_and_reboot(&sandbox);
        sandbox.restore().success();
        assert_eq!(read(), ["crew", "home"]);
    }

    save_and_reboot(&sandbox);
    std::fs::remove_file(file).unwrap();
    sandbox.restore().success().warns("crew #1.conf, which is gone");
    assert!(crew.pane("app").ask("again").contains("apple"));
}

#[test]
fn a_title_that_is_a_command_line_is_not_stored() {
    let sandbox = Sandbox::new();
    let (agent, shell) = agent_and_shell(&sandbox);
    for (pane, title) in [(agent, "aider --api-key swordfish"), (shell, "PW=swordfish psql")] {
        sandbox.tmux().run(&["select-pane", "-t", &pane.id, "-T", title]);
    }
    sandbox.snapshot();
    assert!(!sandbox.read(sandbox.records_file()).contains("swordfish"));
}

#[test]
fn titles_and_options_come_back_each_where_it_was_set() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    let (agent, shell) = agent_and_shell(&sandbox);
    let alone = sandbox.start("alone");
    for (number, pane) in [&agent, &shell, &alone].into_iter().enumerate() {
        let text = format!("-{number} \"#(touch ran)\" $HOME 日本");
        tmux.run(&["select-pane", "-t", &pane.id, "-T", &text.replace('#', "##")]);
        tmux.run(&["set", "-p", "-t", &pane.id, "--", "@role", &format!("pane {text}")]);
        tmux.run(&["set", "-w", "-t", &pane.id, "--", "@role", &format!("window\n{text}")]);
        tmux.run(&["set", "-t", &pane.id, "--", "@role", &format!("session {text}")]);
        tmux.run(&["set", "-w", "-t", &pane.id, "monitor-activity", "on"]);
        tmux.run(&["set", "-t", &pane.id, "status-style", "bg=red"]);
    }
    let settings = || {
        ["app:0.0", "app:0.1", "alone:0.0"].map(|pane| {
            let show = |scope: &str, name| tmux.run(&["show", scope, "-t", pane, name]);
            [
                tmux.run(&["display-message", "-p", "-t", pane, "#{pane_title}"]),
                show("-pv", "@role"),
                show("-wv", "@role"),
                show("-v", "@role"),
                show("-wv", "monitor-activity"),
                show("-v", "status-style"),
            ]
        })
    };
    let before = settings();
    tmux.run(&["set", "-t", "app", "@api_token", "swordfish"]);
    for _ in 0..2 {
        save_and_reboot(&sandbox);
        assert!(!sandbox.read(sandbox.records_file()).contains("swordfish"));
        sandbox.restore().success();
        assert_eq!(settings(), before);
    }
    assert!(
        ["ran", "git/app/ran", "git/alone/ran"].iter().all(|file| !sandbox.path(file).exists())
    );
}

#[test]
fn many_sessions_keep_their_options_and_a_later_snapshot_finds_each_change() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    sandbox.configure("workspace.all_sessions", true);
    let open = |number| tmux.open(&format!("s{number}"), sandbox.home(), &["cat", "-"]);
    let panes: Vec<_> = (0..20).map(open).collect();
    let set_all = |value| {
        for pane in &panes {
            for scope in ["-p", "-w", "-q"] {
                tmux.run(&["set", scope, "-t", &pane.id, "@stage", value]);
            }
        }
    };
    let stored = |value| {
        sandbox.snapshot();
        sandbox.read(sandbox.records_file()).matches(value).count()
    };
    set_all("earlier");
    assert_eq!([stored("earlier"), stored("earlier")], [60, 60]);
    set_all("afterwards");
    okaeri_lab::wait_until("every change to be stored", || stored("afterwards") == 60);
}
