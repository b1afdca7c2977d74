//! What a restore starts, in which order, and what it never starts twice.

use okaeri_lab::scenes::{assert_remembers, column, converse, rebooted, recorded, round_trip};
use okaeri_lab::{Job, Sandbox, Signal, is_alive, wait_for, wait_until};

#[test]
fn with_nothing_recorded_it_succeeds_and_starts_nothing() {
    let sandbox = Sandbox::new();
    assert!(sandbox.restore().success().rows().is_empty());
    assert!(sandbox.pids().is_empty());
}

#[test]
fn sessions_survive_one_boot_after_another() {
    let (sandbox, [conversation]) = recorded(["app"]);
    for turn in ["one", "two", "three"] {
        sandbox.power_cycle();
        sandbox.restore().success();
        sandbox.pane("app").ask(turn);
    }
    assert_eq!(sandbox.pane("app").ask("four"), "turns=5 seen=[apple|one|two|three|four]");
    assert_eq!(
        sandbox.pane("app").agent().argv[1..],
        ["--remote-control", "app", "--permission-mode", "auto", "--resume", &conversation]
    );
    assert_eq!(sandbox.stored().len(), 1);
}

#[test]
fn a_dry_run_shows_the_plan_and_changes_nothing() {
    let (sandbox, _) = rebooted(["app", "blog"]);
    let before = sandbox.read(sandbox.records_file());
    sandbox.okaeri(&["restore", "--dry-run"]).success().prints("app").prints("blog");
    let plan = sandbox.okaeri(&["restore", "--dry-run", "--json"]).success();
    assert_eq!(column(&plan, "name"), ["app", "blog"]);
    assert!(sandbox.pids().is_empty());
    assert_eq!(sandbox.read(sandbox.records_file()), before);
}

#[test]
fn names_choose_what_is_restored_and_are_matched_exactly() {
    let (sandbox, _) = rebooted(["app-1", "app-10"]);
    sandbox.okaeri(&["restore", "app-10"]).success();
    assert_eq!(sandbox.tmux().sessions(), ["app-10"]);
    sandbox.okaeri(&["restore", "app-1"]).success();
    assert_eq!(sandbox.tmux().sessions(), ["app-1", "app-10"]);
    sandbox.okaeri(&["restore", "blog"]).exits(2).warns("blog");
}

#[test]
fn running_it_again_opens_nothing_twice() {
    let (sandbox, _) = rebooted(["app", "blog"]);
    sandbox.restore().success();
    assert_eq!(column(&sandbox.restore().success(), "outcome"), ["running"; 2]);
    assert_eq!(sandbox.launches().len(), 2);
}

#[test]
fn several_at_once_open_nothing_twice() {
    let names = ["a", "b", "c", "d"];
    let (sandbox, _) = rebooted(names);
    sandbox.switch("slow-start", "0.3");
    let restore = |_| sandbox.spawn(sandbox.service_command("okaeri").arg("restore"));
    let restores: Vec<Job> = (0..5).map(restore).collect();
    for restore in restores {
        restore.wait().success();
    }
    assert_eq!(sandbox.launches().len(), names.len());
    assert_eq!(sandbox.tmux().sessions(), names);
}

#[test]
fn one_that_is_killed_halfway_is_finished_by_the_next() {
    let (sandbox, _) = rebooted(["app", "blog"]);
    sandbox.switch("slow-start", "1");
    let restore = sandbox.spawn(sandbox.service_command("okaeri").arg("restore"));
    wait_until("the first launch", || !sandbox.launches().is_empty());
    restore.stop(Signal::KILL);
    sandbox.restore();
    assert_remembers(&sandbox.pane("app"));
    assert_remembers(&sandbox.pane("blog"));
    assert_eq!(sandbox.launches().len(), 2);
}

#[test]
fn a_conversation_reopened_by_hand_is_not_opened_again() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    sandbox.start_in("by-hand", &sandbox.project("app"), &["--resume", &conversation]);
    assert_eq!(column(&sandbox.restore().success(), "outcome"), ["running"]);
    assert_eq!(sandbox.launches().len(), 1);
    assert_eq!(sandbox.stored().len(), 1);
}

#[test]
fn a_conversation_that_is_open_outside_tmux_is_not_opened_again() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    let script = format!("sleep 600 | claude --resume {conversation}");
    let mut shell = sandbox.command("sh");
    let _job = sandbox.spawn(shell.current_dir(sandbox.project("app")).args(["-c", &script]));
    wait_for("the agent to register", || sandbox.agents().pop());
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "running");
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn a_conversation_that_was_open_twice_comes_back_once() {
    for boot in [Sandbox::reboot, Sandbox::power_cycle] {
        let (sandbox, [conversation]) = recorded(["app"]);
        sandbox.start_in("twin", &sandbox.project("app"), &["--resume", &conversation]);
        sandbox.okaeri(&["snapshot"]);
        boot(&sandbox);
        let restored = sandbox.restore().exits(1);
        assert_eq!(restored.row("app")["outcome"], "resumed");
        assert_eq!(restored.row("twin")["outcome"], "fresh");
        let agents = sandbox.agents();
        assert_eq!(agents.iter().filter(|agent| agent.conversation() == conversation).count(), 1);
    }
}

