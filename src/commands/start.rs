use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Exit, attach, repository};
use crate::keeper::{Keeper, NewSession};
use crate::model::{OsText, Outcome};
use crate::report::{GOOD, printable, short_path, verdicts};

#[derive(clap::Args)]
pub struct Args {
    /// A directory, or the name of one under the configured roots [default: the current directory]
    #[arg(value_name = "REPO|DIR", value_hint = clap::ValueHint::DirPath)]
    place: Option<PathBuf>,
    /// The session's name [default: the directory's, and four hex digits]
    #[arg(long)]
    name: Option<String>,
    /// Which agent to start [default: `default_agent` in the config, or claude]
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(crate::agents::names()))]
    agent: Option<String>,
    /// Go to the session once it has started
    #[arg(short, long)]
    attach: bool,
    /// Passed to the agent, after those in the config
    #[arg(last = true, value_name = "AGENT ARGS")]
    args: Vec<OsString>,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    // What could not be read may be an argument that limits the agent.
    if !keeper.config.problems.is_empty() {
        bail!("nothing was started; mend the config first");
    }
    let directory = repository::find(args.place.as_deref(), &keeper.config.roots)?;
    let new = NewSession {
        directory,
        name: args.name,
        agent: args.agent,
        args: args.args.into_iter().map(OsText::new).collect(),
    };
    let verdict = keeper.start(new)?;
    let record = &verdict.record;
    match verdict.outcome {
        Outcome::New => say!(
            "{GOOD}started{GOOD:#}  {}",
            printable(&format!("{} in {}", record.name, short_path(record.cwd.path())))
        ),
        _ => verdicts::print(&verdict),
    }
    if args.attach && record.state.is_live() {
        return attach::enter(record, keeper);
    }
    Ok(Exit::attention_if(verdict.outcome != Outcome::New))
}
