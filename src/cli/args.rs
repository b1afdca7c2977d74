//! The command line. The help, the man page and the completions are all made from this.

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser, Subcommand};

use super::exit_code::ExitCode;
use super::names::Names;
use super::{
    adopt, agents, attach, carry_on, check, completions, dismiss, export, forget, history, import,
    install, log, logger, manual, notify, park, peek, rename, rescue, restart, restore, search,
    send, show, snapshot, start, status, stop, task, top, trust, web,
};
use crate::context::Context;
use crate::watcher;

/// Brings AI coding agents in tmux back after a reboot, with the same name, directory and
/// conversation
#[derive(Parser)]
#[command(
    name = "okaeri",
    version,
    after_help = "Exit status: 0 if all is well, 1 if a session needs attention, 2 if the command could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    status: status::Args,
    /// Explain each step on stderr, such as why a pane is or is not adopted
    #[arg(long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the kept sessions (the default)
    #[command(visible_alias = "ls")]
    Status(status::Args),
    /// Start an agent in a new tmux session, and keep it
    #[command(visible_alias = "code")]
    Start(start::Args),
    /// Show the sessions live, and act on them with keys
    Top(top::Args),
    /// Serve a page from which a phone can wake and start sessions
    Web(web::Args),
    /// Go to a session, waking it if it is parked
    Attach(attach::Args),
    /// Print a session's last answer, or the question that it is asking
    Peek(peek::Args),
    /// Give an idle session one prompt, waking it if it is parked
    Send(send::Args),
    /// Tell sessions what work they have lost, and ask them to carry on
    Continue(carry_on::Args),
    /// Print the folder-trust dialog that a session waits at, and answer yes
    Trust(trust::Args),
    /// Find the conversations in which you or an agent said something
    Search(search::Args),
    /// Tell whether it is safe to reboot now, and how to make it so
    #[command(visible_alias = "doctor")]
    Check(check::Args),
    /// Install the service that restores at boot, and adopt what is running
    Install(install::Args),
    /// Remove the service; sessions and records stay
    Uninstall,
    /// Record the agents that are running now
    Snapshot(snapshot::Args),
    /// Bring back what is waiting, or the sessions named
    Restore(restore::Args),
    /// List the conversations that a reboot ended before okaeri kept them, and reopen them
    Rescue(rescue::Args),
    /// Restore what is waiting, then keep the records up to date
    Watch,
    /// Move sessions to the agent's installed version, one at a time
    Restart(restart::Args),
    /// Move a session from another terminal or the background into tmux
    Adopt(adopt::Args),
    /// End idle sessions to free their memory, until they are woken
    Park(park::Args),
    /// Bring parked sessions back
    Wake(Names),
    /// Clear the notices of sessions
    Dismiss(dismiss::Args),
    /// Rename a session, or one of the agents that share a tmux session
    Rename(rename::Args),
    /// End sessions for good; `restore NAME` reopens one within 30 days
    Stop(Names),
    /// Erase records and their copies; a running agent keeps running
    Forget(Names),
    /// Show all that is on record about a session
    Show(show::Args),
    /// Tell what happened to each session and why, across boots
    Log(log::Args),
    /// List the generations of the records, for `restore --from`
    History,
    /// Send a test message through each notification channel
    Notify,
    /// Write sessions and their conversations to a file, for another machine
    Export(export::Args),
    /// Take in an export; its sessions wait for `restore`
    Import(import::Args),
    /// List the agents that okaeri can keep, print a description, or try one on a pane
    Agents(agents::Args),
    /// Print the script that makes a shell complete commands and session names
    Completions(completions::Args),
    /// Print the man page
    #[command(hide = true)]
    Manual,
    #[command(hide = true, name = "chore")]
    Task(task::Args),
}

pub fn main() -> std::process::ExitCode {
    clap_complete::CompleteEnv::with_factory(Cli::command).var(completions::VARIABLE).complete();
    let cli = Cli::parse();
    logger::install(cli.verbose);
    match Context::open().and_then(|context| cli.run(&context)) {
        Ok(code) => (code as u8).into(),
        Err(error) => {
            ::log::error!("{error:#}");
            2.into()
        }
    }
}

impl Cli {
    fn run(self, context: &Context) -> Result<ExitCode> {
        ensure!(
            self.command.is_none() || self.status == status::Args::default(),
            "give the options after the command"
        );
        let command = self.command.unwrap_or(Command::Status(self.status));
        if !matches!(
            command,
            Command::Check(_) | Command::Task(_) | Command::Completions(_) | Command::Manual
        ) {
            context.config.problems.iter().for_each(|problem| ::log::warn!("{problem}"));
            crate::agents::problems().iter().for_each(|problem| ::log::warn!("{problem}"));
        }
        match command {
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
            Command::Uninstall => install::uninstall(),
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
            Command::Export(args) => export::run(args, context),
            Command::Import(args) => import::run(args, context),
            Command::Completions(args) => completions::run(args),
            Command::Manual => manual::run::<Self>(),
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
