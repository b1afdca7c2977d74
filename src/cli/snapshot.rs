use anyhow::{Result, bail};
use itertools::Itertools;

use super::exit_code::ExitCode;
use super::session_list;
use crate::context::{Context, tmux_program};
use crate::format::{count, printable};
use crate::sync::snapshot;
use crate::ui::view;

#[derive(clap::Args)]
pub struct Args {
    /// Print the kept sessions as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let snapshot = snapshot::save_and_back_up(context)?;
    tmux_program(&snapshot.records)?;
    let problems = &snapshot.scan.problems;
    if snapshot.scan.is_all_unreachable() {
        bail!("{}; the records are kept", problems.iter().join("; "));
    }
    problems.iter().for_each(|problem| log::warn!("{problem}"));
    let kept = || snapshot.records.sessions.iter().filter(|session| !session.is_closed());
    let live = || kept().filter(|session| session.is_live());
    for session in live() {
        if let Some(doubt) = session.conversation.doubt() {
            let label = session.label();
            log::warn!("the conversation of {label} is not known: {}; {}", doubt.why, doubt.remedy);
        }
    }
    if args.json {
        session_list::print_json(&view::list(context, &snapshot, false));
    } else {
        for event in &snapshot.events {
            let text = printable(&format!("{}: {}", event.name, event.why));
            say!("{:8}  {}", event.what, text.trim_end_matches(": "));
        }
        say!("{} kept, {} running", count(kept().count(), "session"), live().count());
    }
    Ok(ExitCode::attention_if(!problems.is_empty()))
}
