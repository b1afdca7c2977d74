use anyhow::Result;

use super::completions;
use super::exit_code::ExitCode;
use crate::context::Context;
use crate::format::printable;
use crate::ops::rename;

#[derive(clap::Args)]
pub struct Args {
    /// A tmux session, such as shop, or one of the agents in it, such as shop/2
    #[arg(add = completions::sessions())]
    pub name: String,
    /// Its new name
    new: String,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    for (from, to) in rename::rename(context, &args.name, &args.new)? {
        say!("{}", printable(&format!("renamed {from} to {to}")));
    }
    Ok(ExitCode::Success)
}
