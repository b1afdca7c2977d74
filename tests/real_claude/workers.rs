//! ← hands the conversation to a background worker, under a new id.

use okaeri_lab::{Sandbox, Signal, is_alive, programs};

#[test]
fn a_conversation_in_a_worker_comes_back_with_its_turns_and_its_mode() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--disallowedTools", "Bash"]);
    pane.ask("apple");
    pane.switch_to_mode("plan");
    pane.open_agents_view();
    sandbox.snapshot();
    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    let pane = sandbox.pane("app");
    assert_eq!(pane.mode(), "plan");

    // No scan sees this move, or the turn after it.
    pane.move_to_worker();
    assert_eq!(pane.ask("banana"), "turns=2 seen=[apple|banana]");
    sandbox.reboot();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(sandbox.pane("app").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
    assert!(!sandbox.api().turns().pop().unwrap().tools.contains(&"Bash".into()));
}

#[test]
fn a_workers_turn_is_waited_for_and_the_worker_ends_with_its_session() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    let pane = sandbox.start("app");
    pane.ask("apple");
    sandbox.snapshot();
    let worker = pane.move_to_worker();
    pane.begin_slow_turn();
    assert_eq!(sandbox.status().row("app")["activity"], "busy");
    let restart = sandbox.spawn(sandbox.command("okaeri").args(["restart", "app", "--when-idle"]));
    restart.wait_for_text("aiting");
    assert!(is_alive(worker.pid));
    sandbox.release_turns();
    restart.wait().success();
    assert!(!is_alive(worker.pid));
    let pane = sandbox.pane("app");
    assert_eq!(pane.ask("banana"), "turns=3 seen=[apple|SLOW|banana]");

    // The worker outlives a crash of the pane's process, and would make a resume fail.
    let worker = pane.move_to_worker();
    pane.ask("cherry");
    sandbox.snapshot();
    pane.kill_agent(Signal::KILL);
    let row = sandbox.restore().success().row("app");
    assert_eq!(row["outcome"], "resumed");
    assert!(!is_alive(worker.pid));
    assert_eq!(sandbox.pane_of(&row).ask("date"), "turns=5 seen=[apple|SLOW|banana|cherry|date]");
}
