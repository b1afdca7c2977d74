//! `send`, `peek` and `search` with the real Claude Code, in set-ups that get in their way.

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::scenes::type_into_shell;
use okaeri_lab::{Sandbox, json, wait_until};

use crate::commands::scenes::{kept, question, tool};

#[test]
fn nothing_is_typed_into_the_shell_of_a_suspended_agent() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    sandbox.write(".inputrc", "set enable-bracketed-paste off\n");
    let pane = type_into_shell(&sandbox, "app", "claude");
    pane.ask("apple");
    sandbox.snapshot();
    pane.press_until("C-z", || pane.screen().contains("Stopped"));
    sandbox.okaeri(&["send", "app", "one\ntouch ran\nthree"]).exits(1).warns("suspended");
    sandbox.okaeri(&["ls"]).prints("suspended");
    assert!(!pane.screen().contains("touch ran") && !sandbox.path("git/app/ran").exists());
    pane.type_line("fg");
    wait_until("it to go on", || !sandbox.okaeri(&["ls"]).stdout.contains("suspended"));
}

#[test]
fn an_agent_with_no_shell_to_return_to_is_usable_after_ctrl_z() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let directory = sandbox.project("app");
    sandbox.okaeri(&["start", directory.to_str().unwrap(), "--name", "app"]).success();
    let pane = sandbox.pane("app");
    pane.ask("apple");
    let _watcher = sandbox.watch();
    pane.press_until("C-z", || pane.screen().contains("suspended"));
    sandbox.okaeri(&["send", "app", "-w", "banana"]).success().prints("[apple|banana]");
}

#[test]
fn a_prompt_goes_with_the_users_key_and_through_a_small_pane() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let keys = json!({"enter": "chat:newline", "meta+enter": "chat:submit"});
    let file = json!({"bindings": [{"context": "Chat", "bindings": keys}]});
    sandbox.write(".claude/keybindings.json", file.to_string());
    let pane = sandbox.start("app");
    pane.mode();
    sandbox.snapshot();
    sandbox.okaeri(&["send", "app", "-w", "apple"]).success().prints("seen=[apple]");
    sandbox.tmux().run(&["resize-window", "-t", &pane.id, "-x", "30", "-y", "8"]);
    let long = "a prompt that wraps in a narrow pane, ".repeat(5) + "more than once";
    sandbox.okaeri(&["send", "app", "-w", &long]).success().prints("turns=2");
    assert_eq!(sandbox.api().turns().pop().unwrap().prompts, ["apple", &long]);
}

#[test]
fn a_slash_command_ends_well_and_leaves_no_menu_open() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let pane = kept(&sandbox, "app");
    let first = pane.conversation();
    sandbox.okaeri(&["send", "app", "/cost"]).success().warns("closed again");
    sandbox.okaeri(&["send", "app", "-w", "/compact"]).success();
    assert!(sandbox.read(sandbox.transcript(&first)).contains("compact_boundary"));
    sandbox.okaeri(&["send", "app", "-w", "/clear"]).success();
    assert_ne!(pane.conversation(), first);
    sandbox.okaeri(&["send", "app", "-w", "banana"]).success().prints("turns=1 seen=[banana]");
}

#[test]
fn a_rewind_that_is_not_saved_is_not_undone_in_silence() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let pane = kept(&sandbox, "app");
    pane.ask("banana");
    pane.type_line("/rewind");
    pane.wait_for_text("(current)");
    pane.press_until("Up", || !pane.screen().contains("❯ (current)"));
    pane.press_until("Enter", || pane.screen().contains("Restore conversation"));
    pane.press_until("Enter", || pane.try_mode().is_some());
    pane.press_until("C-u", || !pane.screen().contains("banana"));
    sandbox.okaeri(&["peek", "app"]).warns("rewound");
    sandbox.okaeri(&["park", "app"]).exits(1).says("rewind");
    assert_eq!(pane.ask("cherry"), "turns=2 seen=[apple|cherry]");
    sandbox.okaeri(&["park", "app"]).success();
}

#[test]
fn a_custom_command_and_the_answer_to_a_question_are_found() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    sandbox.write(".claude/commands/fix.md", "Please see to it, and be thorough: $ARGUMENTS\n");
    let pane = kept(&sandbox, "app");
    sandbox.okaeri(&["send", "app", "-w", "/fix the platypus importer"]).success();
    sandbox.okaeri(&["search", "platypus"]).success().prints("/fix the platypus importer");
    // The escape keeps the word out of the prompt, so that only the answer has it.
    pane.type_line(&question().replace("Postgres", r"\u0077ombat"));
    pane.wait_for_status("waiting");
    pane.press_until("Enter", || pane.agent().entry["status"] != "waiting");
    wait_until("the answer to be found", || {
        sandbox.okaeri(&["search", "wombat"]).stdout.contains("wombat")
    });
}

#[test]
fn a_command_that_is_asked_about_is_shown_letter_for_letter() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--permission-mode", "manual"]);
    pane.ask("apple");
    sandbox.snapshot();
    let long: Vec<_> = (1..=41).map(|number| format!("touch file-{number}")).collect();
    for command in ["touch -c \\\n  ./build \\\n  ~/*", &long.join("\n")] {
        sandbox.okaeri(&["send", "app", "-w", &tool(command)]).exits(1).prints(command);
        sandbox.okaeri(&["peek", "app"]).success().prints(command);
        pane.press_until("Escape", || pane.agent().entry["status"] == "idle");
    }
}

#[test]
fn a_draft_is_typed_back_unsent_after_a_restart_and_a_wake() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    kept(&sandbox, "app").type_text("half a $(thought)");
    sandbox.okaeri(&["restart", "app"]).success().prints("typed back");
    sandbox.okaeri(&["park", "app"]).success();
    sandbox.okaeri(&["wake", "app"]).success().prints("typed back");
    let pane = sandbox.pane("app");
    pane.press_until("Enter", || pane.screen().contains("turns=2"));
    assert_eq!(sandbox.api().turns().pop().unwrap().prompts, ["apple", "half a $(thought)"]);
}

#[test]
fn a_prompt_that_was_sent_is_not_typed_back_after_a_time_in_the_background() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let pane = kept(&sandbox, "app");
    pane.type_text("banana");
    wait_until("the draft on record", || {
        sandbox.snapshot();
        sandbox.stored()[0]["draft"]["text"] == "banana"
    });
    pane.press_until("Enter", || pane.screen().contains("turns=2"));
    pane.wait_for_status("idle");
    pane.move_to_worker();
    let restarted = sandbox.okaeri(&["restart", "app"]).success().stdout;
    assert!(!restarted.contains("half-typed"), "{restarted}");
}
