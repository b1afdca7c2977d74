//! The log that `okaeri log` shows: `events.jsonl`, and the file that it last replaced.

use std::fs;
use std::io::Write;

use anyhow::Result;

use super::directory::Store;
use super::files;
use crate::model::Event;

const CURRENT: &str = "events.jsonl";
const PREVIOUS: &str = "events.1.jsonl";
const ROTATE_AT: u64 = 2 << 20;

impl Store {
    /// Appends events to the log. A failure costs only the log, so it is a warning.
    pub fn log(&self, events: &[Event]) {
        if !events.is_empty()
            && let Err(error) = self.append(events)
        {
            log::warn!("cannot write {}: {error:#}", self.root.join(CURRENT).display());
        }
    }

    fn append(&self, events: &[Event]) -> Result<()> {
        let path = self.root.join(CURRENT);
        if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > ROTATE_AT) {
            fs::rename(&path, self.root.join(PREVIOUS))?;
        }
        let lines = files::json_lines(events)?;
        Ok(files::private().append(true).create(true).open(path)?.write_all(&lines)?)
    }

    /// Reads the log, oldest event first. Damaged lines are skipped.
    pub fn events(&self) -> Vec<Event> {
        let mut bytes = Vec::new();
        for path in [PREVIOUS, CURRENT].map(|name| self.root.join(name)) {
            match files::if_found(fs::read(&path)) {
                Ok(found) => bytes.extend(found.unwrap_or_default()),
                Err(error) => log::warn!("cannot read {}: {error}", path.display()),
            }
        }
        let lines = bytes.split(|&byte| byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
