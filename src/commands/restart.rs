use anyhow::Result;

use super::{Exit, completions, look_up};
use crate::keeper::{Halt, Keeper};
use crate::model::{Activity, Record, State};
use crate::report::{printable, verdicts};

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

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let survey = keeper.snapshot()?;
    let look = &survey.look;
    let running = |record: &&Record| {
        args.all && record.state == State::Running && record.machine == keeper.machine
    };
    let (mut records, any_unknown) = look_up(&args.names, |name| survey.ledger.one_named(name))?;
    records.extend(survey.ledger.sessions.iter().filter(running));
    // The least recently used goes first: if the new version is broken, it is missed the least.
    records
        .sort_by_key(|record| (look.is_caller(record), look.is_working(record), record.last_used));
    if records.is_empty() {
        say!("no session is running");
    }

    for (index, record) in records.iter().enumerate() {
        if look.is_caller(record) {
            keeper.defer(Halt::Restart, &record.id)?;
            say!("{} will be restarted when this turn is over", printable(&record.name));
            continue;
        }
        if args.when_idle {
            if look.is_working(record) {
                log::info!("waiting for {} to be idle", record.name);
            }
            keeper
                .wait_until(&record.id, |activity| !activity.is_some_and(Activity::is_working))?;
        }
        let verdict = keeper.restart(&record.id, "it was asked to restart", |_, _| Ok(()));
        match &verdict {
            Ok(verdict) => verdicts::print(verdict),
            Err(error) => log::error!("{}: {error:#}", record.name),
        }
        if !verdict.is_ok_and(|verdict| !verdict.outcome.is_failure()) {
            let rest: Vec<_> =
                records[index + 1..].iter().map(|record| record.name.as_str()).collect();
            if !rest.is_empty() {
                say!("stopped there; not restarted: {}", printable(&rest.join(", ")));
            }
            return Ok(Exit::Attention);
        }
    }
    Ok(Exit::attention_if(any_unknown))
}
