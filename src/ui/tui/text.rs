//! Users' text, made harmless and fitted to a number of terminal cells.

use ratatui::style::{Color, Style};
use ratatui::text::Line;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::format::printable;
use crate::ui::dashboard::entry::Tone;

pub const FAINT: Style = Style::new().dim();
pub const BOLD: Style = Style::new().bold();

pub fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Good => Color::Green.into(),
        Tone::Busy => Color::Cyan.into(),
        Tone::Warn => Color::Yellow.into(),
        Tone::Bad => Color::Red.into(),
        Tone::Quiet => FAINT,
    }
}

/// One line of exactly `width` cells: padded, or cut with an ellipsis.
pub fn fit(text: &str, width: usize) -> String {
    let mut line = printable(text);
    if line.width() > width {
        line.truncate(prefix(&line, width.saturating_sub(1)).len());
        line.extend((width > 0).then_some('…'));
    }
    let padding = " ".repeat(width.saturating_sub(line.width()));
    line + &padding
}

/// The same for a name or a path, which is cut in the middle: many differ only at the end.
pub fn fit_name(name: &str, width: usize) -> String {
    let name = printable(name);
    if name.width() <= width {
        return fit(&name, width);
    }
    let backwards: String = name.chars().rev().collect();
    let end: String = prefix(&backwards, width / 3).chars().rev().collect();
    let start = prefix(&name, width.saturating_sub(end.width() + 1));
    fit(&format!("{start}…{end}"), width)
}

pub fn paragraph(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    wrap(text, width).into_iter().map(|line| Line::styled(line, style)).collect()
}

/// Lines of at most `width` cells, broken at a space where there is one.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let paragraph = printable(&paragraph.replace('\t', "  "));
        let mut rest = paragraph.trim_end();
        loop {
            // Two cells hold any character, so each line takes at least one.
            let mut line = prefix(rest, width.max(2));
            let splits_word = rest[line.len()..].starts_with(|next: char| next.is_ascii_graphic());
            if splits_word && let Some(space) = line.rfind(' ').filter(|&space| space > 0) {
                line = &line[..space];
            }
            lines.push(line.to_owned());
            rest = rest[line.len()..].trim_start();
            if rest.is_empty() {
                break;
            }
        }
    }
    lines
}

/// The longest beginning that fits in `width` cells.
fn prefix(text: &str, width: usize) -> &str {
    let mut used = 0;
    for (index, letter) in text.char_indices() {
        // This selector makes the character before it a wide emoji.
        used += if letter == '\u{fe0f}' { 1 } else { letter.width().unwrap_or_default().min(2) };
        if used > width {
            return &text[..index];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_and_padded_by_cells() {
        assert_eq!(
            [0, 1, 4, 5, 6, 7].map(|width| fit("家計簿", width)),
            ["", "…", "家… ", "家計…", "家計簿", "家計簿 "]
        );
        assert_eq!(fit_name("家計簿アプリ-12", 10), "家計簿…-12");
        assert_eq!(fit("a\x1b[2J", 10), "a\\u{1b}[2J");
    }

    #[test]
    fn lines_break_at_spaces_or_else_anywhere() {
        assert_eq!(wrap("one two three\r\n\nfour", 8), ["one two", "three", "", "four"]);
        assert_eq!(wrap("a 月ごとのグラフ", 7), ["a 月ご", "とのグ", "ラフ"]);
        assert_eq!(wrap("月ab", 0), ["月", "ab"]);
    }
}
