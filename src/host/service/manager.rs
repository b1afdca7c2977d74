//! What okaeri needs from a service manager.

use std::path::PathBuf;

use anyhow::Result;

use crate::host::environment::own_environment;
use crate::host::program::current_program;
use crate::model::{Environment, OsText, Problem};

/// What a service definition is made from.
#[derive(Default)]
pub struct Definition {
    pub program: PathBuf,
    /// Variables that make the service find the same state, config and tmux as the command line.
    pub env: Environment,
    /// Whether it is run by the system's manager on the user's behalf.
    pub system: bool,
    /// Whether it is installed through sudo, so that this process's environment is root's.
    pub for_sudoer: bool,
}

/// What installing or removing did, and what it left for the user.
#[derive(Default)]
pub struct Steps {
    pub done: Vec<String>,
    pub remaining: Vec<String>,
}

/// systemd or launchd.
pub trait Manager {
    /// Whether it is running on this machine.
    fn is_present(&self) -> bool;
    /// The text of the unit or plist.
    fn text(&self, definition: &Definition) -> Result<String>;
    fn install(&self, definition: &Definition) -> Result<Steps>;
    fn uninstall(&self) -> Result<Steps>;
    /// What would keep the service from starting at boot.
    fn problems(&self) -> Vec<Problem>;
    /// The `PATH` that a service starts with.
    fn bare_path(&self) -> &'static str;

    /// Whether the system is shutting down. Nothing if the manager does not say.
    fn is_stopping(&self) -> Option<bool> {
        Some(false)
    }

    /// Ways to run a tmux server so that it outlives both the service and the login, best first.
    fn server_prefixes(&self) -> Vec<Vec<OsText>> {
        Vec::new()
    }

    /// Tells the manager that the watcher has started.
    fn signal_ready(&self) {}
}

impl Definition {
    pub fn for_this_user(system: bool) -> Result<Self> {
        const CARRIED: &[&str] = &["PATH", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "TMUX_TMPDIR"];
        let mut env = own_environment();
        let for_sudoer =
            system && rustix::process::getuid().is_root() && env.contains_key("SUDO_USER");
        env.retain(|name, _| CARRIED.contains(&name.as_str()) && !for_sudoer);
        // A link on PATH outlasts the versioned file that it points to.
        let running = current_program()?;
        let is_running = |found: &PathBuf| {
            found.is_absolute() && found.canonicalize().is_ok_and(|real| real == running)
        };
        let program = which::which("okaeri").ok().filter(is_running).unwrap_or(running);
        Ok(Self { program, env, system, for_sudoer })
    }
}
