//! Runs a command line, on this machine and on the hosts that it names.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;

use anyhow::{Context as _, Result, ensure};
use clap::{CommandFactory, Parser};

use super::args::{Cli, Command};
use super::exit_code::ExitCode;
use super::forward::{CommandLine, Prints};
use super::names::{Names, NamesOrAll};
use super::{
    adopt, agents, attach, backup, carry_on, check, completions, dismiss, export, forget, history,
    import, install, log, logger, manual, moving, notify, park, peek, recover, remote, rename,
    rescue, restart, restore, search, send, show, snapshot, start, status, stop, task, top, trust,
    web,
};
use crate::context::Context;
use crate::model::{OsText, names};
use crate::ops::repositories;
use crate::ui::hosts;
use crate::watcher;

pub fn main() -> std::process::ExitCode {
    clap_complete::CompleteEnv::with_factory(Cli::command).var(completions::VARIABLE).complete();
    let args = Vec::from_iter(std::env::args_os().map(OsText::new));
    let cli = Cli::parse_from(&args);
    logger::install(cli.verbose);
    let ran = Context::open()
        .and_then(|context| run_on_each_host(cli.into_command(&args)?, &args, &context));
    (ran.unwrap_or_else(could_not_run) as u8).into()
}

fn could_not_run(error: anyhow::Error) -> ExitCode {
    ::log::error!("{error:#}");
    ExitCode::CouldNotRun
}

impl Cli {
    fn into_command(self, args: &[OsText]) -> Result<Command> {
        ensure!(
            self.command.is_none() || self.status == status::Args::default(),
            "give the options after the command"
        );
        let mut command = self.command.unwrap_or(Command::Status(self.status));
        if let Command::Restart(restart) = &mut command {
            restart.ends_in_dashes = args.last().is_some_and(|last| last == "--");
        }
        Ok(command)
    }
}

/// Runs the command here and on each host that it names, for the sessions that are there.
fn run_on_each_host(mut command: Command, args: &[OsText], context: &Context) -> Result<ExitCode> {
    let names = command.swap_names(None).unwrap_or_default();
    if names.iter().all(|name| hosts::split(&context.config, name).is_none()) {
        return command.run(context);
    }
    let records = context.store.read()?;
    let is_here = |name: &str| match command {
        Command::Start(_) => repositories::find(Some(name.as_ref()), &context.config.roots).is_ok(),
        _ => names::find(&records, name).is_ok(),
    };
    let (mut own, mut by_host) = (Vec::new(), BTreeMap::<_, Vec<String>>::new());
    for word in &names {
        match hosts::split(&context.config, word).filter(|_| !is_here(word)) {
            Some((host, name)) => by_host.entry(host).or_default().push(name.into()),
            None => own.push(word.clone()),
        }
    }
    let machines = by_host.len() + usize::from(!own.is_empty());
    let is_json = args.iter().take_while(|word| *word != "--").any(|word| word == "--json");
    ensure!(!is_json || machines == 1, "--json takes the sessions of one host at a time");
    let mut codes = Vec::new();
    for (host, names) in by_host {
        let line = CommandLine { args: args.to_vec(), names };
        let ran = match &command {
            Command::Attach(_) | Command::Start(start::Args { attach: true, .. }) => {
                Err(line.on_terminal(host)?.exec()).context("cannot run ssh")
            }
            Command::Send(send) => {
                line.run_on(host, &send.piped_text()?.unwrap_or_default(), Prints::Answer)
            }
            Command::Peek(_) => line.run_on(host, "", Prints::Answer),
            _ => line.run_on(host, "", if is_json { Prints::Json } else { Prints::Text }),
        };
        codes.push(ran.unwrap_or_else(could_not_run));
    }
    if !own.is_empty() {
        command.swap_names(Some(own));
        codes.push(command.run(context)?);
    }
    let worst = codes.into_iter().max().unwrap_or(ExitCode::Success);
    Ok(if names.len() == 1 { worst } else { worst.min(ExitCode::Attention) })
}

/// Runs what another host has sent. That is only ever about this machine's own sessions.
fn run_for_other_host(line: CommandLine, context: &Context) -> Result<ExitCode> {
    let mut command = Cli::try_parse_from(&line.args)?.into_command(&line.args)?;
    ensure!(
        !line.names.is_empty() && command.swap_names(Some(line.names)).is_some(),
        "that command is not run for another host"
    );
    if let Command::Start(start) = &mut command {
        start.is_for_other_host = true;
    }
    command.run(context)
}

