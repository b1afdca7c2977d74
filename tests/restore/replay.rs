//! Which parts of a launch are repeated at a restore.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, converse, round_trip, type_into_shell};
use okaeri_lab::{Pane, Sandbox, Signal, Value, programs};

const SOME_ID: &str = "11111111-2222-4333-8444-555555555555";

fn launch<'a>(sandbox: &'a Sandbox, arguments: &str) -> Pane<'a> {
    let arguments: Vec<_> = arguments.split(' ').collect();
    let pane = sandbox.start_in("app", &sandbox.project("app"), &arguments);
    pane.ask("apple");
    pane
}

/// The arguments of the restored agent, besides `--resume ID`.
fn replayed(sandbox: &Sandbox) -> String {
    assert_eq!(round_trip(sandbox).row("app")["outcome"], "resumed");
    sandbox.pane("app").agent().flags().join(" ")
}

/// The model and the permission mode that the restored agent ends up with.
fn restored_settings(sandbox: &Sandbox) -> Value {
    round_trip(sandbox);
    sandbox.events("ready").pop().unwrap()
}

#[test]
fn flags_are_replayed_in_their_order_and_spelling() {
    let sandbox = Sandbox::new();
    let flags = "--rc phone --disallowedTools Bash Edit --effort=high --add-dir a b --verbose \
                 --append-system-prompt --resume-is-a-value-here --settings {}";
    launch(&sandbox, flags);
    assert_eq!(replayed(&sandbox), flags);
}

#[test]
fn flags_it_has_never_heard_of_are_replayed_with_their_values() {
    let sandbox = Sandbox::new();
    sandbox.switch("options", "--novel <value>\n--plain\n--many <values...>");
    let flags = "--novel one --plain --many two three --effort high";
    launch(&sandbox, flags);
    assert_eq!(replayed(&sandbox), flags);
}

#[test]
fn the_first_prompt_is_not_sent_again() {
    let cases = [
        ("apple --effort high", "--effort high"),
        ("--effort high apple", "--effort high"),
        ("--verbose apple", "--verbose"),
        ("--add-dir a -- apple", "--add-dir a"),
        ("--plain apple", "--plain"),
    ];
    for (original, expected) in cases {
        let sandbox = Sandbox::new();
        sandbox.switch("options", "--plain");
        let arguments: Vec<_> = original.split(' ').collect();
        sandbox.start_in("app", &sandbox.project("app"), &arguments).wait_for_text("turns=1");
        assert_eq!(replayed(&sandbox), expected, "from {original}");
        assert_remembers(&sandbox.pane("app"));
    }
}

#[test]
fn flags_that_choose_a_conversation_are_not_replayed() {
    let given_id = format!("--session-id {SOME_ID}");
    for flags in [
        "--continue",
        "-c",
        "-r FIRST",
        "--resume=FIRST",
        "--resume FIRST --fork-session",
        &given_id,
    ] {
        let sandbox = Sandbox::new();
        let first = converse(&sandbox, "app");
        sandbox.reboot();
        let flags = format!("{} --verbose", flags.replace("FIRST", &first));
        let conversation = launch(&sandbox, &flags).conversation();
        assert_eq!(replayed(&sandbox), "--verbose", "from {flags}");
        assert_eq!(sandbox.pane("app").conversation(), conversation);
    }
}

#[test]
fn a_worktree_is_entered_again_and_not_made_again() {
    let sandbox = Sandbox::new();
    let worktree = launch(&sandbox, "--worktree").agent().cwd;
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("app").agent().cwd, worktree);
    assert_eq!(programs::entries(worktree.parent().unwrap()).count(), 1);
}

#[test]
fn a_relative_path_in_a_flag_still_works_after_the_session_changed_directory() {
    let sandbox = Sandbox::new();
    let inner = sandbox.project("app/inner");
    sandbox.write("git/app/strict.json", "{}");
    let pane = launch(&sandbox, "--settings strict.json");
    sandbox.snapshot();
    pane.type_line("/cd inner");
    pane.wait_for_text("Moved to");
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("app").agent().cwd, inner);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn the_model_of_the_launch_is_kept() {
    let sandbox = Sandbox::new();
    launch(&sandbox, "--model haiku");
    assert_eq!(restored_settings(&sandbox)["model"], "claude-haiku-5-6");
}

