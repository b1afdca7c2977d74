use std::time::{Duration, Instant};

use anyhow::Result;

use super::exit_code::ExitCode;
use super::{check_report, values};
use crate::context::Context;
use crate::ops::check::{self, Severity};

#[derive(clap::Args)]
pub struct Args {
    /// Wait for turns and background work to end, unless something else is wrong
    #[arg(long)]
    wait: bool,
    /// Give up waiting after this long; 0 means never
    #[arg(long, value_name = "TIME", default_value = "15m", requires = "wait", value_parser = values::duration)]
    timeout: Duration,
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
    let deadline = Instant::now().checked_add(args.timeout).filter(|_| !args.timeout.is_zero());
    while args.wait && !report.is_safe() && report.count(Severity::Problem) == 0 {
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            log::info!("gave up waiting; stop what still works, or give a longer --timeout");
            break;
        }
        check::wait_until_idle(context, deadline)?;
        report = check::check(context)?;
        report.add_rehearsals(&rehearsed);
    }
    if args.json {
        check_report::json(&report, context);
    } else {
        check_report::text(&report, context);
    }
    Ok(ExitCode::attention_if(!report.is_safe()))
}
