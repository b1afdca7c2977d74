//! What can happen next to a session, and the tasks that do it.

use std::time::Duration;

use clap::ValueEnum;

use crate::model::notice::Notice;
use crate::model::wish::Want;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Start {
        after: Duration,
    },
    /// End its agent, or prompt it.
    Act {
        task: Task,
        after: Duration,
    },
    /// It is to be wanted closed, as a person has ended it, or parked, as the config says.
    Leave {
        want: Want,
        why: String,
        after: Duration,
    },
    /// It is not as it is wanted, and only a person can change that.
    Hold(Notice),
    Nothing,
}

/// Work that the watcher leaves to `okaeri chore`, so that it stays small and quick itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum Task {
    /// Start all that is due, as the watcher starts.
    Boot,
    /// Send the notifications that are waiting.
    Deliver,
    /// Find out whether new sessions could come back.
    Examine,
    /// Erase what has expired.
    Expire,
    /// Run `okaeri backup`.
    Backup,
    /// Tell the user's ntfy or ping address that the machine is up.
    Heartbeat,
    /// Run `okaeri web`.
    Web,
    /// Start a session that is wanted and down.
    Revive,
    /// The same for an agent's server, which is never given up.
    Serve,
    /// Carry out a stop, park or restart that its command did not live to finish.
    Finish,
    /// Restart a session that nobody has used, to regain its Remote Control link.
    Relink,
    /// The same for a session that has been used.
    RelinkUsed,
    /// Park a session that has been idle for long.
    Park,
    /// Prompt a session whose usage limit has ended.
    Continue,
    /// Prompt a session whose turn has ended in an API error.
    Retry,
    /// Restart a session that has grown past the memory limit.
    FreeMemory,
}

impl Task {
    /// What it does, for the log.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Boot => "restoring what is waiting",
            Self::Deliver => "sending notifications",
            Self::Examine => "examining new sessions",
            Self::Expire => "erasing what has expired",
            Self::Backup => "backing up",
            Self::Heartbeat => "reporting that the machine is up",
            Self::Web => "starting the web server",
            Self::Serve | Self::Revive => "starting it again",
            Self::Finish => "finishing what was asked",
            Self::Relink | Self::RelinkUsed => "restarting it for its link",
            Self::Park => "parking it",
            Self::Continue => "continuing it after its limit",
            Self::Retry => "continuing it after an API error",
            Self::FreeMemory => "restarting it to free memory",
        }
    }
}
