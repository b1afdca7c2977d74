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

/// Whether a session of today has all that it had in an earlier format. Its `cause` is the one
/// thing that it has not: that was a guess, and the tests of restores show what became of it.
fn is_whole(now: &Value, then: &Value) -> bool {
    let (mut old, mut then) = (now.clone(), then.clone());
    then["cause"].take();
    for key in ["run", "last_run"] {
        old[key] = Value::Null;
        if then[key].is_object() {
            old[key] = now["run"].clone();
            if then[key]["ended"].is_number() {
                old[key]["ended"] = now["run"]["ending"]["found"]["uptime_ms"].clone();
            }
        }
    }
    old["problem"] = now["failure"]["problem"].clone();
    let reasons = [&now["run"]["blocked"], &now["failure"]["problem"]["what"], &now["why"]];
    old["reason"] = reasons.into_iter().find(|text| text.is_string()).cloned().into();

    // The reason for a wait is derived from how the process ended.
    if then["state"] == "waiting" {
        old["reason"] = then["reason"].clone();
    }

    // Format 1 had these three in place of a conversation's `state`.
    if then["never_prompted"].is_boolean() {
        let state = now["conversation"]["state"].as_str().unwrap();
        old["never_prompted"] = matches!(state, "none_yet" | "unprompted").into();
        if !matches!(state, "known" | "unprompted") {
            old["conversation"] = Value::Null;
        }
        if state == "ambiguous" {
            old["doubt"] = now["conversation"].clone();
        }
    }
    holds(&old, &then)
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
    for (now, then) in stored.iter().zip(before["sessions"].as_array().unwrap()) {
        assert!(is_whole(now, then), "{then:#}\nhas become\n{now:#}");
    }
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
