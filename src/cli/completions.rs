use std::ffi::OsStr;

use anyhow::{Context, Result};
use clap_complete::engine::ValueCompleter;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, ArgValueCompleter, CompletionCandidate, PathCompleter};

use super::exit_code::ExitCode;
use crate::config::Config;
use crate::format::short_path;
use crate::model::names;
use crate::ops::repositories;
use crate::store::Store;
use crate::{agents, host};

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
    let shell = shells.completer(&args.shell).context("unknown shell")?;
    shell.write_registration(VARIABLE, "okaeri", "okaeri", "okaeri", &mut script)?;
    say!("{}", String::from_utf8_lossy(&script).trim());
    Ok(ExitCode::Success)
}

/// Completes the names of the repositories under the roots, and the paths of directories.
pub fn repositories() -> ArgValueCompleter {
    ArgValueCompleter::new(|typed: &OsStr| {
        let mut candidates = Vec::new();
        for path in repositories::list(&Config::load(&agents::names()).roots) {
            let name = path.file_name().unwrap_or_default();
            if name.as_encoded_bytes().starts_with(typed.as_encoded_bytes()) {
                candidates
                    .push(CompletionCandidate::new(name).help(Some(short_path(&path).into())));
            }
        }
        if candidates.is_empty() { PathCompleter::dir().complete(typed) } else { candidates }
    })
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
