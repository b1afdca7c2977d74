//! Migrates sessions from format 2, in which one status held both what was wanted and what was seen.

use serde_json::{Map, Value, json};

use super::format1::take;

/// Rewrites the `sessions` of a records file or of an archive's manifest in format 3. What is not
/// a valid session is left for the parser to refuse.
pub fn migrate(file: &mut Value) {
    let boot = file.get("boot").cloned().unwrap_or("".into());
    let sessions = file.get_mut("sessions").and_then(Value::as_array_mut);
    for session in sessions.into_iter().flatten().filter_map(Value::as_object_mut) {
        migrate_status(session, &boot);
    }
}

fn migrate_status(session: &mut Map<String, Value>, boot: &Value) {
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
