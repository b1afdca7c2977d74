//! Migrates sessions from format 1, in which the status and the conversation were sets of flags.

use serde_json::{Map, Value, json};

/// Rewrites the `sessions` of a records file or of an archive's manifest in format 2. What is not
/// a valid session is left for the parser to refuse.
pub fn migrate(file: &mut Value) {
    let sessions = file.get_mut("sessions").and_then(Value::as_array_mut);
    for session in sessions.into_iter().flatten().filter_map(Value::as_object_mut) {
        migrate_status(session);
        migrate_conversation(session);
    }
}

pub(super) fn take(session: &mut Map<String, Value>, key: &str) -> Value {
    session.remove(key).unwrap_or_default()
}

fn migrate_status(session: &mut Map<String, Value>) {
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

fn migrate_conversation(session: &mut Map<String, Value>) {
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
