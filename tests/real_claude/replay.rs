//! What the model is sent after a restore: the same tools and model, and no prompt twice.

use okaeri_lab::mock_api::Turn;
use okaeri_lab::{Pane, Sandbox};

on_both_releases![
    a_denied_tool_stays_denied_and_the_first_prompt_is_not_sent_again,
    flags_that_chose_the_conversation_do_not_choose_another,
    a_model_and_a_narrower_mode_chosen_in_the_session_are_not_undone,
];

fn start<'a>(sandbox: &'a Sandbox, name: &str, arguments: &str) -> Pane<'a> {
    sandbox.start_in(name, &sandbox.project("app"), &arguments.split(' ').collect::<Vec<_>>())
}

fn reboot_and_restore(sandbox: &Sandbox) {
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.restore().success();
}

/// Takes a turn, and returns the request that it made.
fn request(sandbox: &Sandbox, name: &str, prompt: &str) -> Turn {
    sandbox.pane(name).ask(prompt);
    sandbox.api().turns().pop().unwrap()
}

fn a_denied_tool_stays_denied_and_the_first_prompt_is_not_sent_again(sandbox: &Sandbox) {
    let pane = start(sandbox, "app", "--verbose apple --model haiku --disallowedTools Bash");
    pane.wait_for_text("turns=1");
    pane.wait_for_status("idle");
    reboot_and_restore(sandbox);

    let turn = request(sandbox, "app", "banana");
    assert_eq!(turn.prompts, ["apple", "banana"]);
    assert!(turn.model.contains("haiku"), "{turn:?}");
    assert!(
        turn.tools.contains(&"Read".into()) && !turn.tools.contains(&"Bash".into()),
        "{turn:?}"
    );
}

fn flags_that_chose_the_conversation_do_not_choose_another(sandbox: &Sandbox) {
    let id = "11111111-2222-4333-8444-555555555555";
    start(sandbox, "first", "--verbose").ask("one");
    sandbox.reboot();
    start(sandbox, "continued", "--continue").ask("two");
    start(sandbox, "given", &format!("--session-id {id}")).ask("three");
    let fork = start(sandbox, "fork", &format!("--resume {id} --fork-session"));
    fork.ask("four");
    let forked = fork.conversation();
    reboot_and_restore(sandbox);

    assert_eq!(sandbox.pane("fork").conversation(), forked);
    assert_eq!(request(sandbox, "continued", "end").prompts, ["one", "two", "end"]);
    assert_eq!(request(sandbox, "given", "end").prompts, ["three", "end"]);
    assert_eq!(request(sandbox, "fork", "end").prompts, ["three", "four", "end"]);
}

fn a_model_and_a_narrower_mode_chosen_in_the_session_are_not_undone(sandbox: &Sandbox) {
    let pane = start(sandbox, "app", "--model haiku --permission-mode acceptEdits --effort high");
    pane.type_line("/model sonnet");
    pane.wait_for_text("Set model to");
    pane.type_line("/effort low");
    pane.wait_for_text("effort level to low");
    pane.press("BTab");
    pane.wait_for_text("plan mode on");
    pane.ask("apple");
    reboot_and_restore(sandbox);

    sandbox.pane("app").wait_for_text("plan mode on");
    let turn = request(sandbox, "app", "banana");
    assert!(turn.model.contains("sonnet"), "{turn:?}");
    assert_eq!(turn.effort, "low");
}
