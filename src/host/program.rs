//! Where programs are installed, and running okaeri itself for a task.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::child;
use crate::model::lifecycle::Task;
use crate::model::{Environment, OsText, SessionId};

/// This program's path, which still holds after an upgrade has replaced the file.
pub fn current_program() -> Result<PathBuf> {
    let path = env::current_exe().context("cannot tell where okaeri is installed")?;
    Ok(strip_deleted_suffix(path))
}

/// Removes the ` (deleted)` that Linux adds to the path of a file that has been replaced.
pub fn strip_deleted_suffix(path: PathBuf) -> PathBuf {
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    replaced.map(PathBuf::from).unwrap_or(path)
}

/// Finds a program as a shell with this environment would, and leaves links as they are.
pub fn find_program(program: &OsText, env: &Environment, directory: &Path) -> Option<PathBuf> {
    which::which_in(program, Some(env.get("PATH").cloned().unwrap_or_default()), directory).ok()
}

/// The command that carries out a task for some sessions.
pub fn chore(task: Task, ids: &[SessionId]) -> Result<Command> {
    let name = task.to_possible_value().expect("every task has a name");
    let mut command = Command::new(current_program()?);
    command.args(["chore", name.get_name()]).args(ids);
    command.stdin(Stdio::null()).current_dir("/").env_remove("NOTIFY_SOCKET");
    Ok(command)
}

/// Starts a task so that it outlives this command and holds none of its pipes.
pub fn detach(task: Task, ids: &[SessionId]) -> Result<()> {
    let mut command = chore(task, ids)?;
    child::setsid(command.stdout(Stdio::null()).stderr(Stdio::null()));
    command.spawn().map(drop).context("cannot run okaeri again")
}
