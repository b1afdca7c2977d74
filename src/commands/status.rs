use anyhow::Result;

use super::Exit;
use crate::keeper::{Keeper, Survey};
use crate::model::State;
use crate::report::sessions::{self, Row};
use crate::report::{count, printable, table};

#[derive(clap::Args)]
pub struct Args {
    /// Include closed sessions
    #[arg(short, long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print tab-separated values, with a header
    #[arg(long, conflicts_with = "json")]
    tsv: bool,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let (survey, unrecorded) = keeper.status()?;
    survey.look.troubles.iter().for_each(|trouble| log::warn!("{trouble}"));
    let rows = rows(&survey, keeper, args.all);
    if args.json {
        sessions::print_json(&rows);
    } else if args.tsv {
        sessions::print_tsv(&rows);
    } else if rows.is_empty() {
        say!("no sessions are kept; `okaeri start` starts one");
    } else {
        let mut lines = sessions::table(&rows, table::terminal_width());
        let explained =
            rows.iter().filter(|row| row.record.cause != Some(crate::model::Cause::Deliberate));
        let reasons: Vec<_> = explained
            .filter_map(|row| Some(printable(&format!("{}: {}", row.label, row.reason.as_ref()?))))
            .collect();
        lines.extend((!reasons.is_empty()).then(|| format!("\n{}", reasons.join("\n"))));
        say!("{}", lines.join("\n"));
    }
    if unrecorded > 0 && !keeper.has_watcher() {
        log::info!(
            "not kept yet: {} in tmux; `okaeri install` or `okaeri snapshot` adopts them",
            count(unrecorded, "agent")
        );
    }
    let needs_attention = |row: &Row| {
        row.record.machine == keeper.machine
            && matches!(row.record.state, State::Blocked | State::Waiting | State::Failed)
    };
    Ok(Exit::attention_if(rows.iter().any(needs_attention) || !survey.look.troubles.is_empty()))
}

/// By name.
pub fn rows<'a>(survey: &'a Survey, keeper: &Keeper, closed_too: bool) -> Vec<Row<'a>> {
    let mut labels = survey.ledger.labels();
    let outdated = keeper.outdated(survey);
    let records =
        survey.ledger.sessions.iter().filter(|record| closed_too || record.state != State::Closed);
    let mut rows: Vec<_> =
        records.map(|record| Row::new(record, survey.look.sighting(record))).collect();
    for row in &mut rows {
        row.label = labels.remove(row.record.id.as_str()).unwrap_or_default();
        row.outdated = outdated.contains(row.record.id.as_str());
        if row.record.machine != keeper.machine {
            row.reason = Some("it is on another machine".into());
        }
    }
    rows.sort_by(|a, b| {
        (&a.record.name, a.record.created).cmp(&(&b.record.name, b.record.created))
    });
    rows
}
