use anyhow::Result;

use super::exit_code::ExitCode;
use crate::context::Context;
use crate::format::{count, printable};
use crate::notify;
use crate::ops::transfer::backup;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Make the repository first
    #[arg(long)]
    init: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    if args.init {
        backup::init(context)?;
        say!(
            "made the repository; keep its password somewhere else too, since nothing can be recovered without it"
        );
    }
    let result = backup::back_up(context);
    notify::after_backup(context);
    let (transfers, is_new) = result?;
    let sessions = count(transfers.len(), "session");
    match is_new {
        true => say!("backed up {sessions}"),
        false if transfers.is_empty() => say!("there is no session to back up"),
        false => say!("nothing has changed since the last backup, which has {sessions}"),
    }
    for transfer in transfers.iter().filter(|transfer| is_new || !transfer.problems.is_empty()) {
        for line in transfer.problems.iter().chain(&transfer.notes) {
            say!("  {}", printable(&format!("{}: {line}", transfer.session.label())));
        }
    }
    Ok(ExitCode::attention_if(transfers.iter().any(|transfer| !transfer.problems.is_empty())))
}
