use std::time::Duration;

use anyhow::{Result, ensure};

use super::exit_code::ExitCode;
use super::names::{Names, look_up};
use super::{completions, restore, results, values};
use crate::background_task::EndAction;
use crate::context::Context;
use crate::format::printable;
use crate::model::{Session, State, names, shell};
use crate::ops::pending::{self, InUse};
use crate::ops::restore::Selection;
use crate::ops::{after_turn, stop};
use crate::scan::Scan;
use crate::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// Sessions, by name or as NAME@ID
    #[arg(value_name = "NAME", required_unless_present = "idle", add = completions::sessions())]
    names: Vec<String>,
    /// Every session that has been idle for this long, such as 12h, unless it is in use
    #[arg(long, value_name = "TIME", conflicts_with = "names", value_parser = values::duration)]
    idle: Option<Duration>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    if let Some(span) = args.idle {
        return park_idle(span, context);
    }
    Names { names: args.names }.for_each(context, |session, scan| {
        let name = printable(&session.label());
        if session.state() == State::Parked {
            say!("{name} is parked already");
        } else if scan.is_caller(session) {
            after_turn::schedule(EndAction::Park, &session.id)?;
            say!("{name} will be parked when this turn is over");
        } else {
            let losses = pending::losses(session, scan);
            stop::park(context, &session.id, "it was parked")?;
            results::print_ended("parked", session, losses);
        }
        Ok(())
    })
}

fn park_idle(span: Duration, context: &Context) -> Result<ExitCode> {
    let is_idle = |session: &Session, scan: &Scan| {
        let unused = scan.observation.clock.now.duration_since(session.last_used);
        session.state() == State::Running
            && scan.activity(session).is_some_and(|activity| !activity.is_mid_turn())
            && unused.as_secs_f64() >= span.as_secs_f64()
    };
    let allow = |session: &Session, scan: &Scan| {
        ensure!(is_idle(session, scan), "it has been used meanwhile, so it was left running");
        pending::ensure_nothing_would_be_lost(session, scan)
    };
    let now = snapshot::save_and_back_up(context)?;
    let idle: Vec<_> = now.records.on(&context.machine).filter(|s| is_idle(s, &now.scan)).collect();
    if idle.is_empty() {
        say!("no session has been idle for that long");
    }
    let mut failed = false;
    for session in idle {
        let name = printable(&session.label());
        match stop::park_if(context, &session.id, "it was parked for being idle", allow) {
            Ok(()) => say!("parked {name}"),
            Err(error) if error.is::<InUse>() => say!("{name}: {}", printable(&error.to_string())),
            Err(error) => {
                log::error!("{name}: {error:#}");
                failed = true;
            }
        }
    }
    Ok(ExitCode::attention_if(failed))
}

pub fn wake(names: Names, context: &Context) -> Result<ExitCode> {
    let records = snapshot::save_and_back_up(context)?.records;
    let (meant, mut failed) = look_up(&names.names, |name| names::find(&records, name))?;
    let mut selection = Selection::default();
    for mut sessions in meant {
        // A name that several share means those of them that need waking.
        if sessions.iter().any(|session| !session.is_live()) {
            sessions.retain(|session| !session.is_live());
        }
        for session in sessions {
            if session.is_closed() {
                let reopen = shell::okaeri("restore", &session.label(), &[]);
                log::error!("{}: it is closed, not parked; `{reopen}` reopens it", session.label());
                failed = true;
            } else {
                selection.names.push(session.id.to_string());
            }
        }
    }
    failed |= !selection.names.is_empty()
        && restore::exit_for(&restore::restore(&selection, false, context)?) != ExitCode::Success;
    Ok(ExitCode::attention_if(failed))
}
