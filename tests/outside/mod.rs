//! Agents on other terminals than tmux's, and in the background.

mod real_agents;
mod real_background;
mod terminals;

use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Pane, Sandbox, Value, wait_for};

/// Types a line into an ssh login in `~/git/app`, and returns the terminal at the other end.
fn over_ssh<'c>(sshd: &Sshd, laptop: &'c Sandbox, line: &str) -> Pane<'c> {
    sshd.admit(laptop, "box");
    let terminal = sshd.log_in(laptop, "box", "app");
    terminal.type_line(line);
    terminal
}

/// Waits until the watcher has the session `app` on record, with a turn and with its variables traced.
#[track_caller]
fn kept(sandbox: &Sandbox) -> Value {
    sandbox.wait_for_record("app", |record| {
        record["state"] == "running"
            && record["conversation"]["state"] == "known"
            && record["mid_turn"] == false
            && record["launch"]["examined"] == true
    });
    wait_for("it to be idle", || {
        Some(sandbox.status().row("app")).filter(|row| row["activity"] == "idle")
    })
}
