//! `okaeri trust`.

use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::{Names, act_on_each, look_up};
use crate::context::Context;
use crate::format::{printable, printable_lines};
use crate::model::names;
use crate::ops::trust;
use crate::sync::snapshot;

pub fn run(args: Names, context: &Context) -> Result<ExitCode> {
    let now = snapshot::preview(context)?;
    let (named, any_unknown) = look_up(&args.names, |name| names::find_one(&now.records, name))?;
    let any_failed = act_on_each(named, |session| {
        let dialog = trust::dialog(session, &now.scan)?;
        say!("  {}", printable_lines(&dialog.text).replace('\n', "\n  "));
        trust::accept(context, &session.id, &dialog.text)?;
        say!("answered yes; {} is running", printable(&session.label()));
        Ok(())
    });
    Ok(ExitCode::attention_if(any_unknown || any_failed))
}
