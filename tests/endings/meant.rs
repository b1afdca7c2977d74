//! What a person ends is closed, with no message.

use okaeri_lab::scenes::{assert_remembers, converse, recorded};
use okaeri_lab::{Pane, Sandbox};

use super::{Scene, assert_next_boot_restores, in_every_setting};

in_every_setting![each_way_of_quitting_closes_with_no_message];

fn each_way_of_quitting_closes_with_no_message(scene: &Scene) {
    fn kill(pane: &Pane, command: &str) {
        pane.tmux.run(&[command, "-t", &pane.id]);
    }
    type Quit = fn(&Pane);
    let ways: [(&str, Quit); 6] = [
        ("exit", |pane| pane.quit()),
        ("ctrl-d", |pane| pane.press("C-d")),
        ("pane", |pane| kill(pane, "kill-pane")),
        ("window", |pane| kill(pane, "kill-window")),
        ("session", |pane| kill(pane, "kill-session")),
        ("last", |pane| kill(pane, "kill-session")),
    ];
    let panes = ways.map(|(name, _)| scene.open(name));
    for ((_, end), pane) in ways.iter().zip(&panes) {
        end(pane);
    }
    ways.iter().for_each(|(name, _)| scene.wait_for_stored(name, "closed"));
    scene.assert_no_alarm();
    if !scene.in_shell {
        okaeri_lab::wait_until("the panes to close", || scene.sandbox.tmux().sessions().is_empty());
    }
    assert_next_boot_restores(&scene.sandbox, &[]);
}

#[test]
fn a_closed_pane_counts_once_the_machine_has_stayed_up_if_the_service_manager_is_silent() {
    let scene = Scene::new();
    let (sandbox, pane) = (&scene.sandbox, scene.open("app"));
    sandbox.configure("watch.close_after", "1s");
    sandbox.shim("systemctl", "exec sleep 60");
    pane.tmux.run(&["kill-pane", "-t", &pane.id]);
    scene.wait_for_stored("app", "closed");
    scene.assert_no_alarm();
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
fn a_closed_session_is_reopened_by_name() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.pane("app").quit();
    assert_next_boot_restores(&sandbox, &[]);
    sandbox.okaeri(&["restore", "app"]).success().prints("resumed");
    assert_remembers(&sandbox.pane("app"));
    assert_next_boot_restores(&sandbox, &["app"]);
}

#[test]
fn declining_the_first_dialog_is_no_crash() {
    let scene = Scene::new();
    scene.sandbox.switch("dialog", "Do you trust this?");
    let pane = scene.sandbox.tmux().open("app", &scene.sandbox.project("app"), &["claude"]);
    scene.sandbox.wait_for_record("app", |record| record["run"]["holds_pane"] == true);
    pane.choose("No, exit");
    scene.wait_for_stored("app", "closed");
    assert_eq!(scene.sandbox.launches().len(), 1);
}
