//! `last-expiry.json`: what the clock said when okaeri last looked for expired records.

use anyhow::Result;

use super::directory::Store;
use super::files;
use super::records::Edit;
use crate::model::Clock;

const FILE: &str = "last-expiry.json";

impl Store {
    pub fn last_expiry(&self) -> Option<Clock> {
        files::read_json(&self.root.join(FILE))
    }

    pub fn set_last_expiry(&self, _edit: &Edit, clock: &Clock) -> Result<()> {
        Ok(files::replace(&self.root.join(FILE), &serde_json::to_vec(clock)?)?)
    }
}
