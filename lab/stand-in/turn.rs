//! One prompt and its answer.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use okaeri_lab::answers;
use serde_json::json;

use crate::log::{self, now_ms};
use crate::session::{Session, State};
use crate::terminal::show;
use crate::tools;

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
    if let Some(resets_at) = answers::limit(prompt) {
        return hit_limit(&mut session.state(), resets_at);
    }
    if let Some((name, input)) = answers::tool_call(prompt) {
        tools::call(session, name, &input)?;
    }

    let state = &mut *session.state();
    let answer = answers::listing(&state.transcript.prompts);
    state.transcript.add_assistant(json!({"type": "text", "text": answer}), "end_turn")?;
    state.transcript.add_metadata()?;
    state.rest()?;
    show(&format!("● {answer}"));
    Ok(())
}

fn hit_limit(state: &mut State, resets_at: i64) -> Result<()> {
    let text = "You've hit your 5-hour limit";
    state.transcript.add_message(json!({
        "type": "assistant",
        "message": {
            "role": "assistant",
            "model": "<synthetic>",
            "content": [{"type": "text", "text": text}],
        },
        "isApiErrorMessage": true,
        "error": "rate_limit",
        "quotaLimits": {"status": "rejected", "resetsAt": resets_at, "rateLimitType": "five_hour"},
    }))?;
    state.rest()?;
    show(&format!("  ⎿  {text}"));
    Ok(())
}
