use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::look_up;
use super::{completions, results};
use crate::background_task::EndAction;
use crate::context::Context;
use crate::format::printable;
use crate::model::{Activity, Session, State, names};
use crate::ops::{after_turn, restart};
use crate::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// The sessions to restart
    #[arg(value_name = "NAME", required_unless_present = "all", add = completions::sessions())]
    names: Vec<String>,
    /// Every running session
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Wait for each session's turn and background work to end first
    #[arg(long)]
    when_idle: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let snapshot = snapshot::save_and_back_up(context)?;
    let scan = &snapshot.scan;
    let running = |session: &&Session| {
        args.all && session.state() == State::Running && session.machine == context.machine
    };
    let (mut sessions, any_unknown) =
        look_up(&args.names, |name| names::find_one(&snapshot.records, name))?;
    sessions.extend(snapshot.records.sessions.iter().filter(running));
    // The least recently used goes first: if the new version is broken, it is missed the least.
    sessions.sort_by_key(|session| {
        (scan.is_caller(session), scan.is_working(session), session.last_used)
    });
    if sessions.is_empty() {
        say!("no session is running");
    }

    for (index, session) in sessions.iter().enumerate() {
        if scan.is_caller(session) {
            after_turn::schedule(EndAction::Restart, &session.id)?;
            say!("{} will be restarted when this turn is over", printable(&session.name));
            continue;
        }
        if args.when_idle {
            if scan.is_working(session) {
                log::info!("waiting for {} to be idle", session.name);
            }
            after_turn::wait_until(context, &session.id, |activity| {
                !activity.is_some_and(Activity::is_working)
            })?;
        }
        let result = restart::restart(context, &session.id);
        match &result {
            Ok(result) => results::print(result),
            Err(error) => log::error!("{}: {error:#}", session.name),
        }
        if !result.is_ok_and(|result| !result.outcome.is_failure()) {
            let rest: Vec<_> =
                sessions[index + 1..].iter().map(|session| session.name.as_str()).collect();
            if !rest.is_empty() {
                say!("stopped there; not restarted: {}", printable(&rest.join(", ")));
            }
            return Ok(ExitCode::Attention);
        }
    }
    Ok(ExitCode::attention_if(any_unknown))
}
