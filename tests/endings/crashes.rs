//! A crash is revived, and a revival that goes wrong leaves a notice.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, rebooted};
use okaeri_lab::{Signal, wait_until};

use super::{Scene, in_every_setting};
use crate::commands::scenes::messages;

in_every_setting![a_kill_is_revived_with_no_message, an_error_exit_is_never_a_quit];

fn a_kill_is_revived_with_no_message(scene: &Scene) {
    let pane = scene.open("app");
    let pid = pane.agent().pid;
    pane.kill_agent(Signal::KILL);
    assert_eq!(scene.wait_for_return("app", pid).id, pane.id);
    assert_remembers(&pane);
    scene.assert_no_alarm();
}

/// Where only the user's shell learns the status, the end is unknown and the session is held.
fn an_error_exit_is_never_a_quit(scene: &Scene) {
    let pane = scene.open("app");
    let pid = pane.agent().pid;
    // The stand-in exits with 1 at this signal, as an agent does at an exception.
    scene.sandbox.signal(pid, Signal::USR1);
    let record = scene.sandbox.wait_for_record("app", |record| {
        record["run"]["process"]["pid"] != pid || record["run"]["ending"].is_object()
    });
    assert_ne!(record["state"], "closed");
    let is_held = |record: &okaeri_lab::Value| record["notices"][0]["kind"] == "held";
    let record = scene
        .sandbox
        .wait_for_record("app", |record| record["run"]["process"]["pid"] != pid || is_held(record));
    assert!(scene.in_shell || !is_held(&record), "{record}");
}

#[test]
fn a_crash_is_revived_though_the_service_manager_is_slow() {
    let scene = Scene::new();
    let pane = scene.open("app");
    let pid = pane.agent().pid;
    scene.sandbox.shim("systemctl", "sleep 4; echo running");
    pane.kill_agent(Signal::KILL);
    assert_remembers(&scene.wait_for_return("app", pid));
}

#[test]
fn a_crash_whose_directory_is_gone_is_told_and_its_remedy_works() {
    let scene = Scene::new();
    let (sandbox, pane) = (&scene.sandbox, scene.open("app"));
    let pid = pane.agent().pid;
    fs::remove_dir(sandbox.project("app")).unwrap();
    sandbox.kill(pid, Signal::KILL);
    let [message] = messages(sandbox);
    assert!(message.contains("git/app is missing"), "{message}");
    sandbox.apply_remedy("app", "directory");
    assert_remembers(&scene.wait_for_return("app", pid));
}

#[test]
fn a_revival_without_the_conversation_is_a_notice_until_its_remedy_is_run() {
    let scene = Scene::new();
    let (sandbox, pane) = (&scene.sandbox, scene.open("app"));
    sandbox.switch("die-on-resume", "private words");
    pane.kill_agent(Signal::KILL);
    let [message] = messages(sandbox);
    assert!(
        message.contains("without its conversation") && !message.contains("private"),
        "{message}"
    );
    assert_eq!(sandbox.status().row("app")["group"], "needs_you");
    sandbox.okaeri(&["ls"]).prints("without its conversation").prints("--conversation");

    sandbox.switch_off("die-on-resume");
    sandbox.apply_remedy("app", "fresh");
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn the_remedy_of_a_failed_start_works() {
    let scene = Scene::new();
    let (sandbox, failing) = (&scene.sandbox, scene.open("failing"));
    sandbox.switch("failing/die", "no");
    failing.kill_agent(Signal::KILL);
    sandbox.wait_for_notice("failing", "launch");
    sandbox.switch_off("failing/die");
    sandbox.apply_remedy("failing", "launch");
    assert_remembers(&sandbox.pane("failing"));
}

#[test]
fn the_remedy_of_a_crash_loop_works() {
    let scene = Scene::new();
    let sandbox = &scene.sandbox;
    sandbox.configure("watch.revive_limit", 0);
    scene.open("looping").kill_agent(Signal::KILL);
    sandbox.apply_remedy("looping", "crash_loop");
    assert_remembers(&sandbox.pane("looping"));
}

#[test]
fn a_session_that_the_watcher_is_starting_is_restoring_and_needs_nobody() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.switch("slow-start", "600");
    let _watcher = sandbox.watch();
    wait_until("its launch", || !sandbox.tmux().sessions().is_empty());
    let row = sandbox.status().row("app");
    assert_eq!((&row["restoring"], &row["group"]), (&true.into(), &"working".into()));
    let table = sandbox.okaeri(&["ls"]).prints("restoring").stdout;
    assert!(!table.contains("okaeri restore"), "{table}");
}
