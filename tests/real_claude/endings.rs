//! A session is closed only if its own process was told to quit, and only real sessions return.

use std::time::{Duration, Instant};

use okaeri_lab::scenes::type_into_shell;
use okaeri_lab::{Sandbox, Signal, is_alive, programs, wait_until};

const SCHEDULE: &str = r#"TOOL CronCreate {"cron":"7 3 1 1 *","prompt":"x"}"#;
const MANUAL: &[&str] = &["--permission-mode", "default", "--allowedTools", "Bash"];

on_both_releases![an_exit_that_did_not_end_the_process_does_not_close_its_session];

fn an_exit_that_did_not_end_the_process_does_not_close_its_session(sandbox: &Sandbox) {
    let [cancelled, asked, twice] = ["cancelled", "asked", "twice"]
        .map(|name| sandbox.start_in(name, &sandbox.project(name), MANUAL));
    for pane in [&cancelled, &asked] {
        pane.ask(SCHEDULE);
    }
    twice.ask("apple");
    sandbox.snapshot();
    asked.type_line("/exit");
    asked.wait_for_text("when you exit");
    let conversation = twice.conversation();
    let second =
        sandbox.start_in("second", &sandbox.project("twice"), &["--resume", &conversation]);
    // No person opens a conversation and quits it within a second.
    let opened = Instant::now();
    wait_until("a moment to pass", || opened.elapsed() > Duration::from_millis(1500));
    second.quit();
    cancelled.cancel_exit();
    sandbox.reboot();

    let restored = sandbox.restore().success();
    for name in ["cancelled", "asked", "twice"] {
        assert_eq!(restored.row(name)["outcome"], "resumed", "{name}");
    }
    sandbox.pane("twice").quit();
    sandbox.reboot();
    assert_eq!(sandbox.status().row("twice")["state"], "closed");
}

#[test]
fn an_agent_that_a_tool_started_does_not_come_back() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    let pane = sandbox.start_in("app", &sandbox.project("app"), MANUAL);
    let command = "sleep 600 | script -qc claude /dev/null";
    pane.ask(&format!(r#"TOOL Bash {{"command":"{command}","run_in_background":true}}"#));
    wait_until("the child to be ready", || {
        sandbox.agents().iter().filter(|agent| agent.entry["status"].is_string()).count() == 2
    });
    let parent = pane.conversation();
    // Nothing is on record, so only their registry files tell of the two.
    sandbox.power_cycle();

    let rows = sandbox.restore().rows();
    assert_eq!(rows.len(), 1, "{rows:?}");
    assert_eq!(sandbox.pane("app").conversation(), parent);
}

#[test]
fn a_turn_after_a_second_pane_has_come_and_gone_survives_a_power_cut() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    let pane = sandbox.start_in("app", &sandbox.project("app"), MANUAL);
    pane.ask("apple");
    sandbox.snapshot();
    let id = pane.conversation();
    let second = sandbox.start_in("second", &sandbox.project("app"), &["--resume", &id]);
    second.ask("aside");
    second.quit();
    pane.ask("banana");
    wait_until("its line", || sandbox.read(sandbox.transcript(&id)).contains("apple|banana"));
    sandbox.power_cycle();
    sandbox.restore().success();
    assert_eq!(sandbox.pane("app").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
}

#[test]
fn ctrl_c_and_ctrl_d_close_with_no_notice_and_a_term_is_held_on_any_kernel() {
    for kernel in [&[][..], &[("OKAERI_OLD_KERNEL", "1")]] {
        let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
        let _watcher = sandbox.watch_with(kernel);
        let [c, d, term] = ["c", "d", "term"].map(|name| type_into_shell(&sandbox, name, "claude"));
        for (name, pane) in [("c", &c), ("d", &d), ("term", &term)] {
            pane.ask("apple");
            sandbox.wait_for_record(name, |record| record["run"]["used"] == true);
        }
        term.kill_agent(Signal::TERM);
        for (name, pane, key) in [("c", &c, "C-c"), ("d", &d, "C-d")] {
            let pid = pane.agent().pid;
            wait_until("it to quit", || {
                pane.press(key);
                let asked = Instant::now();
                let is_asked = || pane.screen().contains("again to exit");
                wait_until("its question", || is_asked() || asked.elapsed().as_secs() > 0);
                pane.press(key);
                wait_until("its end", || !is_alive(pid) || asked.elapsed().as_secs() > 5);
                !is_alive(pid)
            });
            sandbox.wait_for_record(name, |record| record["state"] == "closed");
        }
        sandbox.apply_remedy("term", "held");
        assert_eq!(term.ask("banana"), "turns=2 seen=[apple|banana]");
    }
}
