//! The command line. The help, the man page and the completions are all made from this.

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::commands::{self, Exit};
use crate::keeper::Keeper;
use crate::keeper::chores::Chore;

/// Brings AI coding agents in tmux back after a reboot, with the same name, directory and
/// conversation
#[derive(Parser)]
#[command(
    name = "okaeri",
    version,
    args_conflicts_with_subcommands = true,
    after_help = "Exit status: 0 if all is well, 1 if a session needs attention, 2 if the command could not run."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    status: commands::status::Args,
}

#[derive(Subcommand)]
enum Command {
    /// List the kept sessions (the default)
    Status(commands::status::Args),
    /// Start an agent in a new tmux session, and keep it
    #[command(visible_alias = "code")]
    Start(commands::start::Args),
    /// Go to a session, waking it if it is parked
    Attach(commands::attach::Args),
    /// Tell whether it is safe to reboot now, and how to make it so
    #[command(visible_alias = "doctor")]
    Check(commands::check::Args),
    /// Install the service that restores at boot, and adopt what is running
    Install(commands::install::Args),
    /// Remove the service; sessions and records stay
    Uninstall,
    /// Record the agents that are running in tmux now
    Snapshot(commands::snapshot::Args),
    /// Bring back what is waiting, or the sessions named
    Restore(commands::restore::Args),
    /// Restore what is waiting, then keep the records true
    Watch,
    /// Move sessions to the agent's installed version, one at a time
    Restart(commands::restart::Args),
    /// End idle sessions to free their memory, until they are woken
    Park(commands::Names),
    /// Bring parked sessions back
    Wake(commands::Names),
    /// End sessions for good; `restore NAME` reopens one within 30 days
    Stop(commands::Names),
    /// Erase records and their copies; a running agent goes on, unkept
    Forget(commands::Names),
    /// Show all that is on record about a session
    Show(commands::show::Args),
    /// Tell what happened to each session and why, across boots
    Log(commands::log::Args),
    /// List the generations of the records, for `restore --from`
    History,
    /// Send a test message through each notification channel
    Notify,
    /// Write sessions and their conversations to a file, for another machine
    Export(commands::export::Args),
    /// Take in an export; its sessions wait for `restore`
    Import(commands::import::Args),
    /// Print the script that makes a shell complete commands and session names
    Completions(commands::completions::Args),
    /// Print the man page
    #[command(hide = true)]
    Manual,
    #[command(hide = true, subcommand)]
    Chore(Chore),
}

impl Cli {
    pub fn run(self) -> Result<Exit> {
        let keeper = &Keeper::open()?;
        let command = self.command.unwrap_or(Command::Status(self.status));
        if !matches!(
            command,
            Command::Check(_) | Command::Chore(_) | Command::Completions(_) | Command::Manual
        ) {
            keeper.config.problems.iter().for_each(|problem| log::warn!("{problem}"));
        }
        match command {
            Command::Status(args) => commands::status::run(args, keeper),
            Command::Start(args) => commands::start::run(args, keeper),
            Command::Attach(args) => commands::attach::run(args, keeper),
            Command::Check(args) => commands::check::run(args, keeper),
            Command::Install(args) => commands::install::run(args, keeper),
            Command::Uninstall => commands::install::uninstall(),
            Command::Snapshot(args) => commands::snapshot::run(args, keeper),
            Command::Restore(args) => commands::restore::run(args, keeper),
            Command::Watch => commands::watch::run(),
            Command::Restart(args) => commands::restart::run(args, keeper),
            Command::Park(names) => commands::park::run(names, keeper),
            Command::Wake(names) => commands::park::wake(names, keeper),
            Command::Stop(names) => commands::stop::run(names, keeper),
            Command::Forget(names) => commands::forget::run(names, keeper),
            Command::Show(args) => commands::show::run(args, keeper),
            Command::Log(args) => commands::log::run(args, keeper),
            Command::History => commands::history::run(keeper),
            Command::Notify => commands::notify::run(keeper),
            Command::Export(args) => commands::export::run(args, keeper),
            Command::Import(args) => commands::import::run(args, keeper),
            Command::Completions(args) => commands::completions::run(args),
            Command::Manual => commands::manual::run::<Self>(),
            Command::Chore(chore) => commands::chore::run(chore, keeper),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_definition_is_consistent() {
        super::Cli::command().debug_assert();
    }
}
