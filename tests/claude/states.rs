//! What `status` tells of a live session.

use jiff::{SignedDuration, Timestamp};
use okaeri_lab::{Sandbox, Value, programs, wait_for};

#[test]
fn a_title_stays_put_and_a_question_a_limit_and_an_unknown_status_are_shown() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    sandbox.log_in_until(Timestamp::now() + SignedDuration::from_hours(20 * 24));
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--permission-mode", "default"]);
    let row = || sandbox.status().row("app");
    pane.ask("apple");
    let title = sandbox.snapshot().row("app")["title"].clone();
    pane.ask("banana");
    assert!(title.is_string());
    assert_eq!(row()["title"], title);

    pane.type_line(r#"TOOL Bash {"command":"touch ../made-up-file"}"#);
    pane.wait_for_status("waiting");
    pane.wait_for_text("Do you want to proceed?");
    let question = row()["question"].to_string();
    assert!(question.contains("touch ../made-up-file") && !question.contains("TOOL"), "{question}");
    pane.press_until("Escape", || pane.agent().entry["status"] == "idle");

    let until = Timestamp::from_second(Timestamp::now().as_second() + 3600).unwrap();
    pane.type_line(&format!("LIMIT {}", until.as_second()));
    let limited = wait_for("the limit", || Some(row()).filter(|row| row["limited"] == true));
    assert_eq!(limited["limited_until"], until.to_string());

    let agent = pane.agent();
    let mut entry = agent.entry;
    entry["status"] = Value::from("dozing");
    sandbox.write(agent.registry_file, entry.to_string());
    sandbox.okaeri(&["check"]).says("dozing");
}
