use anyhow::Result;

use super::exit_code::ExitCode;
use super::{session_list, table};
use crate::context::Context;
use crate::format::{count, printable};
use crate::model::State;
use crate::view::{self, SessionView};

#[derive(clap::Args, Default, PartialEq)]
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

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (snapshot, unrecorded) = view::current(context)?;
    snapshot.scan.problems.iter().for_each(|problem| log::warn!("{problem}"));
    let rows = view::list(context, &snapshot, args.all);
    if args.json {
        session_list::print_json(&rows);
    } else if args.tsv {
        session_list::print_tsv(&rows);
    } else if rows.is_empty() {
        say!("no sessions are kept; `okaeri start` starts one");
    } else {
        let mut lines = session_list::table(&rows, table::terminal_width());
        let explained =
            rows.iter().filter(|row| !matches!(row.state, State::Parked | State::Closed));
        let reasons: Vec<_> = explained
            .filter_map(|row| Some(printable(&format!("{}: {}", row.label, row.reason.as_ref()?))))
            .collect();
        lines.extend((!reasons.is_empty()).then(|| format!("\n{}", reasons.join("\n"))));
        say!("{}", lines.join("\n"));
    }
    if unrecorded > 0 && !context.has_watcher() {
        log::info!(
            "not kept yet: {} in tmux; `okaeri install` or `okaeri snapshot` adopts them",
            count(unrecorded, "agent")
        );
    }
    let needs_attention = |row: &SessionView| {
        row.on_this_machine && matches!(row.state, State::Blocked | State::Waiting | State::Failed)
    };
    Ok(ExitCode::attention_if(
        rows.iter().any(needs_attention) || !snapshot.scan.problems.is_empty(),
    ))
}
