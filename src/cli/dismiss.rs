use anyhow::Result;

use super::completions;
use super::exit_code::ExitCode;
use super::names::look_up;
use crate::context::Context;
use crate::format::count;
use crate::model::names;
use crate::ops::dismiss;
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// Sessions, by name or as NAME@ID
    #[arg(value_name = "NAME", required_unless_present = "all", add = completions::sessions())]
    names: Vec<String>,
    /// Every session
    #[arg(long, conflicts_with = "names")]
    all: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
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
