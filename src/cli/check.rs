use std::time::{Duration, Instant};

use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::Scope;
use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use super::values;
use crate::config::Host;
use crate::context::Context;
use crate::format::printable;
use crate::host::parallel;
use crate::model::State;
use crate::ops::check::{self, Finding, Outlook, Severity};
use crate::remote::wire::Call;
use crate::ui::checked::{CheckOptions, Checked, CheckedSession};
use crate::ui::hosts;
use crate::{agents, copies};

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
        print(&found, context);
    }
    Ok(ExitCode::attention_if(!found.safe))
}

fn check_all(options: &CheckOptions, hosts: &[Host], context: &Context) -> Result<Checked> {
    let ask = |host: &Host| hosts::call(&host.0, Call::Check, options, options.limit());
    let (answers, found) = parallel::map_while(hosts, ask, || check_here(options, context));
    Ok(found?.with_hosts(hosts, answers))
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
    let limit = options.wait.filter(|limit| !limit.is_zero());
    let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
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

/// In short lines that need no table: it is often read on a phone.
fn print(report: &Checked, context: &Context) {
    for check in &report.sessions {
        let name = printable(&check.view.label);
        say!("{} {name}: {}", mark(Severity::worst(&check.findings)), outlook(check));
        for finding in &check.findings {
            say!("     {}", printable(&finding.problem.what));
            say_fix(finding);
        }
    }
    if report.sessions.is_empty() {
        say!("{} no sessions are kept", mark(None));
    }
    for finding in &report.findings {
        say!("{} {}", mark(Some(finding.severity)), printable(&finding.problem.what));
        say_fix(finding);
    }
    if let Some(size) = copies::size_finding(context) {
        say!("{} {}", mark(Some(Severity::Note)), printable(&size.what));
    }
    say!("\n{}.", printable(&report.verdict));
}

fn mark(severity: Option<Severity>) -> String {
    let (word, style) = match severity {
        None => ("ok  ", GOOD),
        Some(Severity::Note) => ("note", FAINT),
        Some(Severity::Wait) => ("wait", DOUBTFUL),
        Some(Severity::Problem) => ("FIX ", BAD),
    };
    format!("{style}{word}{style:#}")
}

fn outlook(check: &CheckedSession) -> &'static str {
    match check.plan {
        Outlook::Resume if Severity::worst(&check.findings) == Some(Severity::Problem) => {
            "may not resume"
        }
        Outlook::Resume if check.rehearsed => "will resume (rehearsed)",
        Outlook::Resume
            if agents::entry(&check.view.agent).is_ok_and(|entry| entry.code.is_none()) =>
        {
            "will resume, unless it needs a login or trust, which okaeri cannot foresee for this agent"
        }
        Outlook::Resume => "will resume",
        Outlook::New => "will start (no prompt yet)",
        Outlook::Fresh => "would lose its conversation",
        Outlook::Fail => "will not come back",
        Outlook::Park => "will be parked, since it runs outside tmux",
        Outlook::Stay if check.view.state == State::Parked => "is parked, and stays so",
        Outlook::Stay => "will not be started",
    }
}

fn say_fix(finding: &Finding) {
    if !finding.problem.fix.is_empty() {
        say!("     fix: {}", printable(&finding.problem.fix));
    }
}
