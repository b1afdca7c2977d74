//! Registry files that are torn, missing or in a form that okaeri does not know.

use std::fs;

use okaeri_lab::scenes::recorded;
use okaeri_lab::{Sandbox, json};

#[test]
fn a_torn_registry_file_is_still_read() {
    let sandbox = Sandbox::new();
    let agent = sandbox.start("app").agent();
    sandbox
        .write(&agent.registry_file, format!(r#"{}02,"waitingFor":"dialog open"}}"#, agent.entry));
    assert_eq!(sandbox.snapshot().row("app")["conversation"], agent.conversation());
}

#[test]
fn an_unreadable_or_missing_registry_file_costs_a_live_session_nothing() {
    let (sandbox, [conversation]) = recorded(["app"]);
    let file = sandbox.pane("app").agent().registry_file;
    let assert_kept = || {
        let row = sandbox.snapshot().row("app");
        assert_eq!(row["state"], "running");
        assert_eq!(row["conversation"], conversation);
    };
    for content in ["", "{\"pid\":", "\0\0\0\0", "[1, 2]", r#"{"format": 2, "session": {}}"#] {
        sandbox.write(&file, content);
        assert_kept();
    }
    fs::remove_file(file).unwrap();
    assert_kept();
}

#[test]
fn fields_and_statuses_it_has_never_heard_of_do_no_harm() {
    let sandbox = Sandbox::new();
    let mut agent = sandbox.start("app").agent();
    agent.entry["status"] = "daydreaming".into();
    agent.entry["novel"] = json!({"nested": [1]});
    sandbox.write(&agent.registry_file, agent.entry.to_string());
    sandbox.write(".claude/sessions/notes.json", "not a session");
    assert_eq!(sandbox.snapshot().row("app")["conversation"], agent.conversation());
}
