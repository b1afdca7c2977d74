//! A transcript that is deleted under a live session, as the retention sweep does.

use std::fs;

use okaeri_lab::{Sandbox, wait_until};

on_both_releases![
    every_turn_survives_a_deletion_a_further_prompt_and_a_power_cut,
    a_session_that_is_shut_down_after_the_deletion_is_resumed,
];

fn wait_until_copied(sandbox: &Sandbox, answer: &str) {
    wait_until(&format!("{answer} to be in the vault"), || {
        let mut grep = sandbox.command("grep");
        sandbox.run(grep.args(["-rqF", answer]).arg(sandbox.state_directory().join("vault"))).code
            == 0
    });
}

fn every_turn_survives_a_deletion_a_further_prompt_and_a_power_cut(sandbox: &Sandbox) {
    let _watcher = sandbox.watch();
    let pane = sandbox.start("app");
    pane.ask("apple");
    wait_until_copied(sandbox, &pane.ask("banana"));
    fs::remove_file(sandbox.transcript(&pane.conversation())).unwrap();
    pane.ask("cherry");
    sandbox.power_cycle();

    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(sandbox.pane("app").ask("date"), "turns=4 seen=[apple|banana|cherry|date]");
}

fn a_session_that_is_shut_down_after_the_deletion_is_resumed(sandbox: &Sandbox) {
    let pane = sandbox.start("app");
    pane.ask("apple");
    sandbox.snapshot();
    fs::remove_file(sandbox.transcript(&pane.conversation())).unwrap();
    sandbox.reboot();

    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(sandbox.pane("app").ask("banana"), "turns=2 seen=[apple|banana]");
}
