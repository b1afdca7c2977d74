//! The command line. The help, the man page and the completions are all made from this.

use clap::{Parser, Subcommand};

use super::names::{Names, NamesOrAll, Scope};
use super::{
    adopt, agents, attach, backup, carry_on, check, completions, export, import, install, log,
    moving, park, peek, recover, remote, rename, rescue, restart, restore, search, send, show,
    snapshot, start, status, task, web,
};

/// Brings AI coding agents in tmux back after a reboot, with the same name, directory and
/// conversation
#[derive(Parser)]
#[command(
    name = "okaeri",
    version,
    after_help = "Exit status: 0 if all is well, 1 if a session needs attention, 2 if the command could not run."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub status: status::Args,
    /// Explain each step on stderr, such as why a pane is or is not adopted
    #[arg(long, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the kept sessions (the default)
    #[command(visible_alias = "ls")]
    Status(status::Args),
    /// Start an agent in a new tmux session, and keep it
    #[command(visible_alias = "code")]
    Start(start::Args),
    /// Show the sessions live, and act on them with keys
    Top(Scope),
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
    Trust(Names),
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
    Dismiss(NamesOrAll),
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
    /// Move a session and its work to another machine, over ssh
    Move(moving::Args),
    /// Copy the sessions, their work and the config to a restic repository
    Backup(backup::Args),
    /// Take in the sessions of a backup; they wait for `restore`
    Recover(recover::Args),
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
    #[command(hide = true)]
    Remote(remote::Args),
}
