//! Sessions as JSON or TSV. The JSON keys and the TSV columns are for scripts to rely on.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};

use anstyle::Style;
use serde::Serialize;

use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use crate::format::printable;
use crate::model::State;
use crate::ui::view::SessionView;

/// A view, and the keys that one command adds to it.
#[derive(Serialize)]
pub struct ViewWith {
    #[serde(flatten)]
    pub view: SessionView,
    #[serde(flatten)]
    pub more: serde_json::Value,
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
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout());
    _ = serde_json::to_writer_pretty(&mut out, &BTreeMap::from([("sessions", rows)]));
    _ = writeln!(out);
}

/// A row is one line: tabs, newlines and backslashes in a field are written `\t`, `\n` and `\\`.
pub fn print_tsv(rows: &[SessionView]) {
    let escape = |field: &str| printable(&field.replace('\\', "\\\\"));
    let line = |row: &SessionView| {
        let activity = row.activity.map(|activity| activity.to_string()).unwrap_or_default();
        [
            if row.host.is_some() { row.label.as_str() } else { &row.name },
            if row.stale || row.is_host { "stale" } else { row.state.word() },
            &activity,
            &row.cwd,
            &row.agent,
            row.conversation.as_deref().unwrap_or_default(),
            row.title.as_deref().unwrap_or_default(),
            &row.id,
            &row.label,
            &row.last_used.to_string(),
            row.question.as_deref().unwrap_or_default(),
            row.link.as_deref().unwrap_or_default(),
            &row.memory_bytes.map(|bytes| bytes.to_string()).unwrap_or_default(),
            &row.limited_until.map(|until| until.to_string()).unwrap_or_default(),
        ]
        .map(escape)
        .join("\t")
    };
    let header = "name\tstate\tactivity\tcwd\tagent\tconversation\ttitle\tid\t\
        label\tlast_used\tquestion\tlink\tmemory_bytes\tlimited_until"
        .to_owned();
    say!("{}", std::iter::once(header).chain(rows.iter().map(line)).collect::<Vec<_>>().join("\n"));
}
