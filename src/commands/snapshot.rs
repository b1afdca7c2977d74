use anyhow::{Result, bail};

use super::Exit;
use crate::keeper::Keeper;
use crate::model::State;
use crate::report::{count, printable, sessions};

#[derive(clap::Args)]
pub struct Args {
    /// Print the kept sessions as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let survey = keeper.snapshot()?;
    keeper.tmux_program(&survey.ledger)?;
    let troubles = &survey.look.troubles;
    if survey.look.is_blind() {
        bail!("{}; the records are kept", troubles.join("; "));
    }
    troubles.iter().for_each(|trouble| log::warn!("{trouble}"));
    let kept = || survey.ledger.sessions.iter().filter(|record| record.state != State::Closed);
    for record in kept().filter(|record| record.state.is_live()) {
        if let Some(doubt) = &record.doubt {
            log::warn!(
                "the conversation of {} is not known: {}; {}",
                record.name,
                doubt.why,
                doubt.remedy
            );
        }
    }
    if args.json {
        sessions::print_json(&super::status::rows(&survey, keeper, false));
    } else {
        for event in &survey.events {
            say!(
                "{:8}  {}",
                event.what,
                printable(&format!("{}: {}", event.name, event.why)).trim_end_matches(": ")
            );
        }
        say!(
            "{} kept, {} running",
            count(kept().count(), "session"),
            kept().filter(|record| record.state.is_live()).count()
        );
    }
    Ok(Exit::attention_if(!troubles.is_empty()))
}
