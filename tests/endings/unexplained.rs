//! What may not have been meant is kept, told of once, and started at the next boot.

use okaeri_lab::scenes::{assert_remembers, column, recorded, type_into_shell};
use okaeri_lab::{Sandbox, Signal, programs, wait_until};

use super::{OLD_KERNEL, Scene, assert_next_boot_restores, in_every_setting};
use crate::commands::scenes::messages;

in_every_setting![a_lone_term_or_hup_is_held_told_and_back_at_boot];

fn a_lone_term_or_hup_is_held_told_and_back_at_boot(scene: &Scene) {
    let [term, hup, _] = ["term", "hup", "spared"].map(|name| scene.open(name));
    term.kill_agent(Signal::TERM);
    hup.kill_agent(Signal::HUP);
    let sandbox = &scene.sandbox;
    for name in ["term", "hup"] {
        assert_eq!(sandbox.wait_for_notice(name, "held")["fix"], format!("okaeri restore {name}"));
        wait_until("the message", || sandbox.read("inbox").contains(name));
    }
    assert_eq!(sandbox.agents().len(), 1);
    sandbox.okaeri(&["ls"]).exits(1).prints("okaeri restore");
    assert_next_boot_restores(sandbox, &["hup", "spared", "term"]);
    assert_remembers(&sandbox.pane("term"));
    assert_eq!(sandbox.status().row("term")["notices"], okaeri_lab::json!([]));
}

#[test]
fn the_keys_of_a_prompt_do_not_explain_an_end_even_if_its_turn_is_recorded_before_they_are_heard() {
    let scene = Scene::with(true, OLD_KERNEL);
    let (sandbox, pane) = (&scene.sandbox, scene.open("app"));
    let before = sandbox.wait_for_record("app", |record| record["activity"] == "idle");
    // The prompt is typed while a scan waits for the records.
    let lock = sandbox.lock_records();
    sandbox.configure("watch.revive_limit", 4);
    wait_until("a scan", || scene.watcher.has_open("records.lock"));
    pane.ask("banana");
    drop(lock);
    sandbox.wait_for_record("app", |record| record["last_used"] != before["last_used"]);
    pane.kill_agent(Signal::TERM);
    let ended = sandbox.wait_for_record("app", |record| record["state"] != "running");
    assert_eq!(ended["state"], "waiting");
}

#[test]
fn the_remedy_of_a_held_session_brings_it_back_and_a_dismissed_one_stays_kept() {
    let scene = Scene::new();
    let [app, _, _] = ["app", "blog", "spared"].map(|name| scene.open(name));
    let sandbox = &scene.sandbox;
    app.kill_agent(Signal::TERM);
    let [message] = messages(sandbox);
    assert!(
        message.contains("app was lost") && message.contains("okaeri restore app"),
        "{message}"
    );
    sandbox.apply_remedy("app", "held");
    assert_remembers(&app);

    sandbox.pane("blog").kill_agent(Signal::TERM);
    sandbox.wait_for_notice("blog", "held");
    sandbox.okaeri(&["show", "blog"]).prints("SIGTERM");
    sandbox.okaeri(&["dismiss", "--all"]).success();
    sandbox.snapshot();
    let row = sandbox.status().row("blog");
    assert_eq!((&row["state"], row["notices"].as_array().unwrap().len()), (&"waiting".into(), 0));
    assert_next_boot_restores(sandbox, &["app", "blog", "spared"]);
}

#[test]
fn sessions_that_go_with_their_server_are_started_by_no_watcher_of_the_same_boot() {
    let scene = Scene::new();
    _ = ["app", "blog"].map(|name| scene.open(name));
    let Scene { sandbox, watcher, .. } = scene;
    sandbox.tmux().kill_server();
    let [message] = messages(&sandbox);
    assert!(message.contains("2 sessions were lost together"), "{message}");

    watcher.stop(Signal::TERM);
    let watcher = sandbox.watch();
    watcher.wait_for_text("nothing to restore");
    assert!(sandbox.agents().is_empty());
    assert_eq!(sandbox.status().exits(1).row("blog")["state"], "waiting");
    assert_eq!(column(&sandbox.restore().success(), "outcome"), ["resumed"; 2]);
    messages::<1>(&sandbox);
}

