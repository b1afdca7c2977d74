use anyhow::Result;

use super::check_report;
use super::exit_code::ExitCode;
use crate::context::Context;
use crate::ops::check::{self, Severity};

#[derive(clap::Args)]
pub struct Args {
    /// Wait for turns and background work to end, unless something else is wrong
    #[arg(long)]
    wait: bool,
    /// Really open each conversation, as a fork in a private tmux server, and clean up. Nothing
    /// is sent, but hooks and MCP servers do start
    #[arg(long)]
    rehearse: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut report = check::check(context)?;
    let mut rehearsed = Vec::new();
    if args.rehearse {
        rehearsed = check::rehearse(context, &report)?;
        // A turn may have begun meanwhile.
        report = check::check(context)?;
        report.add_rehearsals(&rehearsed);
    }
    while args.wait && !report.is_safe() && report.count(Severity::Problem) == 0 {
        check::wait_until_idle(context)?;
        report = check::check(context)?;
        report.add_rehearsals(&rehearsed);
    }
    if args.json {
        check_report::json(&report);
    } else {
        check_report::text(&report);
    }
    Ok(ExitCode::attention_if(!report.is_safe()))
}
