use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::exit_code::ExitCode;
use super::output::GOOD;
use super::{attach, completions, results};
use crate::context::Context;
use crate::format::{printable, short_path};
use crate::model::{OsText, Outcome};
use crate::ops::repositories;
use crate::ops::start::{self, NewSession};

#[derive(clap::Args)]
pub struct Args {
    /// A directory, or the name of one under the configured roots [default: the current directory]
    #[arg(value_name = "REPO|DIR", add = completions::repositories())]
    pub place: Option<PathBuf>,
    /// The session's name [default: the directory's, and four hex digits]
    #[arg(long)]
    name: Option<String>,
    /// Which agent to start [default: `default_agent` in the config, or claude]
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(crate::agents::names()))]
    agent: Option<String>,
    /// Start Remote Control's server, from which the phone starts sessions of its own
    #[arg(long)]
    server: bool,
    /// Go to the session once it has started
    #[arg(short, long)]
    pub attach: bool,
    /// Passed to the agent, after those in the config
    #[arg(last = true, value_name = "AGENT ARGS")]
    args: Vec<OsString>,
    #[arg(skip)]
    pub is_for_other_host: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let new = NewSession {
        directory: repositories::find(args.place.as_deref(), &context.config.roots)?,
        name: args.name,
        agent: args.agent,
        server: args.server,
        is_for_other_host: args.is_for_other_host,
        args: args.args.into_iter().map(OsText::new).collect(),
    };
    let result = start::start(context, new)?;
    let session = &result.session;
    match result.outcome {
        Outcome::New => say!(
            "{GOOD}started{GOOD:#}  {}",
            printable(&format!("{} in {}", session.name, short_path(session.cwd.path())))
        ),
        _ => results::print(&result),
    }
    if args.attach && session.is_live() {
        return attach::enter(session, context);
    }
    Ok(ExitCode::attention_if(result.outcome != Outcome::New))
}
