//! Sessions as a table, JSON or TSV. The JSON keys and the TSV columns are for scripts to rely on.

use std::io::{BufWriter, Write};

use anstyle::Style;

use serde::Serialize;

use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use super::table::{self, Cell};
use crate::format::{age, printable, short_path};
use crate::model::State;
use crate::view::SessionView;

/// A view, and the keys that one command adds to it.
#[derive(Serialize)]
pub struct ViewWith {
    #[serde(flatten)]
    view: SessionView,
    #[serde(flatten)]
    more: serde_json::Value,
}

pub fn with(view: SessionView, more: serde_json::Value) -> ViewWith {
    ViewWith { view, more }
}

pub fn style_of(state: State) -> Style {
    match state {
        State::Running => GOOD,
        State::Blocked | State::Waiting => DOUBTFUL,
        State::Failed => BAD,
        State::Parked | State::Closed => FAINT,
    }
}

pub fn print_json(rows: &[impl Serialize]) {
    #[derive(Serialize)]
    struct Sessions<'a, T> {
        sessions: &'a [T],
    }
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout());
    _ = serde_json::to_writer_pretty(&mut out, &Sessions { sessions: rows });
    _ = writeln!(out);
}

/// A row is one line: tabs, newlines and backslashes in a field are written `\t`, `\n` and `\\`.
pub fn print_tsv(rows: &[SessionView]) {
    let escape = |field: &str| printable(&field.replace('\\', "\\\\"));
    let line = |row: &SessionView| {
        let activity = row.activity.map(|activity| activity.to_string()).unwrap_or_default();
        [
            &row.name,
            row.state.word(),
            &activity,
            &row.cwd,
            &row.agent,
            row.conversation.as_deref().unwrap_or_default(),
            row.title.as_deref().unwrap_or_default(),
            &row.id,
        ]
        .map(escape)
        .join("\t")
    };
    let header = "name\tstate\tactivity\tcwd\tagent\tconversation\ttitle\tid".to_owned();
    say!("{}", std::iter::once(header).chain(rows.iter().map(line)).collect::<Vec<_>>().join("\n"));
}

pub fn table(rows: &[SessionView], width: Option<usize>) -> Vec<String> {
    const DIRECTORY: usize = 3;
    const TITLE: usize = 5;
    let cells = |row: &SessionView| {
        vec![
            Cell::plain(&row.label),
            Cell::new(row.state.word(), style_of(row.state)),
            Cell::plain(row.doing()),
            Cell::plain(short_path(row.cwd.as_ref())),
            Cell::plain(age(row.created)),
            Cell::plain(row.title.as_deref().unwrap_or_default()),
        ]
    };
    let header =
        ["NAME", "STATE", "DOING", "DIRECTORY", "AGE", "TITLE"].map(|name| Cell::new(name, FAINT));
    let all: Vec<_> = std::iter::once(header.into()).chain(rows.iter().map(cells)).collect();
    let mut widths = table::widths(&all);
    let width = width.unwrap_or(usize::MAX);
    for column in [TITLE, DIRECTORY] {
        let excess = table::total(&widths).saturating_sub(width);
        widths[column] = widths[column].saturating_sub(excess).max(widths[column].min(16));
    }
    if table::total(&widths) <= width {
        return all.iter().map(|row| table::line(row, &widths)).collect();
    }

    // Too narrow for columns: a few short lines for each session.
    let name = widths[0].min(width.saturating_sub(table::total(&[0, widths[1], widths[4]])).max(4));
    let indented =
        |cell: &Cell| table::line(&[Cell::default(), cell.clone()], &[0, width.saturating_sub(2)]);
    let card = |(cells, row): (&Vec<Cell>, &SessionView)| {
        let first = table::line(
            &[cells[0].clone(), cells[1].clone(), cells[4].clone()],
            &[name, widths[1], widths[4]],
        );
        let place =
            [row.doing(), short_path(row.cwd.as_ref())].into_iter().filter(|part| !part.is_empty());
        let title = row.title.as_deref().map(|title| indented(&Cell::new(title, FAINT)));
        [first, indented(&Cell::plain(place.collect::<Vec<_>>().join("  ")))]
            .into_iter()
            .chain(title)
    };
    all[1..].iter().zip(rows).flat_map(card).collect()
}
