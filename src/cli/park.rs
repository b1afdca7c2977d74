use std::time::Duration;

use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::{Names, look_up};
use super::{completions, ending, restore, values};
use crate::context::Context;
use crate::format::printable;
use crate::model::{Session, State, Want, When, names, shell};
use crate::ops::requests;
use crate::ops::restore::Selection;
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// Sessions, by name or as NAME@ID
    #[arg(value_name = "NAME", required_unless_present = "idle", add = completions::sessions())]
    pub names: Vec<String>,
    /// Every session that has been idle for this long, such as 12h, unless it is in use
    #[arg(long, value_name = "TIME", conflicts_with = "names", value_parser = values::duration)]
    idle: Option<Duration>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    if let Some(span) = args.idle {
        return park_idle(span, context);
    }
    Names { names: args.names }.with_sessions(context, |mut sessions| {
        for parked in sessions.extract_if(.., |session| session.state() == State::Parked) {
            say!("{} is parked already", printable(&parked.label()));
        }
        let wish = requests::wish(Want::Parked, When::UnlessWorking, "it was parked");
        ending::carry_out(context, &sessions, &wish)
    })
}

fn park_idle(span: Duration, context: &Context) -> Result<ExitCode> {
    let now = snapshot::save_and_back_up(context)?;
    let is_idle = |session: &&Session| {
        session.state() == State::Running
            && session.outside().is_none()
            && now.scan.activity(session).is_some_and(|activity| !activity.is_mid_turn())
            && now.scan.observation.clock.age_of(session.last_used) >= span
    };
    let idle: Vec<_> = now.records.on(&context.machine).filter(is_idle).collect();
    if idle.is_empty() {
        say!("no session has been idle for that long");
    }
    let wish = requests::wish(Want::Parked, When::UnlessInUse, "it was parked for being idle");
    Ok(ExitCode::attention_if(ending::carry_out(context, &idle, &wish)?))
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
