//! The tmux session around the agents comes back with them.

mod adoption;
mod hooks;
mod layout;
mod links;
mod other_sessions;
mod own_pane;
mod programs;
mod resurrect;
mod settings;

use std::path::Path;

use okaeri_lab::{Pane, Sandbox, Value, wait_until};

/// Splits the window of `pane`. With no command the new pane holds a shell.
fn split<'a>(sandbox: &'a Sandbox, pane: &Pane, cwd: &Path, command: &[&str]) -> Pane<'a> {
    sandbox.tmux().new_pane(&["split-window", "-t", &pane.id], cwd, command)
}

/// One line for each pane of a session, with all that should survive a reboot.
fn picture(sandbox: &Sandbox, session: &str) -> String {
    let format = "#I #{?automatic-rename,,#W} #{window_active}#{window_zoomed_flag} #P #{pane_active} \
        #{pane_left},#{pane_top} #{pane_width}x#{pane_height} #{pane_dead} #{pane_current_path}";
    let list = |format| {
        sandbox.tmux().run(&["list-panes", "-s", "-t", &format!("={session}:"), "-F", format])
    };
    // A pane that tmux has only just forked has no directory yet, or still has the server's.
    wait_until("every pane to run its command", || {
        let panes = list("#{pane_dead}#{pane_current_command}:#{pane_current_path}");
        panes
            .lines()
            .all(|pane| pane.starts_with('1') || !pane.starts_with("0tmux") && !pane.ends_with(':'))
    });
    list(format)
}

/// The pane at a place like `app:0.1`.
fn pane_at<'a>(sandbox: &'a Sandbox, place: &str) -> Pane<'a> {
    let tmux = sandbox.tmux();
    tmux.pane_with_id(&tmux.run(&["display-message", "-p", "-t", place, "#D"]))
}

fn wait_for_command(pane: &Pane, command: &str) {
    wait_until(command, || pane.format("#{pane_current_command}") == command);
}

fn stored_state(sandbox: &Sandbox) -> Value {
    sandbox.read(sandbox.records_file()).parse().unwrap_or_default()
}

/// The number of panes in all the workspaces on record.
fn stored_panes(sandbox: &Sandbox) -> usize {
    sandbox.read(sandbox.records_file()).matches("\"holds\"").count()
}

/// A session `app` in which an agent has taken a turn, beside a shell.
fn agent_and_shell(sandbox: &Sandbox) -> (Pane<'_>, Pane<'_>) {
    let agent = sandbox.start("app");
    agent.ask("apple");
    let shell = split(sandbox, &agent, &sandbox.project("notes"), &[]);
    wait_until("the shell", || shell.format("#{pane_current_path}").ends_with("notes"));
    (agent, shell)
}

fn save_and_reboot(sandbox: &Sandbox) {
    sandbox.snapshot();
    sandbox.reboot();
}
