//! One prompt and its answer.

use std::process::{self, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use okaeri_lab::answers;
use serde_json::{Value, json};

use crate::log::{self, now_ms};
use crate::session::Session;
use crate::show;
use crate::transcript::new_id;

pub fn take(session: &Session, prompt: &str) -> Result<()> {
    {
        let state = &mut *session.state();
        log::event("prompt", json!({"conversation": state.transcript.id, "text": prompt}));
        if !state.is_older_release() {
            state.registry.update(json!({"promptedAt": now_ms()}))?;
        }
        state.registry.set_status("busy", None)?;
        state.transcript.write_inherited()?;
        state.transcript.add_user(prompt.into())?;
        state.transcript.prompts.push(prompt.into());
    }
    while answers::is_slow(prompt) && !session.switches.is_set("release") {
        thread::sleep(Duration::from_millis(50));
    }
    if let Some(("Bash", input)) = answers::tool_call(prompt) {
        use_bash(session, &input)?;
    }

    let state = &mut *session.state();
    let answer = answers::listing(&state.transcript.prompts);
    state.transcript.add_assistant(json!({"type": "text", "text": answer}), "end_turn")?;
    state.transcript.add_metadata()?;
    state.rest()?;
    show(&format!("● {answer}"));
    Ok(())
}

fn use_bash(session: &Session, input: &Value) -> Result<()> {
    let id = format!("toolu_{}", new_id());
    let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": input});
    session.state().transcript.add_assistant(call, "tool_use")?;

    let mut command = Command::new("sh");
    command
        .args(["-c", input["command"].as_str().context("Bash needs a command")?])
        .env("CLAUDECODE", "1")
        .env("CLAUDE_CODE_ENTRYPOINT", "cli")
        .env("CLAUDE_CODE_CHILD_SESSION", "1")
        .env("CLAUDE_PID", process::id().to_string())
        .stdin(Stdio::null());
    let output = if input["run_in_background"] == true {
        run_in_background(session, command)?;
        "Command running in background".to_owned()
    } else {
        let output = command.output()?;
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    };
    show(&format!("  ⎿  {}", output.trim_end()));

    let transcript = &mut session.state().transcript;
    transcript.write_side_file(&format!("tool-results/{id}.txt"), &output)?;
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
    Ok(transcript.add_user(json!([result]))?)
}

fn run_in_background(session: &Session, mut command: Command) -> Result<()> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    session.state().background_commands += 1;
    let session = session.clone();
    thread::spawn(move || {
        let _ = child.wait();
        let mut state = session.state();
        state.background_commands -= 1;
        if state.registry.status() == Some("shell") {
            let _ = state.rest();
        }
    });
    Ok(())
}
