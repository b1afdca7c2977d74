use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::Names;
use crate::context::Context;
use crate::format::printable;
use crate::ops::forget;

pub fn run(names: Names, context: &Context) -> Result<ExitCode> {
    names.for_each(context, |session| {
        forget::forget(context, &session.id)?;
        let still = if session.is_live() { "; it keeps running, and will not be kept" } else { "" };
        say!("forgot {}{still}", printable(&session.label()));
        Ok(())
    })
}
