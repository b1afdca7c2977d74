use okaeri_lab::{Sandbox, Signal, wait_until};

use crate::workspace::{
    agent_and_shell, pane_at, picture, save_and_reboot, split, stored_panes, stored_state,
};

#[test]
fn windows_panes_and_directories_come_back_boot_after_boot() {
    let sandbox = Sandbox::new();
    sandbox.write(".tmux.conf", "set -g base-index 1\nset -g pane-base-index 1\n");
    let tmux = sandbox.tmux();
    let (agent, shell) = agent_and_shell(&sandbox);
    let awkward = sandbox.project("C# #(touch ran) 日本 $x;");
    let third = tmux.new_pane(&["split-window", "-h", "-l", "37", "-t", &shell.id], &awkward, &[]);
    tmux.run(&["swap-pane", "-d", "-s", &agent.id, "-t", &shell.id]);
    tmux.run(&["select-pane", "-t", &third.id]);
    tmux.run(&["rename-window", "-t", &agent.id, "--", "-a ##(touch ran) 日本 b\\c"]);
    let other = tmux.new_pane(&["new-window", "-t", "app:7"], &sandbox.project("lib"), &["claude"]);
    other.ask("banana");
    let zoomed = split(&sandbox, &other, sandbox.home(), &[]);
    tmux.run(&["resize-pane", "-Z", "-t", &zoomed.id]);
    let crowded = tmux.new_pane(&["new-window", "-t", "app:4"], &awkward, &[]);
    for _ in 0..7 {
        split(&sandbox, &crowded, sandbox.home(), &[]);
        tmux.run(&["select-layout", "-t", &crowded.id, "even-horizontal"]);
    }
    tmux.run(&["select-window", "-t", "app:7"]);
    let before = picture(&sandbox, "app");

    for _ in 0..2 {
        save_and_reboot(&sandbox);
        sandbox.restore().success();
        assert_eq!(picture(&sandbox, "app"), before);
        assert_eq!(tmux.sessions(), ["app"]);
    }
    assert!(pane_at(&sandbox, "app:1.2").ask("again").contains("apple"));
    assert!(pane_at(&sandbox, "app:7.1").ask("again").contains("banana"));
}

#[test]
fn an_agent_that_is_left_alone_keeps_its_size_and_its_window() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    let (agent, shell) = agent_and_shell(&sandbox);
    sandbox.snapshot();
    assert_eq!(stored_panes(&sandbox), 2);
    tmux.run(&["kill-pane", "-t", &shell.id]);
    tmux.run(&["move-window", "-s", &agent.id, "-t", "app:3"]);
    tmux.run(&["rename-window", "-t", &agent.id, "work"]);
    tmux.run(&["resize-window", "-t", &sandbox.start("fixed").id, "-x", "131", "-y", "37"]);
    let before = ["app", "fixed"].map(|name| picture(&sandbox, name));
    // tmux 3.2a makes every detached session 80 columns wide.
    let is_wide = before[0].contains(" 200x") || tmux.run(&["-V"]) == "tmux 3.2a";
    assert!(before[0].starts_with("3 work ") && is_wide, "{before:?}");
    for _ in 0..2 {
        save_and_reboot(&sandbox);
        sandbox.restore().success();
        assert_eq!(["app", "fixed"].map(|name| picture(&sandbox, name)), before);
    }
}

