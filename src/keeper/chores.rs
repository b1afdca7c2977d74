//! Work that is done by a process of its own, so that the watcher stays small and quick.

use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::Halt;
use crate::host::{self, terminal};

#[derive(Clone, Debug, PartialEq, clap::Subcommand)]
pub enum Chore {
    /// Restore all that is waiting, as the watcher starts
    Boot,
    /// Restore these records, if they are still lost
    Revive { ids: Vec<String> },
    /// Restart a session that has not regained its Remote Control link
    Relink { id: String },
    /// Park a session, if it is still idle
    Park { id: String },
    /// Send the notifications that are waiting
    Deliver,
    /// Halt a session once its turn is over
    Later { halt: Halt, id: String },
}

impl Chore {
    /// The records that it is about.
    pub fn ids(&self) -> &[String] {
        match self {
            Self::Boot | Self::Deliver => &[],
            Self::Revive { ids } => ids,
            Self::Relink { id } | Self::Park { id } | Self::Later { id, .. } => {
                std::slice::from_ref(id)
            }
        }
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(host::current_program()?);
        command.arg("chore").arg(match self {
            Self::Boot => "boot",
            Self::Revive { .. } => "revive",
            Self::Relink { .. } => "relink",
            Self::Park { .. } => "park",
            Self::Deliver => "deliver",
            Self::Later { .. } => "later",
        });
        if let Self::Later { halt, .. } = self {
            command.args(halt.to_possible_value().map(|value| value.get_name().to_owned()));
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
        terminal::setsid(command.stdout(Stdio::null()).stderr(Stdio::null()));
        command.spawn().map(drop).context("cannot run okaeri again")
    }
}
