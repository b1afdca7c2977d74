use anyhow::{Result, bail};

use super::exit_code::ExitCode;
use super::names::Names;
use super::restore;
use crate::background_task::EndAction;
use crate::context::Context;
use crate::format::printable;
use crate::model::State;
use crate::ops::restore::Selection;
use crate::ops::{after_turn, stop};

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
    let mut selection = Selection::default();
    let named = names.for_each(context, |session, _| {
        if session.is_closed() {
            bail!("it is closed, not parked; `okaeri restore` with its name reopens it");
        }
        selection.names.push(session.id.to_string());
        Ok(())
    })?;
    let failed = !selection.names.is_empty()
        && restore::exit_for(&restore::restore(&selection, false, context)?) != ExitCode::Success;
    Ok(if failed { ExitCode::Attention } else { named })
}
