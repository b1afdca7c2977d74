//! `okaeri adopt`.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::exit_code::ExitCode;
use super::{completions, ending};
use crate::context::Context;
use crate::format::printable;
use crate::model::{When, names};
use crate::ops::pending::{self, Loss};
use crate::ops::requests;
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one that runs this command, or the only one outside tmux]
    #[arg(add = completions::sessions())]
    pub name: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let now = snapshot::save_and_back_up(context)?;
    let own = || now.records.on(&context.machine);
    let outside: Vec<_> = own().filter(|session| session.ensure_in_tmux().is_err()).collect();
    let session =
        match (&args.name, own().find(|session| now.scan.is_caller(session)), &outside[..]) {
            (Some(name), ..) => names::find_one(&now.records, name)?,
            (None, Some(session), _) | (None, None, &[session]) => session,
            (None, None, []) => bail!("no kept session runs outside tmux"),
            (None, None, several) => {
                let labels = several.iter().map(|session| session.label()).join(", ");
                bail!("several sessions run outside tmux; name one: {labels}")
            }
        };
    if session.outside().is_some() {
        let (label, mut losses) =
            (printable(&session.label()), pending::losses(session, &now.scan));
        if losses.contains(&Loss::Turn) && !now.scan.is_caller(session) {
            log::info!("waiting for the turn of {label} to end");
        }
        // A schedule comes back with the conversation.
        losses.retain(|loss| !matches!(loss, Loss::Turn | Loss::ScheduledTask(_)));
        if !losses.is_empty() {
            say!("{label} will lose {}", printable(&pending::list(&losses)));
        }
    }
    let wish = requests::wish_into_tmux(When::AfterTurn);
    Ok(ExitCode::attention_if(ending::carry_out(context, &[session], &wish)?))
}
