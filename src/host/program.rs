//! Where okaeri is installed.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::model::{Environment, OsText};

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
