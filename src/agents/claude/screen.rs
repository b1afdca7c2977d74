//! The bottom of Claude Code's screen: the prompt box with its footer, or a question.

use unicode_width::UnicodeWidthStr;

use crate::model::{Draft, Input};

/// Each mode, with the words by which the footer shows it.
const FOOTERS: [(&str, &str); 6] = [
    ("plan", "plan mode on"),
    ("dontAsk", "don't ask on"),
    ("default", "manual mode on"),
    ("acceptEdits", "accept edits on"),
    ("auto", "auto mode on"),
    ("bypassPermissions", "bypass permissions on"),
];
/// In a pane with fewer columns, those words may be cut short.
const NARROW: usize = 50;
const LOW: usize = 12;

pub struct Screen(Vec<Row>);

#[derive(Default)]
struct Row {
    text: String,
    /// The text without what is dim: placeholders and suggestions are.
    bright: String,
    /// The letter under the cursor, which is drawn inverted and never dim.
    under_cursor: Option<char>,
}

#[derive(Debug, PartialEq)]
pub enum Footer {
    Mode(&'static str),
    /// It names a mode that okaeri does not know.
    UnknownMode,
    /// It is hidden, or shows something else.
    Absent,
}

impl Row {
    /// Whether it is a line across the pane. The one above the prompt may hold a title.
    fn is_rule(&self) -> bool {
        self.text.starts_with(['─', '▔']) && self.text.trim_end().ends_with(['─', '▔'])
    }
}

/// The attributes that tell typed text from other text.
#[derive(Default)]
struct Style {
    dim: bool,
    inverted: bool,
}

impl Style {
    /// Applies the parameters of an `ESC [ … m` sequence.
    fn apply(&mut self, parameters: &str) {
        let mut codes = parameters.split(';');
        while let Some(code) = codes.next() {
            match code {
                "" | "0" => *self = Self::default(),
                "2" | "22" => self.dim = code == "2",
                "7" | "27" => self.inverted = code == "7",
                // A colour follows: an index, or red, green and blue.
                "38" | "48" | "58" => {
                    let is_rgb = codes.next() == Some("2");
                    codes.nth(if is_rgb { 2 } else { 0 });
                }
                _ => {}
            }
        }
    }
}

impl Screen {
    /// Parses the output of `capture-pane -e`.
    pub fn parse(styled: &str) -> Self {
        let (mut rows, mut row, mut style) = (Vec::new(), Row::default(), Style::default());
        let mut rest = styled;
        while let Some(letter) = rest.chars().next() {
            if let Some(sequence) = rest.strip_prefix("\x1b[") {
                let (parameters, after) = sequence.split_once('m').unwrap_or_default();
                style.apply(parameters);
                rest = after;
                continue;
            }
            if let Some(hyperlink) = rest.strip_prefix("\x1b]") {
                rest = hyperlink.split_once("\x1b\\").unwrap_or_default().1;
                continue;
            }
            rest = &rest[letter.len_utf8()..];
            if letter == '\n' {
                rows.push(std::mem::take(&mut row));
            } else if !letter.is_control() {
                row.text.push(letter);
                if style.inverted && row.under_cursor.is_none() {
                    row.under_cursor = Some(letter);
                } else if !style.dim {
                    row.bright.push(letter);
                }
            }
        }
        rows.push(row);
        Self(rows)
    }

    /// The indexes of the rules above and below the prompt.
    fn prompt_box(&self) -> Option<(usize, usize)> {
        let bottom = self.0.iter().rposition(Row::is_rule)?;
        let top = self.0[..bottom].iter().rposition(Row::is_rule)?;
        self.0[top + 1].text.starts_with(['❯', '!']).then_some((top, bottom))
    }

    /// Reads the mode. Only what is below the prompt counts, so no answer can pass for it.
    pub fn footer(&self) -> Footer {
        let Some(bottom) = self.0.iter().rposition(Row::is_rule) else { return Footer::Absent };
        // A long draft pushes the upper rule off the screen; a dialog has only one, too.
        let is_long_draft = || self.0[..bottom].iter().all(|row| !row.text.starts_with(['❯', '●']));
        if self.prompt_box().is_none() && !is_long_draft() {
            return Footer::Absent;
        }
        let mut rows = self.0[bottom + 1..].iter().rev();
        let Some((_, rest)) = rows.find_map(|row| row.text.split_once(['⏸', '⏵'])) else {
            return Footer::Absent;
        };
        let words = rest.trim_start_matches('⏵').split(['·', '(', '…']).next().unwrap_or_default();
        let words = words.trim();
        let is_narrow = self.0[bottom].text.chars().count() < NARROW;
        let is_cut = |full: &str| words.len() >= 2 && full.starts_with(words);
        match FOOTERS.iter().find(|(_, full)| words.starts_with(full) || is_cut(full)) {
            Some((mode, full)) if words.starts_with(full) || is_narrow => Footer::Mode(mode),
            // The list of agents says "plan mode" of the sessions that are started from it.
            None if words.ends_with(" on") => Footer::UnknownMode,
            _ => Footer::Absent,
        }
    }