#[test]
fn a_name_taken_by_something_else_gets_a_variant() {
    let (sandbox, _) = rebooted(["app"]);
    let owner = sandbox.tmux().open("app", sandbox.home(), &["cat"]);
    let pid = owner.format("#{pane_pid}").parse().unwrap();
    let output = sandbox.service(&["restore"]).success();

    let sessions = sandbox.tmux().sessions();
    let [original, variant] = &sessions[..] else { panic!("{sessions:?}") };
    assert_eq!(original, "app");
    assert!(is_alive(pid));
    output.says(variant).says("taken");
    assert_remembers(&sandbox.pane(variant));
}

#[test]
fn the_most_recently_used_session_is_ready_before_the_rest_start() {
    let (sandbox, [_, latest, _]) = recorded(["a", "b", "c"]);
    sandbox.pane("b").ask("once more");
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.clear_stand_in_log();
    sandbox.switch("slow-start", "0.5");
    sandbox.restore().success();

    let log = sandbox.stand_in_log();
    let events: Vec<_> = log.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(events, ["launch", "ready", "launch", "launch", "ready", "ready"]);
    assert_eq!(log[1]["conversation"], latest);
}

#[test]
fn a_clear_after_the_last_snapshot_is_read_from_what_the_power_cut_left() {
    let (sandbox, [old, _]) = recorded(["app", "blog"]);
    let new = sandbox.pane("app").clear();
    sandbox.pane("app").ask("cherry");
    sandbox.pane("blog").ask("so that it starts first");
    sandbox.power_cycle();
    sandbox.switch("sweep", "");
    let row = sandbox.restore().success().row("app");
    assert_eq!(row["conversation"], new);
    assert_eq!(row["previous_conversations"][0], old);
    assert_eq!(sandbox.pane("app").ask("date"), "turns=2 seen=[cherry|date]");
}

#[test]
fn a_leftover_registry_file_does_not_reopen_a_closed_session() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.power_cycle();
    sandbox.restore().success();
    sandbox.okaeri(&["stop", "app"]).success();
    sandbox.power_cycle();
    assert!(sandbox.restore().success().rows().is_empty());
}

#[test]
fn a_leftover_registry_file_does_not_undo_a_later_clear() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.power_cycle();
    sandbox.restore().success();
    let new = sandbox.pane("app").clear();
    assert_eq!(round_trip(&sandbox).row("app")["conversation"], new);
    assert_eq!(sandbox.agents().len(), 1);
}

#[test]
fn the_users_tmux_settings_do_not_get_in_the_way() {
    let sandbox = Sandbox::new();
    converse(&sandbox, "0");
    converse(&sandbox, "app");
    let settings = "set -g base-index 1\nset -g pane-base-index 1\nset -g destroy-unattached on\n\
                    set -g default-shell /bin/false\nnot-a-command\n";
    sandbox.write(".tmux.conf", settings);
    assert_eq!(column(&round_trip(&sandbox), "outcome"), ["resumed"; 2]);
    assert_eq!(sandbox.agents().len(), 2);
}

#[test]
fn run_from_inside_tmux_it_leaves_the_callers_pane_alone() {
    let (sandbox, _) = rebooted(["app"]);
    let caller = sandbox.tmux().open("caller", sandbox.home(), &[]);
    caller.wait_for_text("$");
    caller.type_line("okaeri restore; echo code=$?");
    caller.wait_for_text("code=0");
    assert_eq!(sandbox.tmux().run(&["show-options", "-p", "-t", &caller.id]), "");
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_restored_session_ends_when_its_agent_quits() {
    let (sandbox, _) = rebooted(["app", "blog"]);
    sandbox.restore().success();
    sandbox.pane("app").quit();
    wait_until("the session to end", || sandbox.tmux().sessions() == ["blog"]);
}

#[test]
fn snapshot_and_restore_serve_a_oneshot_unit() {
    let sandbox = Sandbox::new();
    converse(&sandbox, "app");
    converse(&sandbox, "blog");
    sandbox.service(&["snapshot"]).success();
    // At shutdown one session is already dead when ExecStop runs.
    sandbox.set_system_state("stopping");
    sandbox.pane("app").kill_agent(Signal::TERM);
    assert!(sandbox.service(&["snapshot"]).code <= 1);
    sandbox.set_system_state("offline");
    sandbox.reboot();
    assert_eq!(column(&sandbox.restore().success(), "outcome"), ["resumed"; 2]);
}
