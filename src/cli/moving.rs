//! `okaeri move`.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, anyhow, bail};

use super::completions;
use super::exit_code::ExitCode;
use crate::config::Host;
use crate::context::Context;
use crate::format::printable;
use crate::host::{self, child};
use crate::model::{OsText, names};
use crate::ops::transfer::moving::{self, MoveRequest, Moved, Report};
use crate::sync::snapshot;
use crate::ui::hosts;

#[derive(clap::Args)]
pub struct Args {
    /// The session, or HOST:NAME for one on another host
    #[arg(add = completions::sessions())]
    name: String,
    /// Where it goes, as ssh knows that [default for HOST:NAME: this machine]
    #[arg(value_parser = |text: &str| Host::try_from(text.to_owned()))]
    host: Option<Host>,
    /// The directory of its checkout there; a relative one starts at HOME [default: the same below HOME]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Answer yes if Claude Code asks there whether the folder is trusted
    #[arg(long)]
    trust: bool,
    /// Check both sides, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[arg(long, hide = true)]
    detached: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let now = snapshot::save_and_back_up(context)?;
    let elsewhere = hosts::split(&context.config, &args.name).or(args.name.rsplit_once(':'));
    let (source, name) = match (names::find_one(&now.records, &args.name), elsewhere) {
        (Ok(_), _) if args.host.is_none() => bail!("say where to: okaeri move NAME HOST"),
        (Ok(session), _) => (None, session.id.to_string()),
        (Err(_), Some((host, name))) => {
            (Some(Host::try_from(host.to_owned()).map_err(|why| anyhow!(why))?.0), name.into())
        }
        (Err(unknown), None) => return Err(unknown),
    };
    // The shell has put this machine's HOME in the place of a `~`.
    let home = host::home()?;
    let to =
        args.to.as_deref().map(|to| to.strip_prefix(&home).or(to.strip_prefix("~")).unwrap_or(to));
    let request = MoveRequest {
        name,
        source,
        target: args.host.map(|host| host.0),
        to: to.map(|to| OsText::new(to.components().as_path())),
        trust: args.trust,
        is_dry_run: args.dry_run,
        is_detached: args.detached,
    };
    let mut report = Report::default();
    let moved = moving::run(&request, &mut report);
    let (name, host) = (&args.name, request.target.as_deref().unwrap_or("this machine"));
    let line = match moved {
        Ok(Moved::Would) => format!("would move {name} to {host}, in {}", report.directory),
        Ok(Moved::Yes(label)) => {
            format!("moved {name} to {host}: it has resumed as {label}, in {}", report.directory)
        }
        Ok(Moved::Already) => format!("{name} has been moved to {host} already"),
        Ok(Moved::AfterTurn) => {
            let mut again = Command::new(host::current_program()?);
            let mut words = Vec::from_iter(std::env::args_os().skip(1));
            let verb = words.iter().position(|word| word == "move");
            words.insert(verb.map_or(0, |verb| verb + 1), "--detached".into());
            again.args(words).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            child::setsid(&mut again).spawn().context("cannot run okaeri again")?;
            format!("{name} will be moved to {host} when this turn is over")
        }
        Err(error) => {
            log::error!("{name} was not moved: {error:#}");
            return Ok(ExitCode::Attention);
        }
    };
    say!("{}", printable(&line));
    report.notes.iter().for_each(|note| say!("  {}", printable(note)));
    Ok(ExitCode::Success)
}