#[test]
fn a_replaced_program_starts_no_session_that_is_held() {
    let sandbox = Sandbox::new();
    let install = || {
        std::fs::copy(programs::okaeri(), sandbox.bin("new")).unwrap();
        std::fs::rename(sandbox.bin("new"), sandbox.bin("okaeri")).unwrap();
    };
    install();
    let watcher = sandbox.watch();
    sandbox.start("app").ask("apple");
    sandbox.wait_for_record("app", |record| record["run"]["used"] == true);
    sandbox.tmux().kill_server();
    sandbox.wait_for_notice("app", "held");
    install();
    wait_until("its second start", || watcher.stdout().matches("nothing to restore").count() == 2);
    assert!(sandbox.agents().is_empty());
}

#[test]
fn an_end_that_nobody_saw_is_no_quit() {
    let (sandbox, _) = recorded(["app", "blog", "crashed"]);
    sandbox.pane("app").kill_agent(Signal::HUP);
    sandbox.pane("crashed").kill_agent(Signal::KILL);
    assert_eq!(sandbox.okaeri(&["snapshot", "--json"]).row("app")["state"], "waiting");
    assert_next_boot_restores(&sandbox, &["app", "blog", "crashed"]);
}

#[test]
fn unwatched_a_death_along_with_the_server_is_kept() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.tmux().kill_server();
    sandbox.tmux().open("another-server", sandbox.home(), &["cat"]);
    assert_eq!(sandbox.okaeri(&["snapshot", "--json"]).row("app")["state"], "waiting");
    assert_next_boot_restores(&sandbox, &["app"]);
}

#[test]
fn a_new_agent_in_the_pane_of_an_unexplained_end_parks_the_old_session() {
    let sandbox = Sandbox::new();
    let pane = type_into_shell(&sandbox, "app", "claude");
    pane.ask("old");
    sandbox.snapshot();
    pane.kill_agent(Signal::TERM);
    pane.type_line("claude");
    pane.ask("apple");
    sandbox.snapshot();
    assert_eq!(column(&sandbox.status(), "state"), ["parked", "running"]);
    assert_next_boot_restores(&sandbox, &["app"]);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_pane_that_closes_while_the_system_is_stopping_is_kept_and_not_started() {
    let scene = Scene::new();
    let [app, _] = ["app", "blog"].map(|name| scene.open(name));
    let sandbox = &scene.sandbox;
    sandbox.configure("watch.close_after", 0);
    sandbox.set_system_state("stopping");
    app.tmux.run(&["kill-pane", "-t", &app.id]);
    scene.wait_for_stored("app", "waiting");
    // Its adoption shows that the watcher has looked again.
    sandbox.tmux_named("witness").open("witness", &sandbox.project("x"), &["claude"]);
    scene.wait_for_stored("witness", "running");
    sandbox.okaeri(&["stop", "witness"]).success();
    assert_eq!(sandbox.agents().len(), 1);
    sandbox.cut_power();
    sandbox.set_system_state("offline");
    assert_next_boot_restores(sandbox, &["app", "blog"]);
}

in_every_setting![an_orderly_shutdown_keeps_everything];

fn an_orderly_shutdown_keeps_everything(scene: &Scene) {
    _ = ["app", "blog"].map(|name| scene.open(name));
    scene.sandbox.shut_down();
    assert_next_boot_restores(&scene.sandbox, &["app", "blog"]);
}

fn clear_unseen_then_shut_down(sandbox: &okaeri_lab::Sandbox) {
    let pane = crate::commands::scenes::kept(sandbox, "app");
    pane.type_text("ban");
    sandbox.snapshot();
    pane.type_line("ana");
    pane.wait_for_text("|banana]");
    pane.wait_for_status("idle");
    pane.clear();
    pane.ask("cherry");
    sandbox.reboot();
    assert_eq!(sandbox.restore().success().row("app")["notices"], okaeri_lab::json!([]));
    assert_eq!(sandbox.pane("app").ask("date"), "turns=2 seen=[cherry|date]");
}

#[test]
fn a_clear_that_nobody_saw_is_followed_and_a_draft_that_was_sent_is_not_missed() {
    clear_unseen_then_shut_down(&okaeri_lab::Sandbox::new());
}

#[test]
fn real_claude_is_followed_through_a_clear_that_nobody_saw() {
    clear_unseen_then_shut_down(&okaeri_lab::Sandbox::with_claude(
        okaeri_lab::programs::NEWEST_CLAUDE,
    ));
}
