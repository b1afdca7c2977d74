//! What every operation is given.

use std::path::PathBuf;

use anyhow::Result;

use crate::config::{self, Config};
use crate::model::{MachineId, OsText, Problem, Records};
use crate::store::Store;
use crate::{agents, host, tmux};

pub struct Context {
    pub store: Store,
    pub config: Config,
    pub machine: MachineId,
}

impl Context {
    pub fn open() -> Result<Self> {
        Ok(Self {
            store: Store::open(host::boot_id())?,
            config: Config::load(&agents::names()),
            machine: host::machine_id().into(),
        })
    }

    /// Tells this okaeri from any other, whatever its host is called.
    pub fn installation(&self) -> String {
        crate::format::key(&format!("{} {}", self.machine, self.store.root().display()))
    }

    pub fn has_watcher(&self) -> bool {
        self.store.has_watcher(&self.machine)
    }

    /// The program that the config names for an agent, or else the agent's name.
    pub fn program_for(&self, agent: &str) -> OsText {
        let configured = self.config.agents.get(agent).and_then(|agent| agent.program.as_deref());
        OsText::new(config::expand_home(configured.unwrap_or(agent)))
    }
}

/// Finds tmux, on this PATH or on that of a session.
pub fn tmux_program(records: &Records) -> Result<PathBuf, Problem> {
    tmux::locate(records.sessions.iter().filter_map(|session| session.launch.env.get("PATH")))
}
