//! Running a service manager's commands, and writing its files.

use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use crate::host::child;

/// Runs a command and gives its output, whatever its exit status.
pub fn output(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    child::output(command, Duration::from_secs(100))
        .with_context(|| format!("cannot run {program}"))
}

/// Runs a command that has to succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let output = output(command)?;
    if !output.status.success() {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = words.map(|word| word.display()).join(" ");
        bail!("`{line}` failed: {}", child::error_message(&output));
    }
    Ok(())
}

/// Writes a definition unless it is there already, and says which.
pub fn write_definition(path: &std::path::Path, text: &str) -> Result<String> {
    if std::fs::read(path).is_ok_and(|present| present == text.as_bytes()) {
        return Ok(format!("{} is up to date", path.display()));
    }
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = std::fs::File::create(path)?;
        std::io::Write::write_all(&mut file, text.as_bytes())?;
        file.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(format!("wrote {}", path.display()))
}
