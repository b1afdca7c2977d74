//! What Gemini shows in its pane. Its approval mode is nowhere else.

use crate::agents::screen_text;
use crate::model::Input;

/// The line that names the mode, and the input line. They follow the last rule.
fn input_area(screen: &str) -> Option<(&str, &str)> {
    let lines: Vec<_> = screen.lines().collect();
    let rule = lines.iter().rposition(|line| screen_text::is_rule(line))?;
    let mut below = lines[rule + 1..].iter().map(|line| line.trim());
    let indicator = below.next()?;
    // With true colour, the input line has rows of half blocks around it.
    let input = below.find(|line| !line.is_empty() && !line.starts_with(['▀', '▄']))?;
    Some((indicator, input))
}

/// The mode, by its name for `--approval-mode`.
pub fn mode(screen: &str) -> Option<&'static str> {
    let (indicator, _) = input_area(screen)?;
    match indicator.split_once(' ')? {
        ("YOLO", _) => Some("yolo"),
        ("auto-accept", _) => Some("auto_edit"),
        ("plan", _) => Some("plan"),
        // The key that leads on from the default mode may be any.
        (_, rest) if rest.starts_with("to accept edits") => Some("default"),
        _ => None,
    }
}

pub fn input(screen: &str) -> Input {
    let line = input_area(screen).and_then(|(_, input)| input.strip_prefix(['>', '*']));
    match line.map(str::trim) {
        _ if mode(screen).is_none() => Input::Unknown,
        Some(text) if text.starts_with("Type your message or @") => Input::EmptyPrompt,
        // The hint of vim mode, in which a key may be a command.
        Some(text) if text.starts_with("Press '") => Input::Unknown,
        Some(_) => Input::Draft,
        None => Input::Unknown,
    }
}
