//! Work that is done by a process of its own, so that the watcher stays small and quick.

use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::model::SessionId;
use crate::{child, host};

/// The subcommands of `okaeri chore`.
#[derive(Clone, Debug, PartialEq, clap::Subcommand)]
pub enum BackgroundTask {
    /// Restore all that is waiting, as the watcher starts
    Boot,
    /// Restore these sessions, if they are still down
    Revive { ids: Vec<SessionId> },
    /// Restart a session that has not regained its link
    Relink { id: SessionId },
    /// Park a session, if it is still idle
    Park { id: SessionId },
    /// Restart a used session that has lost its link, if it is still idle
    RelinkUsed { id: SessionId },
    /// Prompt a session whose usage limit has ended, if it is still idle
    Continue { id: SessionId },
    /// Restart a session that holds too much memory, if it is still idle
    FreeMemory { id: SessionId },
    /// Send the notifications that are waiting
    Deliver,
    /// Find out whether new sessions could come back
    Examine,
    /// End a session once its turn is over
    Later { action: EndAction, id: SessionId },
}

/// A command that ends a session's agent.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum EndAction {
    Stop,
    Park,
    Restart,
}

/// What the watcher does to an idle session if the config asks for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdleAction {
    Park,
    RelinkUsed,
    Continue,
    FreeMemory,
}

impl BackgroundTask {
    /// The sessions that it is about.
    fn ids(&self) -> &[SessionId] {
        match self {
            Self::Boot | Self::Deliver | Self::Examine => &[],
            Self::Revive { ids } => ids,
            Self::Relink { id }
            | Self::Park { id }
            | Self::RelinkUsed { id }
            | Self::Continue { id }
            | Self::FreeMemory { id }
            | Self::Later { id, .. } => std::slice::from_ref(id),
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Boot => "boot",
            Self::Revive { .. } => "revive",
            Self::Relink { .. } => "relink",
            Self::Park { .. } => "park",
            Self::RelinkUsed { .. } => "relink-used",
            Self::Continue { .. } => "continue",
            Self::FreeMemory { .. } => "free-memory",
            Self::Deliver => "deliver",
            Self::Examine => "examine",
            Self::Later { .. } => "later",
        }
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(host::current_program()?);
        command.args(["chore", self.name()]);
        if let Self::Later { action, .. } = self {
            command.args(action.to_possible_value().map(|value| value.get_name().to_owned()));
        }
        command.args(self.ids()).stdin(Stdio::null()).current_dir("/");
        Ok(command)
    }

    pub fn spawn(&self) -> Result<Child> {
        self.command()?.env_remove("NOTIFY_SOCKET").spawn().context("cannot run okaeri again")
    }

    /// Runs it so that it outlives this command and holds none of its pipes.
    pub fn detach(&self) -> Result<()> {
        let mut command = self.command()?;
        child::setsid(command.stdout(Stdio::null()).stderr(Stdio::null()));
        command.spawn().map(drop).context("cannot run okaeri again")
    }
}
