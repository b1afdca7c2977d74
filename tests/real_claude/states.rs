//! What `status` tells of a live session.

use jiff::{SignedDuration, Timestamp};
use okaeri_lab::{Pane, Sandbox, Value, programs, wait_for, wait_until};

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

#[test]
fn a_dialog_that_holds_up_a_turn_is_a_question_and_a_menu_is_not() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--permission-mode", "auto"]);
    let row = || sandbox.snapshot().row("app");
    let assert_menu_is_no_question = |pane: &Pane| {
        pane.type_line("/model");
        pane.wait_for_status("waiting");
        wait_until("the menu", || row()["activity"] == "dialog");
        assert_eq!(row()["mid_turn"], false);
        pane.press_until("Escape", || pane.agent().entry["status"] == "idle");
    };
    // Auto mode's check of a tool call is made by the API, and the mock makes none.
    let open_dialog = |pane: &Pane| {
        pane.type_line(r#"TOOL Bash {"command":"touch ../made-up-file"}"#);
        pane.wait_for_text("Auto mode can't check actions");
        wait_until("the question", || row()["activity"] == "asking");
        assert_eq!(pane.agent().entry["waitingFor"], "dialog open");
    };
    pane.ask("apple");
    assert_menu_is_no_question(&pane);

    open_dialog(&pane);
    let question = sandbox.status().row("app")["question"].to_string();
    assert!(question.starts_with("\"Auto mode can't check actions"), "{question}");
    sandbox.okaeri(&["check"]).prints("mid-turn, waiting for your answer");

    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["cut_off_mid_turn"], true);
    let pane = sandbox.pane("app");
    assert_menu_is_no_question(&pane);

    open_dialog(&pane);
    pane.press_until("Escape", || pane.agent().entry["status"] == "idle");
    assert_menu_is_no_question(&pane);
}