impl Command {
    /// Returns the sessions that it names, if it is one that does, and puts `new` in their place.
    fn swap_names(&mut self, new: Option<Vec<String>>) -> Option<Vec<String>> {
        fn swap<T: Clone>(slot: &mut T, new: Option<T>) -> T {
            new.map_or(slot.clone(), |new| std::mem::replace(slot, new))
        }
        let one = new.as_ref().and_then(|names| names.first().cloned());
        Some(match self {
            Self::Wake(Names { names })
            | Self::Stop(Names { names })
            | Self::Forget(Names { names })
            | Self::Trust(Names { names })
            | Self::Dismiss(NamesOrAll { names, .. })
            | Self::Continue(carry_on::Args { which: NamesOrAll { names, .. }, .. })
            | Self::Park(park::Args { names, .. })
            | Self::Restart(restart::Args { names, .. })
            | Self::Restore(restore::Args { names, .. }) => swap(names, new),
            Self::Send(send::Args { name, .. })
            | Self::Show(show::Args { name, .. })
            | Self::Rename(rename::Args { name, .. }) => vec![swap(name, one)],
            Self::Attach(attach::Args { name })
            | Self::Peek(peek::Args { name, .. })
            | Self::Adopt(adopt::Args { name })
            | Self::Log(log::Args { name }) => Vec::from_iter(swap(name, one.map(Some))),
            Self::Start(start::Args { place, .. }) => Vec::from_iter(
                swap(place, one.map(|one| Some(one.into())))
                    .map(|place| place.to_string_lossy().into()),
            ),
            _ => return None,
        })
    }

    fn run(self, context: &Context) -> Result<ExitCode> {
        if !matches!(
            self,
            Self::Check(_) | Self::Task(_) | Self::Remote(_) | Self::Completions(_) | Self::Manual
        ) {
            context.config.problems.iter().for_each(|problem| ::log::warn!("{problem}"));
            crate::agents::problems().iter().for_each(|problem| ::log::warn!("{problem}"));
        }
        match self {
            Self::Status(args) => status::run(args, context),
            Self::Start(args) => start::run(args, context),
            Self::Top(args) => top::run(args, context),
            Self::Trust(args) => trust::run(args, context),
            Self::Web(args) => web::run(args, context),
            Self::Agents(args) => agents::run(args, context),
            Self::Attach(args) => attach::run(args, context),
            Self::Peek(args) => peek::run(args, context),
            Self::Send(args) => send::run(args, context),
            Self::Continue(args) => carry_on::run(args, context),
            Self::Search(args) => search::run(args, context),
            Self::Rescue(args) => rescue::run(args, context),
            Self::Rename(args) => rename::run(args, context),
            Self::Check(args) => check::run(args, context),
            Self::Install(args) => install::run(args, context),
            Self::Uninstall => install::uninstall(context),
            Self::Snapshot(args) => snapshot::run(args, context),
            Self::Restore(args) => restore::run(args, context),
            Self::Watch => match watcher::run(Context::open()?)? {},
            Self::Restart(args) => restart::run(args, context),
            Self::Adopt(args) => adopt::run(args, context),
            Self::Park(args) => park::run(args, context),
            Self::Wake(names) => park::wake(names, context),
            Self::Dismiss(args) => dismiss::run(args, context),
            Self::Stop(names) => stop::run(names, context),
            Self::Forget(names) => forget::run(names, context),
            Self::Show(args) => show::run(args, context),
            Self::Log(args) => log::run(args, context),
            Self::History => history::run(context),
            Self::Notify => notify::run(context),
            Self::Move(args) => moving::run(args, context),
            Self::Backup(args) => backup::run(args, context),
            Self::Recover(args) => recover::run(args, context),
            Self::Remote(args) => remote::run(args, context, run_for_other_host),
            Self::Export(args) => export::run(args, context),
            Self::Import(args) => import::run(args, context),
            Self::Completions(args) => completions::run(args),
            Self::Manual => manual::run::<Cli>(),
            Self::Task(task) => task::run(task, context),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }
}
