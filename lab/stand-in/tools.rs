//! The tools that a prompt can call.

use std::process::{self, Command, Stdio};
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::log::{self, now_ms};
use crate::session::Session;
use crate::terminal::{self, show};
use crate::transcript::new_id;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// Calls a tool, and writes the call and its result to the transcript.
pub fn call(session: &Session, name: &str, input: &Value) -> Result<()> {
    let id = format!("toolu_{}", new_id());
    let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
    session.state().transcript.add_assistant(call, "tool_use")?;

    let (output, details) = match name {
        "Bash" => bash(session, input)?,
        "AskUserQuestion" => {
            let question = input["questions"][0]["question"].as_str().unwrap_or_default();
            (ask(session, question, "input needed")?, json!({}))
        }
        "CronCreate" => {
            let task = json!({
                "id": new_id()[..8],
                "humanSchedule": input["cron"],
                "recurring": input["recurring"] != false,
                "durable": false,
                "nextFireAt": now_ms() + DAY_MS,
                "maxAgeMs": 30 * DAY_MS,
            });
            (format!("Scheduled {}", task["id"].as_str().unwrap_or_default()), task)
        }
        "CronDelete" => ("Cancelled".into(), json!({"id": input["id"]})),
        _ => (format!("No such tool available: {name}"), json!({})),
    };
    show(&format!("  ⎿  {}", output.trim_end()));

    let transcript = &mut session.state().transcript;
    transcript.write_side_file(&format!("tool-results/{id}.txt"), &output)?;
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
    let message = json!({"role": "user", "content": [result]});
    Ok(transcript
        .add_message(json!({"type": "user", "message": message, "toolUseResult": details}))?)
}

/// Shows a question in the place of the prompt box, and waits for a line.
fn ask(session: &Session, question: &str, waiting_for: &str) -> Result<String> {
    terminal::show_question(Some(question));
    session.state().registry.set_status("waiting", Some(waiting_for))?;
    let answer = session.next_line().unwrap_or_default();
    log::event("chose", json!({"option": answer}));
    session.state().registry.set_status("busy", None)?;
    terminal::show_question(None);
    Ok(answer)
}

fn bash(session: &Session, input: &Value) -> Result<(String, Value)> {
    let line = input["command"].as_str().context("Bash needs a command")?;
    let state = session.state();
    let needs_permission = state.transcript.mode == "default" && !state.tools_allowed;
    drop(state);
    if needs_permission {
        ask(session, &format!("{line}\n Do you want to proceed?"), "permission prompt")?;
    }

    let mut command = Command::new("sh");
    command
        .args(["-c", line])
        .env("CLAUDECODE", "1")
        .env("CLAUDE_CODE_ENTRYPOINT", "cli")
        .env("CLAUDE_CODE_CHILD_SESSION", "1")
        .env("CLAUDE_PID", process::id().to_string())
        .stdin(Stdio::null());
    if input["run_in_background"] == true {
        let task = run_in_background(session, command)?;
        return Ok(("Command running in background".into(), json!({"backgroundTaskId": task})));
    }
    let output = command.output()?;
    Ok((String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(), json!({})))
}

/// Returns the task's id.
fn run_in_background(session: &Session, mut command: Command) -> Result<String> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    session.state().background_commands += 1;
    let task = new_id()[..8].to_owned();
    let notice = json!({
        "type": "queue-operation",
        "operation": "enqueue",
        "content": format!(
            "<task-notification>\n<task-id>{task}</task-id>\n<status>completed</status>\n\
             </task-notification>"
        ),
    });
    let session = session.clone();
    thread::spawn(move || {
        let _ = child.wait();
        let mut state = session.state();
        let _ = state.transcript.add_line(notice);
        state.background_commands -= 1;
        if state.registry.status() == Some("shell") {
            let _ = state.rest();
        }
    });
    Ok(task)
}
