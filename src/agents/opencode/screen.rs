//! What OpenCode shows in its pane: a box for the input, whose last line names the agent.

use itertools::Itertools;

use crate::agents::screen_text;
use crate::model::Input;

/// The input box, without the sidebar that may be beside it.
struct InputBox {
    /// The input, with a blank line above and below it.
    lines: Vec<String>,
    /// Such as `Build auto · model provider`.
    footer: String,
    /// The columns to the left of it.
    margin: usize,
}

fn input_box(screen: &str) -> Option<InputBox> {
    let lines: Vec<_> = screen.lines().collect();
    let bottom = lines.iter().rposition(|line| line.trim_start().starts_with("╹▀"))?;
    let left = lines[bottom].chars().take_while(|c| *c == ' ').count();
    let width = lines[bottom].chars().skip(left + 1).take_while(|c| *c == '▀').count();
    let mut inside = lines[..bottom].iter().rev().map_while(|line| {
        let mut columns = line.chars().skip(left);
        (columns.next()? == '┃').then(|| columns.take(width).collect::<String>().trim().to_owned())
    });
    Some(InputBox { footer: inside.next()?, lines: inside.collect(), margin: left })
}

/// The agent as the footer writes it, and whether permissions are approved unasked.
pub fn agent(screen: &str) -> Option<(String, bool)> {
    let footer = input_box(screen)?.footer;
    let (agent, _model) = footer.split_once(" · ")?;
    // Kilo pads the name.
    let agent = agent.trim_end();
    let approving = agent.strip_suffix(" auto").map(str::trim_end);
    Some((approving.unwrap_or(agent).into(), approving.is_some()))
}

/// Whether it is certain that a session is shown, and not the home screen, whose box is in the
/// middle and has a hint while it is empty.
pub fn shows_a_session(screen: &str) -> bool {
    input_box(screen)
        .is_some_and(|input| input.margin <= 2 && input.lines.iter().all(String::is_empty))
}

/// Whether it is certain that the home screen is shown.
pub fn is_home(screen: &str) -> bool {
    let has_hint =
        |input: &InputBox| input.lines.iter().any(|line| line.starts_with("Ask anything…"));
    input_box(screen).is_some_and(|input| input.margin > 2 || has_hint(&input))
}

pub fn input(screen: &str) -> Input {
    // A menu is drawn over the conversation, with `esc` in its corner, and leaves the box as it is.
    let has_menu = screen.lines().any(|line| line.split("  ").any(|part| part.trim() == "esc"));
    let Some(input) = input_box(screen).filter(|input| input.footer.contains(" · ")) else {
        return Input::Unknown;
    };
    let typed: Vec<_> = input.lines.iter().filter(|line| !line.is_empty()).collect();
    match typed[..] {
        _ if has_menu => Input::Unknown,
        [] if input.lines.len() == 3 => Input::EmptyPrompt,
        [only] if only.starts_with("Ask anything… \"") => Input::EmptyPrompt,
        _ => Input::Draft,
    }
}

/// The request for a permission, which takes the place of the input box.
pub fn question(screen: &str) -> Option<String> {
    if input_box(screen).is_some() {
        return None;
    }
    let lines: Vec<_> = screen.lines().map(screen_text::without_frame).collect();
    let start = lines.iter().rposition(|line| line.starts_with("△ Permission required"))?;
    // The sidebar is further right than three spaces.
    let texts = screen.lines().skip(start).map(|line| {
        let text = line.trim_start().trim_start_matches('┃');
        if text.starts_with("        ") {
            ""
        } else {
            text.trim().split("   ").next().unwrap_or_default()
        }
    });
    let above = texts.take_while(|text| !text.starts_with("Allow once"));
    Some(above.filter(|text| !text.is_empty()).join("\n"))
}
