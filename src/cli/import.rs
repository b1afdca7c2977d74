use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};

use super::exit_code::ExitCode;
use super::export;
use crate::context::Context;
use crate::ops::transfer;

#[derive(clap::Args)]
pub struct Args {
    /// An archive from `okaeri export`, or - for the standard input
    file: PathBuf,
    /// Replace a directory in paths, arguments and variables; the old HOME becomes this one anyway
    #[arg(long, value_name = "OLD=NEW", value_parser = pair)]
    map: Vec<(PathBuf, PathBuf)>,
}

pub fn pair(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    let (old, new) = text.split_once('=').unwrap_or_default();
    // A shell leaves a `~` after `=` as it is.
    let (old, new) = (PathBuf::from(old), crate::config::expand_home(new));
    let absolute = old.is_absolute() && new.is_absolute();
    absolute.then_some((old, new)).ok_or("give two absolute paths, as in /srv/old=/srv/new")
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let transfers = if args.file.as_os_str() == "-" {
        ensure!(
            !io::stdin().is_terminal(),
            "the standard input is a terminal; pipe an archive in, or give the name of its file"
        );
        transfer::import(context, io::stdin().lock(), "the standard input", &args.map)?
    } else {
        let name = args.file.display().to_string();
        ensure!(
            !args.file.is_dir(),
            "{name} is a directory; give the file that `okaeri export` wrote"
        );
        let file = File::open(&args.file).with_context(|| format!("cannot open {name}"))?;
        transfer::import(context, file, &name, &args.map)?
    };
    Ok(export::show(&transfers, anstream::stdout()))
}
