//! Holding on to the right conversation when the evidence is awkward.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, rebooted, recorded, round_trip};
use okaeri_lab::{Sandbox, wait_for};

#[test]
fn a_conversation_sent_to_the_background_is_followed() {
    let (sandbox, [first]) = recorded(["app"]);
    let _watcher = sandbox.watch();
    sandbox.pane("app").type_line("/background");
    let worker = wait_for("the worker", || {
        let mut agents = sandbox.agents().into_iter();
        agents.find(|agent| agent.entry["kind"] == "bg")
    });
    let id = worker.conversation();
    sandbox.wait_for_record("app", |record| record["conversation"]["id"] == id);
    sandbox.power_cycle();
    let row = sandbox.restore().success().row("app");
    assert_eq!(row["conversation"], id);
    assert_eq!(row["previous_conversations"][0], first);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_conversation_that_runs_in_the_background_is_neither_resumed_nor_replaced() {
    let (sandbox, [id]) = rebooted(["app"]);
    let _worker = sandbox.spawn(sandbox.command("claude").args(["--bg", "--resume", &id]));
    wait_for("the worker", || sandbox.events("ready").pop());
    let row = sandbox.restore().success().row("app");
    assert_eq!(row["outcome"], "running");
    assert_eq!(row["background"], true);
    assert_eq!(row["conversation"], id);
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn a_registry_that_misses_a_clear_is_believed_until_the_end_shows_where_that_led() {
    let (sandbox, [id]) = recorded(["app"]);
    sandbox.switch("stale-id", "");
    let pane = sandbox.pane("app");
    pane.type_line("/clear");
    pane.wait_for_text("(no content)");
    assert_eq!(pane.ask("cherry"), "turns=1 seen=[cherry]");
    assert_eq!(sandbox.snapshot().row("app")["conversation"], id);
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("app").ask("date"), "turns=2 seen=[cherry|date]");
}

#[test]
fn a_session_whose_transcript_is_lost_does_not_take_a_neighbours() {
    let sandbox = Sandbox::new();
    sandbox.configure("vault.enabled", false);
    let [a, b, c] = ["a", "b", "c"].map(|name| {
        let pane = sandbox.start_in(name, &sandbox.project("shared"), &[]);
        pane.ask(name);
        pane.conversation()
    });
    sandbox.snapshot();
    sandbox.reboot();
    fs::remove_file(sandbox.transcript(&a)).unwrap();
    let restored = sandbox.restore().exits(1);
    assert_eq!(restored.row("a")["outcome"], "fresh");
    assert_eq!(sandbox.pane("a").ask("z"), "turns=1 seen=[z]");
    assert_eq!(["b", "c"].map(|n| sandbox.pane(n).conversation()), [b, c]);
}

#[test]
fn an_agent_whose_registry_file_has_not_changed_for_years_is_alive() {
    let (sandbox, _) = recorded(["app"]);
    let mut agent = sandbox.pane("app").agent();
    for time in ["updatedAt", "statusUpdatedAt"] {
        agent.entry[time] = 1_600_000_000_000_u64.into();
    }
    sandbox.write(&agent.registry_file, agent.entry.to_string());
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "running");
    assert_eq!(sandbox.launches().len(), 1);
}
