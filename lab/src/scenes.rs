//! The beginnings and endings that most tests share.

use crate::{Output, Pane, Sandbox};

/// Starts a session by hand, gives it the turn `apple`, and returns its conversation id.
pub fn converse(sandbox: &Sandbox, name: &str) -> String {
    let pane = sandbox.start(name);
    pane.ask("apple");
    pane.conversation()
}

/// A sandbox in which these sessions run, each with a turn and a record.
pub fn recorded<const N: usize>(names: [&str; N]) -> (Sandbox, [String; N]) {
    let sandbox = Sandbox::new();
    let conversations = names.map(|name| converse(&sandbox, name));
    assert_eq!(sandbox.snapshot().rows().len(), N);
    (sandbox, conversations)
}

/// The same after a reboot, with nothing restored yet.
pub fn rebooted<const N: usize>(names: [&str; N]) -> (Sandbox, [String; N]) {
    let (sandbox, conversations) = recorded(names);
    sandbox.reboot();
    sandbox.clear_stand_in_log();
    (sandbox, conversations)
}

/// Snapshot, reboot, and a restore that has to succeed.
#[track_caller]
pub fn round_trip(sandbox: &Sandbox) -> Output {
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.restore().success()
}

#[track_caller]
pub fn assert_remembers(pane: &Pane) {
    assert_eq!(pane.ask("banana"), "turns=2 seen=[apple|banana]");
}

/// One text field of every row, sorted.
#[track_caller]
pub fn column(output: &Output, key: &str) -> Vec<String> {
    let rows = output.rows();
    let mut values: Vec<_> = rows.iter().map(|row| row[key].as_str().unwrap().to_owned()).collect();
    values.sort();
    values
}

/// The pids of the running agents.
pub fn agent_pids(sandbox: &Sandbox) -> Vec<u32> {
    sandbox.agents().iter().map(|agent| agent.pid).collect()
}

/// Types a command into a new login shell, in `~/git/NAME` and a tmux session of that name.
pub fn type_into_shell<'a>(sandbox: &'a Sandbox, name: &str, command: &str) -> Pane<'a> {
    let pane = sandbox.tmux().open(name, &sandbox.project(name), &[]);
    pane.wait_for_text("$");
    pane.type_line(command);
    pane
}
