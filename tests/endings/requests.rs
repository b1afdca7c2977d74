//! The watcher finishes a `stop`, `park`, `wake` or `restart` whose command was killed.

use okaeri_lab::scenes::assert_remembers;
use okaeri_lab::{Job, Signal, wait_until};

use super::Scene;

/// Starts a command on `app`, and waits until it has begun to end the agent.
fn begin(scene: &Scene, verb: &str) -> Job {
    let sandbox = &scene.sandbox;
    sandbox.switch("slow-exit.once", "1");
    let command = sandbox.spawn(sandbox.command("okaeri").args([verb, "app"]));
    wait_until("the signal", || !sandbox.path(".stand-in/slow-exit.once").exists());
    command
}

#[test]
fn a_restart_that_loses_its_connection_is_finished() {
    let scene = Scene::new();
    let pane = scene.open("app");
    let pid = pane.agent().pid;
    begin(&scene, "restart").stop(Signal::HUP);
    assert_eq!(scene.wait_for_return("app", pid).id, pane.id);
    assert_remembers(&pane);
    scene.assert_no_alarm();
}

#[test]
fn a_stop_or_a_park_that_is_killed_is_finished() {
    for (verb, state) in [("stop", "closed"), ("park", "parked")] {
        let scene = Scene::new();
        scene.open("app");
        begin(&scene, verb).stop(Signal::KILL);
        scene.wait_for_stored("app", state);
        wait_until("its pane to close", || scene.sandbox.tmux().sessions().is_empty());
        scene.assert_no_alarm();
    }
}

#[test]
fn a_wake_that_is_killed_is_finished() {
    let scene = Scene::new();
    let (sandbox, pid) = (&scene.sandbox, scene.open("app").agent().pid);
    sandbox.okaeri(&["park", "app"]).success();
    sandbox.script("hang", "[ -e ~/asked ] || { touch ~/asked; sleep 600; }");
    sandbox.write(".profile", sandbox.read(".profile") + "~/hang\n");
    let wake = sandbox.spawn(sandbox.command("okaeri").args(["wake", "app"]));
    wait_until("its question to the shell", || sandbox.path("asked").exists());
    wake.stop(Signal::KILL);
    assert_remembers(&scene.wait_for_return("app", pid));
}

#[test]
fn a_slow_shell_holds_up_no_copy_during_a_restart_or_a_park() {
    for verb in ["restart", "park"] {
        let scene = Scene::new();
        let [_, other] = ["app", "other"].map(|name| scene.open(name));
        let sandbox = &scene.sandbox;
        let hang = "touch ~/asked; until [ -e ~/go ]; do sleep 0.1; done\n";
        sandbox.write(".profile", sandbox.read(".profile") + hang);
        let mut command = sandbox.spawn(sandbox.command("okaeri").args([verb, "app"]));
        wait_until("its question to the shell", || sandbox.path("asked").exists());
        // This needs a scan, and so the lock on the records.
        let id = other.clear();
        sandbox.wait_for_record("other", |record| record["conversation"]["id"] == *id);
        assert!(command.is_running() && command.stderr().is_empty());
        sandbox.write("go", "");
        command.wait().success();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_watcher_goes_on_where_no_thread_can_be_had() {
    // No system has room for a stack of this size.
    let scene = Scene::with(false, &[("RUST_MIN_STACK", "1000000000000000")]);
    let pane = scene.open("app");
    let pid = pane.agent().pid;
    pane.kill_agent(Signal::KILL);
    assert_remembers(&scene.wait_for_return("app", pid));
}
