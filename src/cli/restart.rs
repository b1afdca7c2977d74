use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::exit_code::ExitCode;
use super::names::look_up;
use super::{completions, ending};
use crate::context::Context;
use crate::model::{OsText, State, Want, When, names};
use crate::ops::{pending, requests};
use crate::scan;
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// The sessions to restart
    #[arg(
        value_name = "NAME",
        required_unless_present_any = ["all", "outdated", "flags"],
        add = completions::sessions(),
    )]
    pub names: Vec<String>,
    /// Every running session
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Those that run an old version, unless they are in use
    #[arg(long, conflicts_with = "names")]
    outdated: bool,
    /// Wait for each session's turn, background jobs and half-typed prompt first
    #[arg(long)]
    when_idle: bool,
    /// Give it the variables of a new pane in its directory, in the place of its own
    #[arg(long)]
    fresh_env: bool,
    /// The agent's flags from now on, in the place of all that it has
    #[arg(last = true, value_name = "FLAGS", conflicts_with_all = ["all", "outdated"])]
    flags: Vec<OsString>,
    /// The last word is `--`.
    #[arg(skip)]
    pub ends_in_dashes: bool,
}

pub fn run(mut args: Args, context: &Context) -> Result<ExitCode> {
    // A name that starts with a dash comes after `--` too, and has its flags after another.
    if args.names.is_empty() {
        let end = args.flags.iter().position(|word| word == "--");
        let names = args.flags.drain(..end.unwrap_or(args.flags.len()));
        args.names = names.map(|name| name.to_string_lossy().into()).collect();
        args.flags.drain(..end.map_or(0, |_| 1));
    }
    ensure!(
        !args.names.is_empty() || args.all || args.outdated,
        "name the session before its flags: okaeri restart NAME -- FLAGS"
    );
    let snapshot = snapshot::save_and_back_up(context)?;
    let (records, scan) = (&snapshot.records, &snapshot.scan);
    let (mut sessions, any_unknown) = look_up(&args.names, |name| names::find_one(records, name))?;
    if args.names.is_empty() {
        let own = records.on(&context.machine);
        sessions.extend(own.filter(|s| s.state() == State::Running && s.outside().is_none()));
    }
    if args.outdated {
        let outdated = scan::outdated(sessions.iter().copied());
        sessions.retain(|session| outdated.contains(&session.id));
    }
    if sessions.is_empty() {
        say!("no session {}", if args.outdated { "runs an old version" } else { "is running" });
    }
    // The least recently used goes first: if the new version is broken, it is missed the least.
    // Those that have to be waited for do not hold up the others.
    sessions.sort_by_cached_key(|session| {
        (scan.is_caller(session), !pending::losses(session, scan).is_empty(), session.last_used)
    });

    let when = match (args.when_idle, args.outdated) {
        (true, _) => When::OnceIdle,
        (_, true) => When::UnlessInUse,
        _ => When::Now,
    };
    let mut wish = requests::wish(Want::Up, when, "it was asked to restart");
    if let Some(request) = &mut wish.request {
        // A `--` with nothing after it takes all flags away, but only from sessions that are named.
        let has_flags = !args.flags.is_empty() || args.ends_in_dashes && !args.names.is_empty();
        request.flags = has_flags.then(|| args.flags.into_iter().map(OsText::new).collect());
        request.fresh_env = args.fresh_env;
    }
    Ok(ExitCode::attention_if(ending::carry_out(context, &sessions, &wish)? || any_unknown))
}
