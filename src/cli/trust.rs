//! `okaeri trust`.

use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::{Names, look_up};
use crate::context::Context;
use crate::format::{printable, printable_lines};
use crate::model::names;
use crate::ops::trust;
use crate::sync::snapshot;

pub fn run(args: Names, context: &Context) -> Result<ExitCode> {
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