    /// Reads the prompt box.
    pub fn input(&self) -> Input {
        let has_footer = matches!(self.footer(), Footer::Mode(_));
        let Some((top, bottom)) = self.prompt_box() else {
            return if has_footer || self.has_cut_box() { Input::Draft } else { Input::Unknown };
        };
        // In a pane of few rows, the footer is off the screen.
        let has_footer = has_footer
            || self.0.len() <= LOW && self.0[bottom + 1..].iter().all(|row| row.text.is_empty());
        let row = &self.0[top + 1];
        let is_blank = |text: &str| text.trim_start_matches('❯').trim().is_empty();
        let has_placeholder = row.text.chars().count() > row.bright.chars().count() + 1;
        let cursor_is_on_text = row.under_cursor.is_some_and(|letter| !letter.is_whitespace());
        let is_typed = !is_blank(&row.bright)
            || (cursor_is_on_text && !has_placeholder)
            || self.0[top + 2..bottom].iter().any(|row| !has_placeholder || !is_blank(&row.bright));
        if is_typed || self.has_stash_above(top) {
            Input::Draft
        } else if has_footer {
            Input::EmptyPrompt
        } else {
            Input::Unknown
        }
    }

    fn has_stash_above(&self, top: usize) -> bool {
        self.0[..top].last().is_some_and(|row| row.text.contains("draft stashed"))
    }

    /// Whether the screen ends inside the prompt box, as a low pane does with a long draft.
    fn has_cut_box(&self) -> bool {
        self.0.iter().rposition(Row::is_rule).is_some_and(|rule| {
            self.0[rule].text.contains('↑')
                || self.0.get(rule + 1).is_some_and(|row| row.text.starts_with("❯\u{a0}"))
        })
    }

    /// What is in the prompt box. Nothing if that is not showing.
    pub fn draft(&self) -> Option<Option<Draft>> {
        let (Input::Draft, found) = (self.input(), self.prompt_box()) else {
            return (self.input() == Input::EmptyPrompt).then_some(None);
        };
        let Some((top, bottom)) = found else { return Some(Some(Draft::default())) };
        let (columns, mut text, mut previous) = (self.0[bottom].text.width(), String::new(), "");
        for (index, row) in self.0[top + 1..bottom].iter().enumerate() {
            let line: String = row.text.trim_end().chars().skip(2).collect();
            // A row that had room for the next word was ended by the user.
            let next_word = line.split(' ').next().unwrap_or_default();
            let is_wrapped = previous.width() + next_word.width() + 3 >= columns;
            let is_in_word = previous.width() + 3 >= columns
                && !(previous.trim_start().contains(' ') && line.is_ascii());
            if index > 0 && !is_in_word {
                text.push(if is_wrapped { ' ' } else { '\n' });
            }
            text += &line;
            previous = row.text.trim_end();
        }
        // Dim text is a suggestion of Claude Code's. The mark before the prompt may be dim too.
        let letters = |text: &str| text.chars().filter(|letter| !letter.is_whitespace()).count();
        let has_dim_text = |row: &Row| letters(&row.text) > letters(&row.bright) + 2;
        let is_whole = self.0[top + 1].text.starts_with('❯')
            && !self.has_stash_above(top)
            && !self.0[top + 1..bottom].iter().any(has_dim_text)
            && !text.is_empty()
            && !["[Pasted text", "[Image #"].iter().any(|mark| text.contains(mark))
            && ![top, bottom].iter().any(|&rule| self.0[rule].text.contains(['↑', '↓']));
        Some(Some(Draft { text, is_whole }))
    }

    /// Whether the last thing on the screen is what Claude Code prints at Ctrl-Z.
    pub fn is_suspended(&self) -> bool {
        let rows = self.0.iter().rev().filter(|row| !row.text.trim().is_empty());
        rows.take(4)
            .take_while(|row| !row.is_rule())
            .any(|row| row.text.starts_with("Claude Code") && row.text.contains("suspended"))
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|row| format!("{}\n", row.text)).collect()
    }

