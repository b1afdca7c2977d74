use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::{Names, look_up};
use super::restore;
use crate::background_task::EndAction;
use crate::context::Context;
use crate::format::printable;
use crate::model::{State, names, shell};
use crate::ops::restore::Selection;
use crate::ops::{after_turn, stop};
use crate::snapshot;

pub fn run(names: Names, context: &Context) -> Result<ExitCode> {
    names.for_each(context, |session, scan| {
        let name = printable(&session.name);
        if session.state() == State::Parked {
            say!("{name} is parked already");
        } else if scan.is_caller(session) {
            after_turn::schedule(EndAction::Park, &session.id)?;
            say!("{name} will be parked when this turn is over");
        } else {
            stop::park(context, &session.id, "it was parked")?;
            say!("parked {name}");
        }
        Ok(())
    })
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
                let reopen = shell::okaeri("restore", &session.name, &[]);
                log::error!("{}: it is closed, not parked; `{reopen}` reopens it", session.name);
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
