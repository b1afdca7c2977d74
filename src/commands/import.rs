use std::path::PathBuf;

use anyhow::Result;

use super::{Exit, export};
use crate::keeper::{Keeper, Transfer};

#[derive(clap::Args)]
pub struct Args {
    /// An archive from `okaeri export`
    file: PathBuf,
    /// Replace a directory in paths, arguments and variables; the old HOME becomes this one anyway
    #[arg(long, value_name = "OLD=NEW", value_parser = pair)]
    map: Vec<(PathBuf, PathBuf)>,
}

fn pair(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    let (old, new) = text.split_once('=').unwrap_or_default();
    // A shell leaves a `~` after `=` as it is.
    let (old, new) = (PathBuf::from(old), crate::config::expand_home(new));
    let absolute = old.is_absolute() && new.is_absolute();
    absolute.then_some((old, new)).ok_or("give two absolute paths, as in /srv/old=/srv/new")
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let transfers = keeper.import(&args.file, &args.map)?;
    let is_waiting = |transfer: &Transfer| transfer.record.state.is_lost();
    let exit = export::show(&transfers, |transfer| {
        keeper.resume_line(&transfer.record).filter(|_| is_waiting(transfer))
    });
    if transfers.iter().any(is_waiting) {
        log::info!("nothing has been started; `okaeri restore` runs the commands above");
    }
    Ok(exit)
}