    /// The text of the dialog at the bottom, with its options and without its frame and key hints.
    pub fn question(&self) -> Option<String> {
        let last_with = |marks: &[char]| {
            self.0.iter().rposition(|row| row.text.trim_start().starts_with(marks))
        };
        let rule_above = |index: usize| self.0[..index].iter().rposition(Row::is_rule);
        // Not every dialog has a cursor, and an earlier prompt has the same mark, above its answer.
        let top = match last_with(&['❯']).filter(|&cursor| Some(cursor) > last_with(&['●', '⎿']))
        {
            Some(cursor) => rule_above(cursor).map_or(0, |rule| rule + 1),
            None => rule_above(self.0.len())? + 1,
        };
        let lines =
            self.0[top..].iter().map(|row| row.text.trim().trim_start_matches(['❯', '│']).trim());
        let is_content = |line: &&str| {
            line.chars().any(|c| !('─'..='▟').contains(&c) && c != ' ')
                && !line.to_lowercase().contains("esc to cancel")
                && !line.starts_with("Ask · ")
                && !line.starts_with('☐')
        };
        Some(lines.filter(is_content).collect::<Vec<_>>().join("\n"))
            .filter(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AUTO: &str = "\x1b[38;5;220m⏵⏵ auto mode on\x1b[39m (shift+tab to cycle)";

    fn screen(columns: usize, prompt: &str, footer: &str) -> Screen {
        let rule = format!("\x1b[38;2;2;7;2m{}\x1b[39m", "─".repeat(columns));
        Screen::parse(&format!(
            "● ⏵⏵ bypass permissions on\n{rule}\n{prompt}\n{rule}\n  {footer}\n\n"
        ))
    }

    #[test]
    fn the_mode_is_read_below_the_prompt_only() {
        for (columns, footer, expected) in [
            (80, AUTO, Footer::Mode("auto")),
            (80, "my status line\n  -- INSERT -- ⏸ plan mode on", Footer::Mode("plan")),
            (16, "⏵⏵ accept  ·", Footer::Mode("acceptEdits")),
            (80, "⏸ plan mode · enter to return", Footer::Absent),
            (80, "! for shell mode", Footer::Absent),
            (80, "⏵⏵ reckless mode on", Footer::UnknownMode),
        ] {
            assert_eq!(screen(columns, "❯ ", footer).footer(), expected, "{footer}");
        }
    }

    #[test]
    fn a_question_is_the_dialog_alone_with_or_without_a_cursor() {
        for (dialog, expected) in [
            ("───\n Proceed?\n ❯ 1. Yes\n Esc to cancel", Some("Proceed?\n1. Yes")),
            ("───\nWhich?\n❯ 1. Red\n───\n  2. Chat", Some("Which?\n1. Red\n2. Chat")),
            ("───\n  Stay in auto mode?", Some("Stay in auto mode?")),
            ("", None),
        ] {
            let screen = Screen::parse(&format!("❯ a prompt\n  Running\n  ⎿  $ ls\n{dialog}\n"));
            assert_eq!(screen.question().as_deref(), expected, "{dialog}");
        }
    }

    #[test]
    fn a_draft_keeps_the_users_line_breaks_and_loses_those_of_wrapping() {
        let draft = |prompt| {
            screen(24, prompt, AUTO).draft().unwrap().map(|draft| (draft.text, draft.is_whole))
        };
        let wrapped = draft("❯\u{a0}one two three four\n  fivefold\n  six");
        assert_eq!(wrapped, Some(("one two three four fivefold\nsix".into(), true)));
        let pasted = draft("❯\u{a0}see [Pasted text #1]");
        assert_eq!(pasted, Some(("see [Pasted text #1]".into(), false)));
        assert_eq!(draft("❯\u{a0}"), None);
    }

    #[test]
    fn a_suggestion_is_no_draft_and_anything_typed_is() {
        for (prompt, footer, expected) in [
            ("❯\u{a0}\x1b[7m \x1b[0m", AUTO, Input::EmptyPrompt),
            ("❯\u{a0}\x1b[7mT\x1b[0;2mry \"fix it\"\x1b[0m", AUTO, Input::EmptyPrompt),
            ("❯\u{a0}\x1b[7mT\x1b[0m", AUTO, Input::Draft),
            ("❯\u{a0}[Pasted text #1]", AUTO, Input::Draft),
            ("❯\u{a0}\n  second line", AUTO, Input::Draft),
            ("! ", "! for shell mode", Input::Draft),
            ("❯ \x1b[2mdescribe a task\x1b[0m", "⏸ plan mode · enter to return", Input::Unknown),
            (" ❯ 1. Yes", "", Input::Unknown),
        ] {
            assert_eq!(screen(80, prompt, footer).input(), expected, "{prompt:?}");
        }
    }
}
