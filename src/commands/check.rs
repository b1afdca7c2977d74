use anyhow::Result;

use super::Exit;
use crate::keeper::Keeper;
use crate::keeper::check::Severity;
use crate::report::findings;

#[derive(clap::Args)]
pub struct Args {
    /// Wait for turns and background work to end, unless something else is wrong
    #[arg(long)]
    wait: bool,
    /// Really open each conversation, as a fork in a private tmux server, and clean up. Nothing
    /// is sent, but hooks and MCP servers do start
    #[arg(long)]
    rehearse: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let mut checkup = keeper.check()?;
    let mut rehearsed = Vec::new();
    if args.rehearse {
        rehearsed = keeper.rehearse(&checkup)?;
        // A turn may have begun meanwhile.
        checkup = keeper.check()?;
        checkup.absorb(&rehearsed);
    }
    while args.wait && !checkup.is_safe() && checkup.count(Severity::Problem) == 0 {
        keeper.wait_for_quiet()?;
        checkup = keeper.check()?;
        checkup.absorb(&rehearsed);
    }
    if args.json {
        findings::json(&checkup);
    } else {
        findings::text(&checkup);
    }
    Ok(Exit::attention_if(!checkup.is_safe()))
}
