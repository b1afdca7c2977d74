use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::Names;
use super::results;
use crate::background_task::EndAction;
use crate::context::Context;
use crate::format::printable;
use crate::ops::{after_turn, pending, stop};

pub fn run(names: Names, context: &Context) -> Result<ExitCode> {
    names.for_each(context, |session, scan| {
        let name = printable(&session.label());
        if session.is_closed() {
            say!("{name} is closed already");
        } else if scan.is_caller(session) {
            after_turn::schedule(EndAction::Stop, &session.id)?;
            say!("{name} will be stopped when this turn is over");
        } else {
            let losses = pending::losses(session, scan);
            stop::stop(context, &session.id)?;
            results::print_ended("stopped", session, losses);
        }
        Ok(())
    })
}
