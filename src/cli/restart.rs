use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::look_up;
use super::{completions, results};
use crate::background_task::EndAction;
use crate::context::Context;
use crate::format::printable;
use crate::model::{Session, State, names};
use crate::ops::{after_turn, pending, restart};
use crate::{scan, snapshot};

#[derive(clap::Args)]
pub struct Args {
    /// The sessions to restart
    #[arg(
        value_name = "NAME",
        required_unless_present_any = ["all", "outdated"],
        add = completions::sessions(),
    )]
    names: Vec<String>,
    /// Every running session
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Those that run an old version, unless they are in use
    #[arg(long, conflicts_with = "names")]
    outdated: bool,
    /// Wait for each session's turn, background jobs and half-typed prompt first
    #[arg(long)]
    when_idle: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let snapshot = snapshot::save_and_back_up(context)?;
    let (records, scan) = (&snapshot.records, &snapshot.scan);
    let (mut sessions, mut any_left) = look_up(&args.names, |name| names::find_one(records, name))?;
    if args.names.is_empty() {
        sessions.extend(records.on(&context.machine).filter(|s| s.state() == State::Running));
    }
    if args.outdated {
        let outdated = scan::outdated(sessions.iter().copied());
        sessions.retain(|session| outdated.contains(&session.id));
    }
    if sessions.is_empty() {
        say!("no session {}", if args.outdated { "runs an old version" } else { "is running" });
    }
    // The least recently used goes first: if the new version is broken, it is missed the least.
    // Those that have to be waited for do not hold up the others.
    sessions.sort_by_cached_key(|session| {
        (scan.is_caller(session), !pending::losses(session, scan).is_empty(), session.last_used)
    });

    for (index, session) in sessions.iter().enumerate() {
        if scan.is_caller(session) {
            after_turn::schedule(EndAction::Restart, &session.id)?;
            say!("{} will be restarted when this turn is over", printable(&session.label()));
            continue;
        }
        let result = if args.when_idle {
            restart::restart_when_idle(context, &session.id)
        } else if args.outdated {
            restart::restart_unless_in_use(context, &session.id)
        } else {
            restart::restart(context, &session.id)
        };
        match result {
            Ok(result) => {
                results::print(&result);
                if !result.outcome.is_failure() {
                    continue;
                }
            }
            Err(error) if error.is::<pending::InUse>() => {
                say!("{}", printable(&format!("{}: {error}", session.label())));
                any_left = true;
                continue;
            }
            Err(error) => log::error!("{}: {error:#}", session.label()),
        }
        say_which_are_left(&sessions[index + 1..]);
        return Ok(ExitCode::Attention);
    }
    Ok(ExitCode::attention_if(any_left))
}

fn say_which_are_left(sessions: &[&Session]) {
    if !sessions.is_empty() {
        let labels: Vec<_> = sessions.iter().map(|session| session.label()).collect();
        say!("stopped there; not restarted: {}", printable(&labels.join(", ")));
    }
}
