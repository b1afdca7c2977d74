use std::time::{Duration, Instant};

use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::Scope;
use super::{check_report, values};
use crate::config::Host;
use crate::context::Context;
use crate::host::parallel;
use crate::ops::check::{self, Severity};
use crate::remote::wire::Call;
use crate::ui::checked::{CheckOptions, Checked};
use crate::ui::hosts;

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
    #[command(flatten)]
    scope: Scope,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (hosts, started) = (args.scope.hosts(context), Instant::now());
    let mut options =
        CheckOptions { wait: args.wait.then_some(args.timeout), rehearse: args.rehearse };
    let mut found = check_all(&options, hosts, context)?;
    // Each machine has answered at a moment of its own, and a turn may have begun there since.
    while found.safe && !hosts.is_empty() && (args.wait || args.rehearse) {
        let now = check_all(&CheckOptions::default(), hosts, context)?;
        if now.safe {
            break;
        }
        let left = args.timeout.saturating_sub(started.elapsed());
        let may_wait = args.wait && (args.timeout.is_zero() || !left.is_zero());
        options.wait = Some(left);
        found = if may_wait { check_all(&options, hosts, context)? } else { now };
    }
    if args.json {
        say!("{:#}", serde_json::json!(found));
    } else {
        check_report::text(&found, context);
    }
    Ok(ExitCode::attention_if(!found.safe))
}

fn check_all(options: &CheckOptions, hosts: &[Host], context: &Context) -> Result<Checked> {
    let ask = |host: &Host| hosts::call(&host.0, Call::Check, options, options.limit());
    let (answers, found) = parallel::map_while(hosts, ask, || check_here(options, context));
    let mut found = found?;
    found.add_hosts(hosts.iter().map(|host| &*host.0).zip(answers));
    Ok(found)
}

pub fn check_here(options: &CheckOptions, context: &Context) -> Result<Checked> {
    let mut report = check::check(context)?;
    let mut rehearsed = Vec::new();
    if options.rehearse {
        rehearsed = check::rehearse(context, &report)?;
        // A turn may have begun meanwhile.
        report = check::check(context)?;
        report.add_rehearsals(&rehearsed);
    }
    let deadline = options
        .wait
        .filter(|limit| !limit.is_zero())
        .and_then(|limit| Instant::now().checked_add(limit));
    while options.wait.is_some() && !report.is_safe() && report.count(Severity::Problem) == 0 {
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            log::info!("gave up waiting; stop what still works, or give a longer --timeout");
            break;
        }
        check::wait_until_idle(context, deadline)?;
        report = check::check(context)?;
        report.add_rehearsals(&rehearsed);
    }
    Ok(Checked::new(report, context))
}
