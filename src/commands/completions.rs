use anyhow::{Context, Result};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::Exit;
use crate::host;
use crate::model::State;
use crate::store::Store;

/// Set by a shell that is asking for completions.
pub const VARIABLE: &str = "OKAERI_COMPLETE";

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print it for
    #[arg(value_parser = ["bash", "zsh", "fish"])]
    shell: String,
}

pub fn run(args: Args) -> Result<Exit> {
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
    Ok(Exit::Well)
}

/// Completes the names of the sessions that are not closed.
pub fn sessions() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let ledger =
            Store::open(host::boot_id()).and_then(|store| store.read()).unwrap_or_default();
        let labels = ledger.labels();
        let open = ledger.sessions.iter().filter(|record| record.state != State::Closed);
        open.map(|record| {
            CompletionCandidate::new(&labels[record.id.as_str()])
                .help(Some(record.state.word().into()))
        })
        .collect()
    })
}
