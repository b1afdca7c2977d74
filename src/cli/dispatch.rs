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
    let cli = Cli::parse_from(args.iter().map(|word| word.to_os_string()));
    logger::install(cli.verbose);
    let code = Context::open()
        .and_then(|context| run_on_each_host(cli.into_command(&args)?, args, &context));
    (code.inspect_err(|error| ::log::error!("{error:#}")).unwrap_or(ExitCode::CouldNotRun) as u8)
        .into()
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
fn run_on_each_host(
    mut command: Command,
    args: Vec<OsText>,
    context: &Context,
) -> Result<ExitCode> {
    let Some(names) = command
        .swap_names(None)
        .filter(|names| names.iter().any(|name| hosts::split(&context.config, name).is_some()))
    else {
        return command.run(context);
    };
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
        let line = CommandLine { args: args.clone(), names };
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
        codes.push(
            ran.inspect_err(|error| ::log::error!("{error:#}")).unwrap_or(ExitCode::CouldNotRun),
        );
    }
    if !own.is_empty() {
        command.swap_names(Some(own));
        codes.push(command.run(context)?);
    }
    let worst = codes.into_iter().max().unwrap_or(ExitCode::Success);
    Ok(if names.len() == 1 { worst } else { worst.min(ExitCode::Attention) })
}

/// Runs what another host has sent. That is only ever about this machine's own sessions.
fn run_for_other_host(
    CommandLine { args, names }: CommandLine,
    context: &Context,
) -> Result<ExitCode> {
    let mut command =
        Cli::try_parse_from(args.iter().map(|word| word.to_os_string()))?.into_command(&args)?;
    ensure!(
        !names.is_empty() && command.swap_names(Some(names)).is_some(),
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
            Command::Check(_)
                | Command::Task(_)
                | Command::Remote(_)
                | Command::Completions(_)
                | Command::Manual
        ) {
            context.config.problems.iter().for_each(|problem| ::log::warn!("{problem}"));
            crate::agents::problems().iter().for_each(|problem| ::log::warn!("{problem}"));
        }
        match self {
            Command::Status(args) => status::run(args, context),
            Command::Start(args) => start::run(args, context),
            Command::Top(args) => top::run(args, context),
            Command::Trust(args) => trust::run(args, context),
            Command::Web(args) => web::run(args, context),
            Command::Agents(args) => agents::run(args, context),
            Command::Attach(args) => attach::run(args, context),
            Command::Peek(args) => peek::run(args, context),
            Command::Send(args) => send::run(args, context),
            Command::Continue(args) => carry_on::run(args, context),
            Command::Search(args) => search::run(args, context),
            Command::Rescue(args) => rescue::run(args, context),
            Command::Rename(args) => rename::run(args, context),
            Command::Check(args) => check::run(args, context),
            Command::Install(args) => install::run(args, context),
            Command::Uninstall => install::uninstall(context),
            Command::Snapshot(args) => snapshot::run(args, context),
            Command::Restore(args) => restore::run(args, context),
            Command::Watch => match watcher::run(Context::open()?)? {},
            Command::Restart(args) => restart::run(args, context),
            Command::Adopt(args) => adopt::run(args, context),
            Command::Park(args) => park::run(args, context),
            Command::Wake(names) => park::wake(names, context),
            Command::Dismiss(args) => dismiss::run(args, context),
            Command::Stop(names) => stop::run(names, context),
            Command::Forget(names) => forget::run(names, context),
            Command::Show(args) => show::run(args, context),
            Command::Log(args) => log::run(args, context),
            Command::History => history::run(context),
            Command::Notify => notify::run(context),
            Command::Move(args) => moving::run(args, context),
            Command::Backup(args) => backup::run(args, context),
            Command::Recover(args) => recover::run(args, context),
            Command::Remote(args) => {
                remote::run(args, context, |line| run_for_other_host(line, context))
            }
            Command::Export(args) => export::run(args, context),
            Command::Import(args) => import::run(args, context),
            Command::Completions(args) => completions::run(args),
            Command::Manual => manual::run::<Cli>(),
            Command::Task(task) => task::run(task, context),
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
