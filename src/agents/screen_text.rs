//! Reading the input area and the dialogs that agents draw at the bottom of a pane.

/// Whether a line is a horizontal rule from the left edge. What a model says is always indented.
pub fn is_rule(line: &str) -> bool {
    line.starts_with("───") && line.trim_end().chars().all(|c| c == '─')
}

/// An input area between two rules, at the bottom of the screen.
pub struct RuledInput<'a> {
    pub lines: Vec<&'a str>,
    /// The lines below it that are not blank.
    pub footer: Vec<&'a str>,
}

/// Finds the input area, unless a menu or a dialog has taken its place or opened below it.
pub fn ruled_input(screen: &str) -> Option<RuledInput<'_>> {
    const MOST_FOOTER_LINES: usize = 3;
    let lines: Vec<_> = screen.lines().map(str::trim_end).collect();
    let bottom = lines.iter().rposition(|line| is_rule(line))?;
    let top = lines[..bottom].iter().rposition(|line| is_rule(line))?;
    let footer: Vec<_> =
        lines[bottom + 1..].iter().copied().filter(|line| !line.is_empty()).collect();
    let input = RuledInput { lines: lines[top + 1..bottom].to_vec(), footer };
    (input.footer.len() <= MOST_FOOTER_LINES).then_some(input)
}

/// The question in a rounded box with numbered choices, if that is the last thing on the screen.
pub fn boxed_question(screen: &str) -> Option<String> {
    let lines: Vec<_> = screen.trim_end().lines().collect();
    if !lines.last()?.starts_with('╰') {
        return None;
    }
    // The top of a tall box may be off the screen.
    let top = lines.iter().rposition(|line| line.starts_with('╭')).unwrap_or(0);
    question_above_choices(&lines[top..])
}

/// The text of a dialog's lines, down to its first numbered choice. Nothing if it has none.
pub fn question_above_choices(lines: &[&str]) -> Option<String> {
    let texts: Vec<_> = lines.iter().map(|line| without_frame(line)).collect();
    let is_first_choice =
        |text: &&str| text.trim_start_matches(['›', '❯', '●', ' ']).starts_with("1. ");
    let choices = texts.iter().rposition(is_first_choice)?;
    let above: Vec<_> = texts[..choices].iter().copied().filter(|text| !text.is_empty()).collect();
    (!above.is_empty()).then(|| above.join("\n"))
}

/// A line without the spaces and box-drawing characters at its ends.
pub fn without_frame(line: &str) -> &str {
    line.trim_matches(|c: char| c == ' ' || ('\u{2500}'..='\u{257f}').contains(&c))
}

/// The letters and digits of a text, which are the same however it is drawn.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The last `count` characters of a text, or all of a shorter one.
pub fn ending(text: &str, count: usize) -> &str {
    &text[text.char_indices().nth_back(count - 1).map_or(0, |(at, _)| at)..]
}

/// Whether a screen shows the end of a text, however it is wrapped.
pub fn shows_end_of(screen: &str, text: &str) -> bool {
    letters(screen).contains(ending(&letters(text), 12))
}

/// The same for a text that has been pasted, for which an agent may show a placeholder.
pub fn shows_paste(screen: &str, text: &str) -> bool {
    shows_end_of(screen, text) || screen.contains("[Pasted")
}
