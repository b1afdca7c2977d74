use anyhow::{Result, bail};

use super::exit_code::ExitCode;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _context: &Context) -> Result<ExitCode> {
    bail!("this command is not built yet")
}
