//! The service manager that starts the watcher at boot.

mod launchd;
mod systemd;
mod systemd_unit;

use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::child;
use crate::model::{Environment, OsText};

/// What a service definition is made from.
#[derive(Default)]
pub struct Definition {
    pub program: PathBuf,
    /// So that the service finds the same state, config and tmux as the command line.
    pub env: Environment,
    /// Run by the system's manager on the user's behalf.
    pub system: bool,
    /// Installed through sudo, so this process's own environment is root's and not the user's.
    pub for_sudoer: bool,
}

/// What installing or removing did, and what it left for the user.
#[derive(Default)]
pub struct Steps {
    pub done: Vec<String>,
    pub remaining: Vec<String>,
}

/// Something about the service that would keep it from starting at boot.
pub struct ServiceProblem {
    pub what: String,
    pub fix: String,
}

pub trait Manager {
    fn is_present(&self) -> bool;
    fn text(&self, definition: &Definition) -> Result<String>;
    fn install(&self, definition: &Definition) -> Result<Steps>;
    fn uninstall(&self) -> Result<Steps>;
    fn problems(&self) -> Vec<ServiceProblem>;
    /// What the service's environment would be, before the login shell has added to it.
    fn bare_path(&self) -> &'static str;

    /// Whether the system is shutting down. When that cannot be told, it may be.
    fn is_stopping(&self) -> bool {
        false
    }

    /// Ways to run a tmux server so that it outlives both the service and the login, best first.
    fn server_prefixes(&self) -> Vec<Vec<OsText>> {
        Vec::new()
    }

    /// Tells the manager that the watcher has started.
    fn signal_ready(&self) {}
}

pub fn manager() -> &'static dyn Manager {
    if cfg!(target_os = "macos") { &launchd::Launchd } else { &systemd::Systemd }
}

impl Definition {
    pub fn for_this_user(system: bool) -> Result<Self> {
        const CARRIED: &[&str] = &["PATH", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "TMUX_TMPDIR"];
        let mut env = super::own_environment();
        let for_sudoer =
            system && rustix::process::getuid().is_root() && env.contains_key("SUDO_USER");
        env.retain(|name, _| CARRIED.contains(&name.as_str()) && !for_sudoer);
        // A link on PATH outlasts the versioned file that it points to.
        let running = super::current_program()?;
        let is_running = |found: &PathBuf| {
            found.is_absolute() && found.canonicalize().is_ok_and(|real| real == running)
        };
        let program = which::which("okaeri").ok().filter(is_running).unwrap_or(running);
        Ok(Self { program, env, system, for_sudoer })
    }
}

fn ask(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    child::output(command, Duration::from_secs(100))
        .with_context(|| format!("cannot run {program}"))
}

fn run(command: &mut Command) -> Result<()> {
    let output = ask(command)?;
    if !output.status.success() {
        let words: Vec<_> = std::iter::once(command.get_program())
            .chain(command.get_args())
            .map(|word| word.to_string_lossy())
            .collect();
        bail!("`{}` failed: {}", words.join(" "), child::error_message(&output));
    }
    Ok(())
}

/// Writes a definition unless it is there already, and says which.
fn write_definition(path: &std::path::Path, text: &str) -> Result<String> {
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
