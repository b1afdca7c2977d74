//! Users' text, made harmless and fitted to a number of terminal cells.

use ratatui::style::{Color, Style};
use ratatui::text::Line;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::format::{self, cut, printable};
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
    let line = cut(&printable(text), width);
    let padding = " ".repeat(width.saturating_sub(line.width()));
    line + &padding
}

/// The same for a name or a path, which is cut in the middle: many differ only at the end.
pub fn fit_name(name: &str, width: usize) -> String {
    let name = printable(name);
    if name.width() <= width {
        return fit(&name, width);
    }
    let (end, end_width) = name.unicode_truncate_start(width / 3);
    let (start, _) = name.unicode_truncate(width.saturating_sub(end_width + 1));
    fit(&format!("{start}…{end}"), width)
}

pub fn paragraph(text: &str, width: usize, style: Style) -> Vec<Line<'static>> {
    wrap(text, width).into_iter().map(|line| Line::styled(line, style)).collect()
}

/// Lines of at most `width` cells, broken at a space where there is one.
fn wrap(text: &str, width: usize) -> Vec<String> {
    // Two cells hold any character.
    let wrap_line =
        |line: &str| format::wrap(line.replace('\t', "  ").trim_end(), width.max(2), "");
    text.lines().flat_map(wrap_line).collect()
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
        assert_eq!(wrap("a 月ごとのグラフ", 7), ["a", "月ごと", "のグラ", "フ"]);
        assert_eq!(wrap("月ab", 0), ["月", "ab"]);
    }
}
