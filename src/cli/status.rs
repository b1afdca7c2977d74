use anyhow::Result;
use serde_json::json;

use super::exit_code::ExitCode;
use super::names::Scope;
use super::{session_list, status_table, table};
use crate::config::Host;
use crate::context::Context;
use crate::format::count;
use crate::host::parallel;
use crate::model::{ProblemKind, State};
use crate::ui::hosts::HostList;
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
    #[command(flatten)]
    scope: Scope,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let hosts = args.scope.hosts(context);
    let ask = |host: &Host| HostList::ask(&context.store, &host.0, args.all);
    let (lists, own) = parallel::map_while(hosts, ask, || {
        view::current(context)
            .map(|(now, unrecorded)| (view::list(context, &now, args.all), now, unrecorded))
    });
    let (mut rows, snapshot, unrecorded) = own?;
    let mut warnings = Vec::from_iter(snapshot.scan.problems.iter().map(ToString::to_string));
    warnings.extend(lists.iter().flat_map(|list| list.warnings.clone()));
    warnings.iter().for_each(|warning| log::warn!("{warning}"));
    let are_all_heard = lists.iter().all(|list| list.problem.is_none());
    let problems = hosts.iter().zip(lists.iter().map(|list| &list.problem));
    let answers =
        Vec::from_iter(problems.map(|(host, problem)| json!({"host": host.0, "problem": problem})));
    rows.extend(lists.into_iter().flat_map(|list| list.sessions).map(|(view, _)| view));
    if args.json || args.tsv {
        for row in rows.extract_if(.., |row| row.is_host) {
            row.problem.inspect(|problem| log::warn!("{} {problem}", row.label));
        }
    }
    if args.json && !hosts.is_empty() {
        say!("{:#}", json!({"sessions": rows, "hosts": answers}));
    } else if args.json {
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
        let older = count(folded, "older session");
        log::info!("also parked: {older} from outside tmux; `okaeri ls --all` lists them");
    }
    view::not_kept(context, unrecorded).inspect(|hint| log::info!("{hint}"));
    let needs_attention = |row: &SessionView| {
        row.is_current()
            && (matches!(row.state, State::Blocked | State::Waiting | State::Failed)
                || row.has_notice(ProblemKind::Move))
    };
    Ok(ExitCode::attention_if(
        rows.iter().any(needs_attention) || !warnings.is_empty() || !are_all_heard,
    ))
}
