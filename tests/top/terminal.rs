//! Colour, sleep, and giving the terminal back.

use std::fs;

use okaeri_lab::scenes::recorded;
use okaeri_lab::{Sandbox, Signal, programs, wait_until};

use crate::top::screen::Top;

/// Runs the dashboard, and returns it with its pid.
fn top_with_pid(sandbox: &Sandbox) -> (Top<'_>, u32) {
    let top = Top::run(sandbox, "sh -c 'echo $$ >pid; exec okaeri top'", 80, 24);
    top.wait_for_selection("app");
    (top, sandbox.read("pid").trim().parse().unwrap())
}

#[test]
fn no_color_is_honoured() {
    let (sandbox, _) = recorded(["api", "blog"]);
    for (line, is_coloured) in [("okaeri top", true), ("NO_COLOR=1 okaeri top", false)] {
        let top = Top::run(&sandbox, line, 80, 24);
        top.pane.wait_for_text("q quit");
        let screen = top.pane.tmux.run(&["capture-pane", "-e", "-p", "-t", &top.pane.id]);
        assert_eq!(screen.contains("[32m") || screen.contains("[38;"), is_coloured, "{screen:?}");
    }
}

#[test]
fn the_terminal_is_given_back_after_a_signal_and_after_an_error() {
    let (sandbox, _) = recorded(["app"]);
    let (top, pid) = top_with_pid(&sandbox);
    sandbox.signal(pid, Signal::TERM);
    top.wait_for_exit(0);

    let (top, _) = top_with_pid(&sandbox);
    sandbox.write(sandbox.records_file(), r#"{"version": 999, "format": 999, "sessions": []}"#);
    top.wait_for_exit(2);
    top.pane.wait_for_text("error: ");

    sandbox.okaeri(&["top"]).exits(2).warns("needs a terminal");
}

#[test]
fn it_sleeps_while_nothing_changes() {
    let (sandbox, _) = recorded(["app"]);
    let (_top, pid) = top_with_pid(&sandbox);
    let wakeups = || -> Vec<String> {
        let count = |thread: std::path::PathBuf| {
            let status = fs::read_to_string(thread.join("status")).unwrap_or_default();
            status.lines().filter(|line| line.contains("ctxt_switches")).collect()
        };
        programs::entries(format!("/proc/{pid}/task").as_ref()).map(count).collect()
    };
    // Anything that polled often enough to show a change within a second would never get there.
    let (mut last, mut quiet_looks) = (wakeups(), 0);
    wait_until("forty looks with no wakeup", || {
        let now = wakeups();
        assert!(!now.is_empty());
        quiet_looks = if now == last { quiet_looks + 1 } else { 0 };
        last = now;
        quiet_looks == 40
    });
}

#[test]
fn a_key_that_is_not_known_does_not_freeze_the_list() {
    let (sandbox, _) = recorded(["app"]);
    let top = Top::open(&sandbox);
    sandbox.tmux_named("terminal").run(&["send-keys", "-t", &top.pane.id, "-l", "\x1b[99~"]);
    sandbox.okaeri(&["park", "app"]).success();
    top.pane.wait_for_text("Parked 1");
}
