//! What a typed line does.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::Result;
use serde_json::json;

use crate::log::{self, now_ms};
use crate::session::{Session, State};
use crate::terminal::show;
use crate::transcript::{Transcript, new_id};
use crate::{config, turn};

pub fn obey(session: &Session, line: &str) -> Result<()> {
    if line.is_empty() {
        return Ok(());
    }
    let entry = json!({
        "display": line,
        "pastedContents": {},
        "timestamp": now_ms(),
        "project": env::current_dir().unwrap_or_default().to_string_lossy(),
        "sessionId": session.state().transcript.id,
    });
    log::append(&config::directory().join("history.jsonl"), &entry)?;

    let Some(command) = line.strip_prefix('/') else {
        return turn::take(session, line);
    };
    let (name, argument) = command.split_once(' ').unwrap_or((command, ""));
    if matches!(name, "exit" | "quit") {
        session.exit(0);
    }
    let state = &mut *session.state();
    let reply = match name {
        "clear" => clear(state, session.switches.is_set("stale-id"))?,
        "resume" => resume(state, argument)?,
        "rename" => rename(state, argument)?,
        "model" => set_model(state, argument)?,
        "mode" => {
            state.set_mode(argument);
            format!("Mode set to {argument}")
        }
        "remote-control" | "rc" => toggle_link(state)?,
        "lose-link" => {
            set_link(state, "")?;
            "The link is lost".into()
        }
        "cd" => change_directory(state, argument)?,
        "background" => send_to_background(state)?,
        _ => format!("Unknown command: /{name}"),
    };
    show(&format!("  ⎿  {reply}"));
    Ok(())
}

pub fn model_id(model: &str) -> String {
    match model {
        "opus" | "sonnet" | "haiku" => format!("claude-{model}-5-6"),
        _ => model.to_owned(),
    }
}

fn clear(state: &mut State, keeps_stale_id: bool) -> Result<String> {
    state.transcript.fork(&new_id());
    state.transcript.prompts.clear();
    state.transcript.add_command("clear", "")?;
    state.transcript.add_metadata()?;
    if !keeps_stale_id {
        announce_conversation(state)?;
    }
    Ok("(no content)".into())
}

fn resume(state: &mut State, id: &str) -> Result<String> {
    let Some(transcript) = Transcript::load(id).filter(Transcript::has_messages) else {
        return Ok(format!("Session {id} was not found."));
    };
    let mode = std::mem::replace(&mut state.transcript, transcript).mode;
    state.set_mode(&mode);
    announce_conversation(state)?;
    Ok("Resumed".into())
}

fn announce_conversation(state: &mut State) -> Result<()> {
    let id = &state.transcript.id;
    state
        .registry
        .update(json!({"sessionId": id, "sessionSince": now_ms(), "promptedAt": null}))?;
    Ok(state.rest()?)
}

fn rename(state: &mut State, name: &str) -> Result<String> {
    state.transcript.title = Some(name.into());
    state.transcript.add_command("rename", name)?;
    state.transcript.add_metadata()?;
    state.registry.update(json!({"name": name, "nameSource": "user", "nameSince": now_ms()}))?;
    Ok(format!("Session renamed to: {name}"))
}

fn set_model(state: &mut State, model: &str) -> Result<String> {
    let reply = format!("Set model to `{model}`");
    state.transcript.model = model_id(model);
    state.transcript.add_command("model", model)?;
    let output = format!("<local-command-stdout>{reply}</local-command-stdout>");
    state.transcript.add_user(output.into())?;
    Ok(reply)
}

fn toggle_link(state: &mut State) -> Result<String> {
    let (link, reply) = if state.registry.is_linked() {
        (String::new(), "Remote Control disconnected.")
    } else {
        (format!("session_{}", new_id().replace('-', "")), "Remote Control is active")
    };
    state.transcript.add_command("remote-control", "")?;
    let output = format!("<local-command-stdout>{reply}</local-command-stdout>");
    state.transcript.add_user(output.into())?;
    set_link(state, &link)?;
    Ok(reply.into())
}

/// An empty id ends the link.
fn set_link(state: &mut State, id: &str) -> Result<()> {
    if state.transcript.has_messages() {
        state.transcript.add_line(json!({"type": "bridge-session", "bridgeSessionId": id}))?;
    }
    Ok(state.registry.update(json!({"bridgeSessionId": (!id.is_empty()).then_some(id)}))?)
}

fn change_directory(state: &mut State, path: &str) -> Result<String> {
    if let Err(error) = env::set_current_dir(path) {
        return Ok(format!("{path}: {error}"));
    }
    let cwd = env::current_dir()?;
    state.transcript.follow_directory()?;
    state.registry.update(json!({"cwd": cwd.to_string_lossy()}))?;
    Ok(format!("Moved to {}", cwd.display()))
}

/// The worker gets a new id. This process keeps the old one, and points at the worker's job.
fn send_to_background(state: &mut State) -> Result<String> {
    let mut job = Transcript::new(&new_id());
    job.prompts = state.transcript.prompts.clone();
    job.add_command("background", "")?;
    Command::new(env::current_exe()?)
        .arg0("claude")
        .args(["--bg", "--resume", &job.id])
        .env_remove("TMUX")
        .env_remove("TMUX_PANE")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    state.registry.update(json!({"parkedJobId": job.id[..8]}))?;
    Ok("Moved to the background".into())
}
