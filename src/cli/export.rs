use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::completions;
use super::exit_code::ExitCode;
use super::names::keep_known;
use crate::context::Context;
use crate::format::printable;
use crate::launch;
use crate::ops::transfer::{self, Destination, Transfer};
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// The sessions to export [default: all that are not closed]
    #[arg(value_name = "NAME", add = completions::sessions())]
    names: Vec<String>,
    /// The archive to write, a .tar.gz, or - for the standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Close the sessions here; one that is working is left running
    #[arg(long = "move")]
    close: bool,
    /// Add each session's git repository, with all that is not committed or pushed
    #[arg(long)]
    work: bool,
}

pub fn run(mut args: Args, context: &Context) -> Result<ExitCode> {
    let path = std::path::absolute(&args.output)?;
    let output = if args.output.as_os_str() == "-" {
        ensure!(
            !io::stdout().is_terminal(),
            "an archive is not written to a terminal; pipe it on, or give --output the name of a file"
        );
        Destination::Stdout
    } else {
        ensure!(
            path.symlink_metadata().ok().is_none_or(|found| found.is_file()),
            "{} is not a regular file; give --output the name of one, or - for the standard output",
            path.display()
        );
        if let Some(directory) = path.parent().filter(|directory| !directory.is_dir()) {
            bail!("there is no directory {}; make it first", directory.display());
        }
        Destination::File(&path)
    };
    let any_unknown =
        keep_known(&mut args.names, || Ok(snapshot::save_and_back_up(context)?.records))?;
    let transfers = transfer::export(context, &args.names, output, args.close, args.work)?;
    let exit = if let Destination::File(_) = output {
        let exit = show(&transfers, anstream::stdout());
        log::warn!(
            "{} holds whole transcripts, which may hold secrets, as may a flag that reads as an ordinary word; send it privately, and delete it after `okaeri import`",
            args.output.display()
        );
        exit
    } else {
        show(&transfers, anstream::stderr())
    };
    Ok(exit.max(ExitCode::attention_if(any_unknown)))
}

/// Prints a line for each session, and below it the command that an imported one would be started
/// with, and what else there is to say.
pub fn show(transfers: &[Transfer], mut out: impl Write) -> ExitCode {
    for transfer @ Transfer { session, outcome, problems, notes } in transfers {
        _ = writeln!(out, "{}: {outcome}", printable(&session.label()));
        let command = transfer.is_waiting().then(|| launch::resume_line(session)).flatten();
        for line in command.iter().chain(problems).chain(notes) {
            _ = writeln!(out, "  {}", printable(line));
        }
    }
    if transfers.iter().any(Transfer::is_waiting) {
        log::info!("nothing has been started; `okaeri restore` runs the commands above");
    }
    ExitCode::attention_if(transfers.iter().any(|transfer| !transfer.problems.is_empty()))
}
