use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::{Names, act_on_each};
use crate::context::Context;
use crate::format::printable;
use crate::model::Session;
use crate::ops::forget;

pub fn run(names: Names, context: &Context) -> Result<ExitCode> {
    let forget = |session: &Session| {
        forget::forget(context, &session.id)?;
        let still = if session.is_live() { "; it keeps running, and will not be kept" } else { "" };
        say!("forgot {}{still}", printable(&session.label()));
        Ok(())
    };
    names.with_sessions(context, |sessions| Ok(act_on_each(sessions, forget)))
}
