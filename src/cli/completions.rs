use anyhow::{Context, Result};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::exit_code::ExitCode;
use crate::host;
use crate::model::names;
use crate::store::Store;

/// Set by a shell that is asking for completions.
pub const VARIABLE: &str = "OKAERI_COMPLETE";

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print it for
    #[arg(value_parser = ["bash", "zsh", "fish"])]
    shell: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let shells = Shells::builtins();
    let mut script = Vec::new();
    shells.completer(&args.shell).context("unknown shell")?.write_registration(
        VARIABLE,
        "okaeri",
        "okaeri",
        "okaeri",
        &mut script,
    )?;
    say!("{}", String::from_utf8_lossy(&script).trim());
    Ok(ExitCode::Success)
}

/// Completes the names of the sessions that are not closed.
pub fn sessions() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let records =
            Store::open(host::boot_id()).and_then(|store| store.read()).unwrap_or_default();
        let labels = names::labels(&records);
        let open = records.sessions.iter().filter(|session| !session.is_closed());
        open.map(|session| {
            CompletionCandidate::new(&labels[&session.id]).help(Some(session.state().word().into()))
        })
        .collect()
    })
}
