//! Migrates sessions from the earlier formats.

use serde_json::{Map, Value, json};

/// Brings the `sessions` of a records file or of an archive's manifest from that format to today's.
/// What is not a valid session is left for the parser to refuse.
pub fn migrate(file: &mut Value, format: u32) {
    let boot = file.get("boot").cloned().unwrap_or("".into());
    let sessions = file.get_mut("sessions").and_then(Value::as_array_mut);
    for session in sessions.into_iter().flatten().filter_map(Value::as_object_mut) {
        if format < 2 {
            status_from_format_1(session);
            conversation_from_format_1(session);
        }
        if format < 3 {
            status_from_format_2(session, &boot);
        }
    }
}

fn take(session: &mut Map<String, Value>, key: &str) -> Value {
    session.remove(key).unwrap_or_default()
}

/// In format 1 the status was a set of flags.
fn status_from_format_1(session: &mut Map<String, Value>) {
    let [state, cause, reason, run] =
        ["state", "cause", "reason", "run"].map(|key| take(session, key));
    let (cause, reason) = (cause.as_str().unwrap_or_default(), reason.as_str().unwrap_or_default());
    let status = match state.as_str() {
        Some("running" | "blocked") if !run.is_null() => {
            json!({"state": state, "run": run, "reason": reason})
        }
        // An export has no processes.
        Some("running" | "blocked" | "waiting") => {
            let cause = match cause {
                "crashed" | "imported" => cause,
                "together" => "ended_together",
                "quiet" => "ended_quietly",
                "leftover" => "unrecorded",
                _ => "interrupted",
            };
            json!({"state": "waiting", "cause": cause, "reason": reason, "last_run": run})
        }
        Some("failed") => {
            let kind = match cause {
                "crash_loop" => cause,
                "no_directory" => "directory",
                "no_tmux" => "tmux",
                _ => "launch",
            };
            json!({"state": state, "problem": {"kind": kind, "what": reason, "fix": ""}, "last_run": run})
        }
        _ => json!({"state": state, "reason": reason, "last_run": run}),
    };
    session.extend(status.as_object().cloned().unwrap_or_default());
    // One count served for both.
    let tmux_failures =
        if cause == "no_tmux" { session.insert("crashes".into(), 0.into()) } else { None };
    session.insert("tmux_failures".into(), tmux_failures.unwrap_or(0.into()));
}

/// In format 1 the conversation was a set of flags.
fn conversation_from_format_1(session: &mut Map<String, Value>) {
    let [conversation, doubt, never_prompted] =
        ["conversation", "doubt", "never_prompted"].map(|key| take(session, key));
    let (state, mut fields) = match (conversation, doubt, never_prompted == true) {
        (Value::Object(fields), _, true) => ("unprompted", fields),
        (Value::Object(fields), _, false) => ("known", fields),
        (_, Value::Object(fields), _) => ("ambiguous", fields),
        (_, _, true) => ("none_yet", Map::new()),
        (_, _, false) => ("unseen", Map::new()),
    };
    fields.insert("state".into(), state.into());
    session.insert("conversation".into(), fields.into());
}

/// In format 2 one status held both what was wanted and what was seen.
fn status_from_format_2(session: &mut Map<String, Value>, boot: &Value) {
    let [state, cause, reason, problem, live_run, mut last_run] =
        ["state", "cause", "reason", "problem", "run", "last_run"].map(|key| take(session, key));
    let cause = cause.as_str().unwrap_or_default();
    // Format 2 has the time since boot only for an end that was seen.
    let uptime_ms = last_run["ended"].as_u64().unwrap_or(u64::from(u32::MAX) << 10);
    let since = session.get("since").cloned().unwrap_or_default();
    let at = |boot: &Value| json!({"now": since, "boot": boot, "uptime_ms": uptime_ms});
    if last_run.is_object() {
        let evidence = match cause {
            "crashed" => json!({"trace": "untidy", "pane": "gone"}),
            "ended_together" => json!({"pane": "server_gone"}),
            _ => json!({"pane": "gone"}),
        };
        let found = at(&last_run["process"]["boot"]);
        last_run["ending"] = json!({"found": found, "status": null, "evidence": evidence});
    }
    let mut new = match (state.as_str(), cause) {
        (Some("running"), _) => json!({"want": "up", "run": live_run}),
        (Some("blocked"), _) if live_run.is_object() => {
            let mut new = json!({"want": "up", "run": live_run});
            new["run"]["blocked"] = reason;
            new
        }
        (Some("waiting"), "imported" | "unrecorded") => json!({"want": "up", "arrival": cause}),
        // It was due at the watcher's next start.
        (Some("waiting"), "interrupted") => {
            json!({"want": "up", "why": reason, "request": {"when": "now", "asked": at(boot), "by": null}})
        }
        (Some("waiting"), _) => json!({"want": "up"}),
        (Some("failed"), _) => {
            json!({"want": "up", "failure": {"problem": problem, "at": at(boot)}})
        }
        _ => json!({"want": state, "why": reason}),
    };
    if last_run.is_object() {
        new["run"] = last_run;
    }
    session.extend(new.as_object().cloned().unwrap_or_default());
}
