//! Columns that stay aligned with wide characters, and fit the terminal.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::format::{cut, printable};

const GAP: usize = 2;

#[derive(Clone, Default)]
pub struct Cell {
    text: String,
    style: Style,
    /// The address that a click on it opens.
    link: Option<String>,
}

impl Cell {
    pub fn new(text: impl AsRef<str>, style: Style) -> Self {
        Self { text: printable(text.as_ref()), style, link: None }
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(text, Style::new())
    }

    pub fn linked_to(self, address: Option<&str>) -> Self {
        Self { link: address.map(printable), ..self }
    }

    pub fn width(&self) -> usize {
        self.text.width()
    }

    /// Cut to `width` with an ellipsis.
    pub fn within(&self, width: usize) -> Self {
        Self { text: cut(&self.text, width), style: self.style, link: self.link.clone() }
    }
}

/// Unlimited if the output is not for a terminal, and `COLUMNS` does not say.
pub fn terminal_width() -> usize {
    let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let asked = || Some(rustix::termios::tcgetwinsize(std::io::stdout()).ok()?.ws_col.into());
    given.or_else(asked).filter(|&width| width > 0).unwrap_or(usize::MAX)
}

pub fn widths(rows: &[Vec<Cell>]) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let cells = |column: usize| rows.iter().filter_map(move |row| row.get(column));
    (0..columns).map(|column| cells(column).map(Cell::width).max().unwrap_or(0)).collect()
}

/// Narrows one column until all fit in `room`, but not below `least`.
pub fn narrow(widths: &mut [usize], column: usize, least: usize, room: usize) {
    let total = widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1);
    let excess = total.saturating_sub(room);
    widths[column] = widths[column].saturating_sub(excess).max(widths[column].min(least));
}

pub fn line(row: &[Cell], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, &width) in row.iter().zip(widths) {
        let cell = cell.within(width);
        let style = if cell.text.is_empty() { Style::new() } else { cell.style };
        let text = match &cell.link {
            Some(address) => &format!("\x1b]8;;{address}\x1b\\{}\x1b]8;;\x1b\\", cell.text),
            None => &cell.text,
        };
        let padding = " ".repeat((width + GAP).saturating_sub(cell.width()));
        line.push_str(&format!("{style}{text}{style:#}{padding}"));
    }
    line.trim_end().into()
}

/// Prints rows with each column as wide as it needs.
pub fn print(rows: &[Vec<Cell>]) {
    let widths = widths(rows);
    rows.iter().for_each(|row| say!("{}", line(row, &widths)));
}
