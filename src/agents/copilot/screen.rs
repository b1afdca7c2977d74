//! What Copilot shows in its pane.

use super::mode::{Approval, Mode};
use crate::agents::screen_text;
use crate::model::Input;

/// Reads the mode. `allows_some` is whether the process was launched to let anything through, and
/// `before` is the mode that this same process was last seen in.
///
/// When `/allow-all off` takes back a flag or the variable, Copilot writes nothing down and the
/// footer does not change. Only a notice tells, until it scrolls away.
pub fn mode(screen: &str, allows_some: bool, before: Option<Mode>) -> Option<Mode> {
    let is_notice = |line: &&str| line.starts_with(" ● Permission policy:");
    let was_turned_off =
        screen.lines().rfind(is_notice).is_some_and(|line| line.contains(": Manual"));
    let Some(mut mode) = footer(screen) else {
        // During a turn, the footer shows the turn.
        return before
            .filter(|_| was_turned_off)
            .map(|mode| Mode { approval: Approval::Manual, ..mode });
    };
    let was_otherwise = before.is_some_and(|mode| mode.approval != Approval::AllowSome);
    if mode.approval == Approval::Manual && allows_some && !was_turned_off && !was_otherwise {
        mode.approval = Approval::AllowSome;
    }
    Some(mode)
}

fn footer(screen: &str) -> Option<Mode> {
    let area = screen_text::ruled_input(screen)?;
    let mut parts = area.footer.first()?.split(" · ").map(str::trim);
    let execution = parts.find_map(|part| part.parse().ok())?;
    let approval = match parts.next()?.split(' ').next()? {
        "Manual" => Approval::Manual,
        "Assisted" => Approval::Assisted,
        "Allow" => Approval::AllowAll,
        _ => return None,
    };
    Some(Mode { execution, approval })
}

pub fn input(screen: &str) -> Input {
    let Some(area) = screen_text::ruled_input(screen) else { return Input::Unknown };
    match area.lines[..] {
        ["❯"] if footer(screen).is_some() => Input::EmptyPrompt,
        [first, ..] if first.starts_with("❯ ") => Input::Draft,
        ["❯", _, ..] => Input::Draft,
        _ => Input::Unknown,
    }
}
