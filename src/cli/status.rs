use anyhow::Result;

use super::exit_code::ExitCode;
use super::{session_list, status_table, table};
use crate::context::Context;
use crate::format::count;
use crate::model::State;
use crate::ui::view::{self, SessionView};

#[derive(clap::Args, Default, PartialEq)]
pub struct Args {
    /// Include closed sessions, and older ones whose terminal has gone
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
        say!("{}", status_table::lines(&rows, table::terminal_width()).join("\n"));
    }
    let folded = view::folded(&snapshot).len();
    if folded > 0 && !args.all && !args.json && !args.tsv {
        log::info!(
            "also parked: {} from outside tmux; `okaeri ls --all` lists them",
            count(folded, "older session")
        );
    }
    if unrecorded > 0 && !context.has_watcher() {
        log::info!(
            "not kept yet: {}; `okaeri install` or `okaeri snapshot` adopts them",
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
