//! What a release has stored must open whole in every later one. Never edit a fixture: add one.
//!
//! `record` has a release write a fixture such as `0.1.0/`.

mod state_directory;

use okaeri_lab::{Sandbox, Value};

/// Whether `now` has every value that `then` had, in the same place.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, value)| holds(now.get(key).unwrap_or(&Value::Null), value))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

/// A session of today with its values put back where format 1 had them.
fn in_format_1(session: &Value) -> Value {
    let mut old = session.clone();
    if old["run"].is_null() {
        old["run"] = old["last_run"].clone();
    }
    if old["state"] == "failed" {
        old["reason"] = old["problem"]["what"].clone();
    }
    old["cause"] = match (
        old["state"].as_str().unwrap(),
        old["cause"].as_str(),
        old["problem"]["kind"].as_str(),
    ) {
        ("parked" | "closed", ..) => "deliberate".into(),
        (_, Some("ended_together"), _) => "together".into(),
        (.., Some("directory")) => "no_directory".into(),
        (_, cause, kind) => cause.or(kind).into(),
    };
    let state = session["conversation"]["state"].as_str().unwrap();
    old["never_prompted"] = matches!(state, "none_yet" | "unprompted").into();
    if !matches!(state, "known" | "unprompted") {
        old["conversation"] = Value::Null;
    }
    if state == "ambiguous" {
        old["doubt"] = session["conversation"].clone();
    }
    old
}

#[test]
fn records_of_format_1_survive_being_written_again() {
    let fixture = include_str!("records-1.json");
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.records_file(), fixture);
    sandbox.start("newer");
    sandbox.snapshot();

    let before: Value = fixture.parse().unwrap();
    let mut stored = sandbox.stored();
    assert_eq!(stored.pop().unwrap()["name"], "newer");
    let stored: Vec<_> = stored.iter().map(in_format_1).collect();
    assert!(holds(&stored.into(), &before["sessions"]));
    let states: Vec<_> = sandbox
        .status()
        .rows()
        .iter()
        .map(|row| format!("{} {}", row["name"], row["state"]).replace('"', ""))
        .collect();
    assert_eq!(
        states,
        ["api running", "idle parked", "newer running", "old closed", "家計簿 running"]
    );
}
