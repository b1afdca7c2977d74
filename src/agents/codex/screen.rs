//! What Codex shows in its pane and in the pane's title.

use super::permissions::{Approval, Permissions, Sandbox};
use crate::agents::screen_text;
use crate::model::{Activity, Input};

/// Splits a title into what the thread is doing, and `name | project` or only the project.
pub fn title(title: &str) -> (Activity, &str) {
    let is_spinner = |c: char| ('\u{2800}'..='\u{28ff}').contains(&c);
    // The sign in the brackets blinks.
    match title.split_once("] Action Required") {
        Some((sign, rest)) if sign.starts_with('[') && sign.len() <= 4 => {
            (Activity::Asking, rest.trim_start_matches([' ', '|']))
        }
        _ if title.starts_with(is_spinner) => {
            (Activity::Busy, title.trim_start_matches(is_spinner).trim())
        }
        _ => (Activity::Idle, title.trim()),
    }
}

/// What `/permissions` last chose. Only for a thread that has had no prompt, since a model could
/// write the same words.
pub fn chosen_permissions(screen: &str) -> Option<Permissions> {
    let notices = screen.lines().rev();
    let mut choices =
        notices.filter_map(|line| line.strip_prefix("• Permission selection requested: "));
    let (sandbox, approval) = match choices.next()?.trim_end() {
        "Read Only" => (Sandbox::ReadOnly, Approval::User),
        "Ask for approval" => (Sandbox::WorkspaceWrite, Approval::User),
        "Approve for me" => (Sandbox::WorkspaceWrite, Approval::Reviewer),
        // Full access is not granted on the strength of a screen.
        _ => return None,
    };
    Some(Permissions { sandbox, approval, profile: None })
}

pub fn input(screen: &str) -> Input {
    let Some(area) = screen_text::ruled_input(screen) else { return Input::Unknown };
    let has_hint = area.footer.last().is_some_and(|line| line.contains("? for shortcuts"));
    match area.lines[..] {
        // The hint is shown only while the line is empty and takes keys.
        [only] if only.starts_with("› ") && has_hint => Input::EmptyPrompt,
        ["› Ask Codex to do anything"] => Input::Unknown,
        [first, ..] if first.starts_with("› ") => Input::Draft,
        _ => Input::Unknown,
    }
}

/// The request for approval, which follows the last entry of the conversation.
pub fn question(screen: &str) -> Option<String> {
    let lines: Vec<_> = screen.lines().collect();
    let choices =
        lines.iter().rposition(|line| line.trim_start_matches(['›', ' ']).starts_with("1. "))?;
    let is_entry = |line: &&str| line.starts_with(['•', '›']) || line.starts_with("  ▸");
    let start = lines[..choices].iter().rposition(is_entry).map_or(0, |entry| entry + 1);
    screen_text::question_above_choices(&lines[start..=choices])
}
