//! `okaeri trust`.

use anyhow::Result;

use super::completions;
use super::exit_code::ExitCode;
use super::names::look_up;
use crate::context::Context;
use crate::format::{printable, printable_lines};
use crate::model::names;
use crate::ops::trust;
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// Sessions that wait at the folder-trust dialog
    #[arg(value_name = "NAME", required = true, add = completions::sessions())]
    names: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let now = snapshot::preview(context)?;
    let (named, mut has_failed) = look_up(&args.names, |name| names::find_one(&now.records, name))?;
    for session in named {
        let accepted = trust::dialog(session, &now.scan).and_then(|dialog| {
            say!("  {}", printable_lines(&dialog.text).replace('\n', "\n  "));
            trust::accept(context, &session.id, &dialog.text)
        });
        match accepted {
            Ok(()) => say!("answered yes; {} is running", printable(&session.label())),
            Err(error) => {
                log::error!("{}: {error:#}", session.label());
                has_failed = true;
            }
        }
    }
    Ok(ExitCode::attention_if(has_failed))
}
