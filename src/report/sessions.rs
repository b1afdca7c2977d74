//! Sessions as a table, JSON or TSV. The JSON keys and the TSV columns are for scripts to rely on.

use std::io::{BufWriter, Write};

use anstyle::Style;
use jiff::Timestamp;
use serde::Serialize;

use super::table::{self, Cell};
use super::{BAD, DOUBTFUL, FAINT, GOOD, age, short_path};
use crate::model::{Activity, LiveAgent, Record, State};

#[derive(Serialize)]
pub struct Row<'a> {
    id: &'a str,
    name: &'a str,
    /// What to type to mean this session and no other.
    pub label: String,
    cwd: String,
    agent: &'a str,
    conversation: Option<&'a str>,
    previous_conversations: Vec<&'a str>,
    candidates: &'a [String],
    state: State,
    pub reason: Option<String>,
    activity: Option<&'static str>,
    title: Option<&'a str>,
    mid_turn: bool,
    linked: bool,
    pid: Option<u32>,
    version: Option<&'a str>,
    pub outdated: bool,
    tmux_socket: String,
    pane: Option<&'a str>,
    created: Timestamp,
    last_used: Timestamp,
    #[serde(flatten)]
    pub more: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    pub record: &'a Record,
}

impl<'a> Row<'a> {
    pub fn new(record: &'a Record, sighting: Option<&LiveAgent>) -> Self {
        let run = record.live_run();
        let doubt = record
            .doubt
            .as_ref()
            .map(|doubt| format!("its conversation is not known: {}; {}", doubt.why, doubt.remedy));
        Self {
            id: &record.id,
            name: &record.name,
            label: record.name.clone(),
            cwd: record.cwd.to_string(),
            agent: &record.agent,
            conversation: record.conversation_id(),
            previous_conversations: record
                .previous_conversations
                .iter()
                .map(|c| c.id.as_str())
                .collect(),
            candidates: record.doubt.as_ref().map_or(&[], |doubt| &doubt.candidates),
            state: record.state,
            reason: record.reason.clone().or(doubt),
            activity: sighting.and_then(|sighting| sighting.report.activity).map(Activity::word),
            title: record.title.as_deref(),
            mid_turn: record.mid_turn,
            linked: sighting
                .map_or(run.is_some_and(|run| run.was_linked), |sighting| sighting.report.linked),
            pid: run.map(|run| run.process.pid),
            version: record.run.as_ref().and_then(|run| run.version.as_deref()),
            outdated: false,
            tmux_socket: record.place.socket.to_string(),
            pane: run.map(|run| run.pane.as_str()),
            created: record.created,
            last_used: record.last_used,
            more: serde_json::Map::new(),
            record,
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        self.more.insert(key.into(), value.into());
        self
    }

    /// What the agent is doing, and what else stands out.
    pub fn doing(&self) -> String {
        let running = self.state == State::Running;
        let remarks = [
            self.activity.filter(|_| running),
            self.linked.then_some("linked"),
            (running && self.record.had_link && !self.linked).then_some("not linked"),
            self.outdated.then_some("old version"),
        ];
        remarks.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

pub fn style_of(state: State) -> Style {
    match state {
        State::Running => GOOD,
        State::Blocked | State::Waiting => DOUBTFUL,
        State::Failed => BAD,
        State::Parked | State::Closed => FAINT,
    }
}

pub fn print_json(rows: &[Row]) {
    #[derive(Serialize)]
    struct Sessions<'a> {
        sessions: &'a [Row<'a>],
    }
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout());
    _ = serde_json::to_writer_pretty(&mut out, &Sessions { sessions: rows });
    _ = writeln!(out);
}

/// A row is one line: tabs, newlines and backslashes in a field are written `\t`, `\n` and `\\`.
pub fn print_tsv(rows: &[Row]) {
    let escape = |field: &str| super::printable(&field.replace('\\', "\\\\"));
    let line = |row: &Row| {
        let (activity, conversation) =
            (row.activity.unwrap_or_default(), row.conversation.unwrap_or_default());
        [
            row.name,
            row.state.word(),
            activity,
            &row.cwd,
            row.agent,
            conversation,
            row.title.unwrap_or_default(),
            row.id,
        ]
        .map(escape)
        .join("\t")
    };
    let header = "name\tstate\tactivity\tcwd\tagent\tconversation\ttitle\tid".to_owned();
    say!("{}", std::iter::once(header).chain(rows.iter().map(line)).collect::<Vec<_>>().join("\n"));
}

pub fn table(rows: &[Row], width: Option<usize>) -> Vec<String> {
    const DIRECTORY: usize = 3;
    const TITLE: usize = 5;
    let cells = |row: &Row| {
        vec![
            Cell::plain(&row.label),
            Cell::new(row.state.word(), style_of(row.state)),
            Cell::plain(row.doing()),
            Cell::plain(short_path(row.record.cwd.path())),
            Cell::plain(age(row.created)),
            Cell::plain(row.title.unwrap_or_default()),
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
    let card = |(cells, row): (&Vec<Cell>, &Row)| {
        let first = table::line(
            &[cells[0].clone(), cells[1].clone(), cells[4].clone()],
            &[name, widths[1], widths[4]],
        );
        let place = [row.doing(), short_path(row.record.cwd.path())]
            .into_iter()
            .filter(|part| !part.is_empty());
        let title = row.title.map(|title| indented(&Cell::new(title, FAINT)));
        [first, indented(&Cell::plain(place.collect::<Vec<_>>().join("  ")))]
            .into_iter()
            .chain(title)
    };
    all[1..].iter().zip(rows).flat_map(card).collect()
}