/// tmux 3.7 cannot be installed for the tests, so its layouts are put into the records.
#[test]
fn tiled_panes_keep_their_layout_beside_a_floating_one_in_either_newer_form() {
    let text = "0000,120x40,0,0{75x40,0,0,0,28x8,21,11,1,44x40,76,0,2}<28x8,21,11,1>";
    let json = r#"{"V":2,"L":{"t":"h","w":120,"h":40,"x":0,"y":0,"c":[
        {"t":"p","w":75,"h":40,"x":0,"y":0,"a":true,"i":0,"I":"%0"},
        {"t":"p","w":28,"h":8,"x":21,"y":11,"i":1,"z":0,"I":"%1"},
        {"t":"p","w":44,"h":40,"x":76,"y":0,"i":2,"I":"%2"}]}}"#;
    for layout in [text, json] {
        let sandbox = Sandbox::new();
        let (_, floating) = agent_and_shell(&sandbox);
        split(&sandbox, &floating, &sandbox.project("lib"), &[]);
        save_and_reboot(&sandbox);
        let mut state = stored_state(&sandbox);
        state["workspaces"][0]["windows"][0]["layout"] = layout.into();
        sandbox.write(sandbox.records_file(), state.to_string());
        sandbox.restore().success();

        let format = "#{pane_left} #{pane_width}x#{pane_height} #{b:pane_current_path}";
        let panes = sandbox.tmux().run(&["list-panes", "-s", "-t", "app:", "-F", format]);
        let mut panes: Vec<_> = panes.lines().collect();
        assert_eq!(panes.extract_if(.., |pane| pane.ends_with(" notes")).count(), 1);
        assert_eq!(panes, ["0 75x40 app", "76 44x40 lib"]);
        assert!(pane_at(&sandbox, "app:0.0").ask("again").contains("apple"));
    }
}

#[test]
fn the_watcher_records_a_layout_with_no_client_attached() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.watch();
    let (_, shell) = agent_and_shell(&sandbox);
    wait_until("the split", || stored_panes(&sandbox) == 2);
    sandbox.tmux().run(&["resize-pane", "-t", &shell.id, "-y", "9"]);
    let layout = shell.format("#{window_layout}");
    wait_until("the new size", || {
        stored_state(&sandbox)["workspaces"][0]["windows"][0]["layout"] == layout
    });
    let before = picture(&sandbox, "app");
    sandbox.power_cycle();
    sandbox.restore().success();
    assert_eq!(picture(&sandbox, "app"), before);
}

#[test]
fn panes_that_end_in_a_shutdown_stay_on_record() {
    let sandbox = Sandbox::new();
    let (_, shell) = agent_and_shell(&sandbox);
    sandbox.snapshot();
    sandbox.set_system_state("stopping");
    sandbox.tmux().run(&["kill-pane", "-t", &shell.id]);
    sandbox.snapshot();
    assert_eq!(stored_panes(&sandbox), 2);
}

#[test]
fn a_crashed_agent_keeps_its_place_until_it_is_back() {
    let sandbox = Sandbox::new();
    let (agent, _) = agent_and_shell(&sandbox);
    let before = picture(&sandbox, "app");
    sandbox.snapshot();
    agent.kill_agent(Signal::KILL);
    sandbox.okaeri(&["snapshot"]);
    sandbox.reboot();
    sandbox.restore().success();
    assert_eq!(picture(&sandbox, "app"), before);
}

#[test]
fn a_layout_that_tmux_refuses_costs_no_agent() {
    let sandbox = Sandbox::new();
    agent_and_shell(&sandbox);
    save_and_reboot(&sandbox);
    let mut state = stored_state(&sandbox);
    state["workspaces"][0]["windows"][0]["layout"] = "0000,1x1,nonsense".into();
    sandbox.write(sandbox.records_file(), state.to_string());
    let restored = sandbox.restore().success().says("layout is not quite as it was");
    assert_eq!(restored.row("app")["outcome"], "resumed");
    assert!(pane_at(&sandbox, "app:0.0").ask("again").contains("apple"));
}

#[test]
fn an_agent_that_fails_at_first_returns_to_the_same_workspace() {
    let sandbox = Sandbox::new();
    agent_and_shell(&sandbox);
    let before = picture(&sandbox, "app");
    save_and_reboot(&sandbox);
    sandbox.switch("die", "boom");
    sandbox.restore().exits(1);
    sandbox.switch_off("die");
    sandbox.restore().success();
    assert_eq!(picture(&sandbox, "app"), before);
    assert_eq!(sandbox.tmux().sessions(), ["app"]);
}

#[test]
fn a_missing_directory_is_named_in_its_pane() {
    let sandbox = Sandbox::new();
    agent_and_shell(&sandbox);
    save_and_reboot(&sandbox);
    std::fs::remove_dir_all(sandbox.path("git/notes")).unwrap();
    sandbox.restore().success();
    pane_at(&sandbox, "app:0.1").wait_for_text("git/notes, which is gone");
}
