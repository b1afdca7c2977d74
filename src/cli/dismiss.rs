use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::{NamesOrAll, look_up};
use crate::context::Context;
use crate::format::count;
use crate::model::names;
use crate::ops::dismiss;
use crate::sync::snapshot;

pub fn run(args: NamesOrAll, context: &Context) -> Result<ExitCode> {
    let records = snapshot::preview(context)?.records;
    let (named, any_unknown) = look_up(&args.names, |name| names::find(&records, name))?;
    let all = records
        .on(&context.machine)
        .filter(|session| args.all && session.open_notices().count() > 0);
    let ids: Vec<_> =
        named.into_iter().flatten().chain(all).map(|session| session.id.clone()).collect();
    say!("dismissed {}", count(dismiss::dismiss(context, &ids)?, "notice"));
    Ok(ExitCode::attention_if(any_unknown))
}
