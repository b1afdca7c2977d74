//! The permission mode. Shift-tab changes only the footer, so that is where it is read. The files
//! may be older, or written by another process, so what they say can only narrow it.

use std::path::Path;

use jiff::Timestamp;

use super::transcript;
use crate::agents::description::Description;
use crate::model::Session;

/// The mode that allows less. One that the description does not know loses.
pub fn narrower(description: &Description, modes: [Option<&str>; 2]) -> Option<String> {
    description.modes.iter().find(|known| modes.contains(&Some(known.as_str()))).cloned()
}

/// The mode on record, narrowed by a prompt that has been sent since the footer was last read.
pub fn after_prompts(
    description: &Description,
    session: Option<&Session>,
    transcript: &Path,
    started: Timestamp,
) -> Option<String> {
    let is_outside = session.and_then(Session::outside).is_some();
    // A process that has just been launched has yet to show that it is in the mode on record.
    let session = session.filter(|session| session.run.is_some());
    let on_record = session.and_then(|session| session.mode.as_deref());
    let since = match session.and_then(|session| session.run.as_ref()) {
        Some(run) if on_record.is_some() => started.max(run.screen_read),
        _ => started,
    };
    let prompted = transcript::prompt_since(transcript, since)?.permission_mode?;
    // Outside tmux, what is on record has come from an earlier prompt.
    narrower(description, [on_record.filter(|_| !is_outside), Some(&prompted)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents;
    use crate::model::{Run, samples};

    #[test]
    fn only_a_prompt_after_the_last_reading_narrows_the_mode_even_within_a_second() {
        let at = |fraction: &str| format!("2026-01-01T00:00:00.{fraction}Z");
        let transcript = tempfile::NamedTempFile::new().unwrap();
        let prompt =
            serde_json::json!({"type": "user", "timestamp": at("5"), "permissionMode": "plan"});
        std::fs::write(&transcript, format!("{prompt}\n")).unwrap();
        let description = agents::named("claude").unwrap().description();
        for (read, expected) in [("2", Some("plan")), ("8", None)] {
            let mut session = samples::session("app");
            let run = Run { screen_read: at(read).parse().unwrap(), ..Run::default() };
            session.run = Some(run);
            session.mode = Some("acceptEdits".into());
            let started = Timestamp::UNIX_EPOCH;
            let mode = after_prompts(description, Some(&session), transcript.path(), started);
            assert_eq!(mode.as_deref(), expected, "read at {read}");
        }
    }
}
