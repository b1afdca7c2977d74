//! Where okaeri is installed.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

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
