//! `backup/<machine>.json`: how the backups have gone.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::directory::Store;
use super::files;
use crate::model::MachineId;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Backups {
    /// Marks this installation's snapshots. A machine that takes over its name gets another.
    pub tag: String,
    /// Stands for the repository, and for all that its latest snapshot holds.
    pub fingerprint: String,
    /// When that snapshot was last known to be up to date.
    pub current: Option<Timestamp>,
    pub attempted: Timestamp,
    pub thinned: Timestamp,
    /// How many have failed in a row, and why the last did.
    pub failures: u32,
    pub error: String,
    /// How many in a row have been made, but lack something. `error` then says what.
    pub incomplete: u32,
}

impl Store {
    /// An unreadable file costs one backup that was not needed.
    pub fn backups(&self, machine: &MachineId) -> Backups {
        files::read_json(&self.machine_file("backup", machine)).unwrap_or_default()
    }

    pub fn write_backups(&self, machine: &MachineId, backups: &Backups) -> Result<()> {
        self.directory("backup")?;
        let path = self.machine_file("backup", machine);
        Ok(files::replace(&path, &serde_json::to_vec_pretty(backups)?)?)
    }
}
