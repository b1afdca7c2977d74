use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use super::exit_code::ExitCode;
use super::{export, import, values};
use crate::context::Context;
use crate::ops::transfer::recover;

#[derive(clap::Args)]
pub struct Args {
    /// The backup of the machine with this name [default: the newest of any]
    #[arg(long)]
    host: Option<String>,
    /// The last backup up to this time, such as "2026-03-01 14:00", or this long ago, such as 2h
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    at: Option<Timestamp>,
    /// Replace a directory in paths, arguments and variables; the old HOME becomes this one anyway
    #[arg(long, value_name = "OLD=NEW", value_parser = import::pair)]
    map: Vec<(PathBuf, PathBuf)>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let transfers = recover::recover(context, args.host.as_deref(), args.at, &args.map)?;
    if transfers.is_empty() {
        say!("that backup has no session; --at chooses an earlier one");
    }
    Ok(export::show(&transfers, anstream::stdout()))
}
