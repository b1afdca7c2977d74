//! `okaeri remote`: answers the okaeri of another host. It suits a forced command in `authorized_keys`.

use std::io;

use anyhow::{Result, ensure};

use super::check;
use super::exit_code::ExitCode;
use super::forward::CommandLine;
use crate::context::Context;
use crate::model::{SessionId, is_valid_id};
use crate::ops::peek;
use crate::ops::search::{self, Query};
use crate::ops::transfer::moving::{source, target};
use crate::remote::wire::{Call, GREETING, PROTOCOL, answer, request};
use crate::ui::dashboard::action::{Request, SessionRequest};
use crate::ui::dashboard::feed::Feed;
use crate::ui::dashboard::question;
use crate::ui::hosts::HostList;
use crate::ui::view;

#[derive(clap::Args)]
pub struct Args {
    /// A command line in hex, for one that takes over the terminal
    line: Option<String>,
}

pub fn run(
    args: Args,
    context: &Context,
    run_line: fn(CommandLine, &Context) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let asked = std::env::var("SSH_ORIGINAL_COMMAND").unwrap_or_default();
    let forced =
        asked.rsplit_once("okaeri remote ").map(|(_, rest)| rest.trim_end_matches('\'').to_owned());
    if let Some(line) = args.line.or(forced).filter(|line| !line.is_empty()) {
        return run_line(serde_json::from_slice(&hex::decode(line)?)?, context);
    }
    say!("\n{GREETING} {PROTOCOL} {}", env!("CARGO_PKG_VERSION"));
    // An id with a colon would be passed on to this machine's own hosts.
    let own = |id: SessionId| {
        ensure!(is_valid_id(&id), "no session has this id");
        Ok(id)
    };
    match request()? {
        Call::Run => return run_line(request()?, context),
        Call::List => answer(request().and_then(|all| {
            let (now, unrecorded) = view::current(context)?;
            let sessions =
                view::list(context, &now, all).into_iter().map(|view| (view, None)).collect();
            let problems = now.scan.problems.iter().map(ToString::to_string);
            let warnings = problems.chain(view::not_kept(context, unrecorded)).collect();
            Ok(HostList { sessions, warnings, problem: None })
        })),
        Call::Follow => follow(),
        Call::Check => answer(request().and_then(|options| check::check_here(&options, context))),
        Call::Search => answer(request().and_then(|(words, limit): (Vec<_>, _)| {
            search::search(context, &Query::new(&words)?, limit)
        })),
        Call::Turns => {
            answer(request().and_then(|(id, count)| peek::turns_of(context, &id, count)))
        }
        Call::Ask => answer(request().and_then(|(action, id)| question::before(action, &own(id)?))),
        Call::Act => answer(request().and_then(|(action, id, name, agreed)| {
            Ok(Request::Session(SessionRequest { action, id: own(id)?, name, agreed }).run())
        })),
        Call::MoveOut => source::serve(context),
        Call::MoveIn => target::serve(context),
    }?;
    Ok(ExitCode::Success)
}

/// Sends the list at each change, until the caller goes away.
fn follow() -> Result<()> {
    std::thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0)
    });
    let mut feed = Feed::new(|_| &[])?;
    loop {
        answer(feed.list().map(|listing| {
            let entries = listing.sessions.into_iter().chain(listing.closed.into_iter().take(30));
            let shortened = |answer: String| answer[..answer.floor_char_boundary(8000)].to_owned();
            let sessions = entries.map(|entry| (entry.view, entry.answer.map(shortened))).collect();
            HostList { sessions, warnings: listing.warnings, problem: None }
        }))?;
        feed.wait()?;
    }
}