#[test]
fn a_model_chosen_in_the_session_is_not_undone() {
    let sandbox = Sandbox::new();
    let pane = launch(&sandbox, "--model haiku");
    pane.type_line("/model sonnet");
    pane.ask("banana");
    assert_eq!(restored_settings(&sandbox)["model"], "claude-sonnet-5-6");
}

#[test]
fn a_name_chosen_in_the_session_is_not_undone() {
    let sandbox = Sandbox::new();
    let pane = launch(&sandbox, "--name before");
    pane.type_line("/rename after");
    pane.wait_for_text("renamed");
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("app").agent().entry["name"], "after");
}

#[test]
fn where_launch_and_session_disagree_the_sessions_mode_wins() {
    let cases = [
        ("--permission-mode acceptEdits", "plan", "plan"),
        ("--permission-mode plan", "acceptEdits", "acceptEdits"),
        ("--dangerously-skip-permissions", "plan", "plan"),
        ("--verbose", "plan", "plan"),
        ("--dangerously-skip-permissions", "bypassPermissions", "bypassPermissions"),
        ("--permission-mode acceptEdits", "acceptEdits", "acceptEdits"),
    ];
    for (flags, chosen, expected) in cases {
        let sandbox = Sandbox::new();
        let pane = launch(&sandbox, flags);
        pane.type_line(&format!("/mode {chosen}"));
        pane.ask("banana");
        assert_eq!(restored_settings(&sandbox)["mode"], expected, "{flags}, then {chosen}");
    }
}

#[test]
fn a_fresh_start_keeps_the_restrictions_and_the_model() {
    let sandbox = Sandbox::new();
    launch(&sandbox, "--model haiku --permission-mode plan --disallowedTools Bash");
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.switch("die-on-resume", "Error: no");
    assert_eq!(sandbox.restore().row("app")["outcome"], "fresh");
    let settings = sandbox.events("ready").pop().unwrap();
    assert_eq!(settings["model"], "claude-haiku-5-6");
    assert_eq!(settings["mode"], "plan");
    assert!(sandbox.pane("app").agent().flags().join(" ").contains("--disallowedTools Bash"));
}

#[test]
fn a_missing_settings_file_fails_rather_than_being_dropped() {
    let sandbox = Sandbox::new();
    let settings = sandbox.write("git/app/strict.json", "{}");
    let conversation = launch(&sandbox, "--settings strict.json").conversation();
    sandbox.snapshot();
    sandbox.reboot();
    fs::remove_file(settings).unwrap();
    sandbox.service(&["restore"]).exits(1).prints("failed").says("strict.json");
    assert!(sandbox.agents().is_empty());
    assert_eq!(sandbox.status().row("app")["conversation"], conversation);
}

#[test]
fn an_agent_typed_into_a_shell_leaves_a_shell_behind() {
    let sandbox = Sandbox::new();
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    // Twice, so that a restored agent is seen to have a shell as well.
    round_trip(&sandbox);
    round_trip(&sandbox);
    let pane = sandbox.pane("app");
    assert_remembers(&pane);
    pane.quit();
    pane.wait_for_text("$");
    pane.type_line("echo \"in $PWD\"");
    pane.wait_for_text(&format!("in {}", sandbox.project("app").display()));
}

#[test]
fn ctrl_c_ends_the_restored_agent_and_not_the_shell_behind_it() {
    let sandbox = Sandbox::new();
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    round_trip(&sandbox);
    let pane = sandbox.pane("app");
    pane.press("C-c");
    pane.wait_for_text("$");
    pane.type_line("claude");
    pane.kill_agent(Signal::TERM);
    assert_eq!(sandbox.tmux().sessions(), ["app"]);
}

#[test]
fn a_resume_that_dies_in_front_of_a_shell_still_falls_back() {
    let sandbox = Sandbox::new();
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.switch("die-on-resume", "Error: no");
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "fresh");
    assert_eq!(sandbox.tmux().run(&["list-panes", "-a", "-F", "#S"]), "app");
}
