//! Follows the ties that lead through a file: one that is open, one that is written, and a log.

#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

use super::store;
use crate::agents::pattern::{Known, PathPattern, TextPattern};
use crate::agents::probe::Probe;
use crate::agents::{files, jsonl};
use crate::host::{Process, Processes};

const LARGEST_FILE: u64 = 1 << 20;
const LOG_SEARCHED: u64 = 16 << 20;

/// A process that may be the one that holds the conversation.
pub struct Holder<'a> {
    pub home: &'a Path,
    /// The pid that it knows itself by.
    pub pid: u32,
    /// Its terminal, such as `pts-3`.
    pub tty: Option<String>,
    pub open_files: Vec<PathBuf>,
    /// What was written before this is another process's.
    pub started: Timestamp,
}

/// The agent's process and those below it that have a terminal, nearest first.
pub fn holders<'a>(probe: &Probe, home: &'a Path) -> Vec<Holder<'a>> {
    let (agent, started) = (probe.process, probe.started());
    let tree = Processes::below(agent.pid).unwrap_or_default();
    let below = tree.descendants(agent).into_iter().filter(|process| process.has_terminal);
    let holder = |process: &Process| {
        let open_files = process.open_files();
        let device = open_files.iter().find_map(|file| {
            let name = file.to_str()?.strip_prefix("/dev/")?;
            (name.starts_with("pts/") || name.starts_with("ttys")).then(|| name.replace('/', "-"))
        });
        Holder { home, pid: process.inner_pid(), tty: device, open_files, started }
    };
    let mut holders: Vec<_> = [agent].into_iter().chain(below).map(holder).collect();
    // A tool that the agent runs may have a terminal of its own.
    let terminal = holders[0].tty.clone();
    holders.retain(|holder| holder.tty.is_none() || holder.tty == terminal);
    holders
}

impl Holder<'_> {
    fn known(&self) -> Known<'_> {
        // No terminal must not mean any terminal.
        Known { id: None, pid: Some(self.pid), tty: Some(self.tty.as_deref().unwrap_or("no-tty")) }
    }

    pub fn ids_in_open_files(&self, path: &PathPattern, except: &[String]) -> Vec<String> {
        // The kernel gives real paths.
        let home = self.home.canonicalize().unwrap_or_else(|_| self.home.to_owned());
        let fits = self.open_files.iter().filter_map(|file| path.fit(&home, file, self.known()));
        fits.filter_map(|found| found.id).filter(|id| !except.contains(id)).collect()
    }

    pub fn ids_in_files(&self, path: &PathPattern, text: &TextPattern) -> io::Result<Vec<String>> {
        let matcher = text.with(self.known());
        let mut ids = Vec::new();
        for found in path.find(self.home, self.known())? {
            if files::modified(&found.path) < Some(self.started) {
                continue;
            }
            let content = store::tail(&found.path, LARGEST_FILE)?;
            match found.id {
                Some(id) => ids.extend(matcher.is_in(&content).then_some(id)),
                None => ids.extend(matcher.ids_in(&content)),
            }
        }
        Ok(ids)
    }

    pub fn id_in_log(
        &self,
        path: &PathPattern,
        text: &TextPattern,
        ended: Option<&TextPattern>,
    ) -> io::Result<Logged> {
        let (opened, ended) = (text.with(self.known()), ended.map(|text| text.with(self.known())));
        let mut logs: Vec<_> = path.find(self.home, self.known())?;
        logs.retain(|log| files::modified(&log.path) >= Some(self.started));
        logs.sort_by_key(|log| std::cmp::Reverse(files::modified(&log.path)));
        let mut ended_ids = Vec::new();
        for log in logs {
            // The lines are read without a word about errors.
            store::tail(&log.path, 0)?;
            for line in jsonl::lines_backwards(&log.path, LOG_SEARCHED) {
                let line = String::from_utf8_lossy(&line);
                // Before the last boot, another process may have had this pid.
                if time_in(&line).is_some_and(|time| time.as_second() < self.started.as_second()) {
                    break;
                }
                if let Some(id) = opened.ids_in(&line).pop() {
                    let has_ended = ended_ids.contains(&id);
                    return Ok(if has_ended { Logged::Ended } else { Logged::Open(id) });
                }
                ended_ids.extend(ended.iter().flat_map(|ended| ended.ids_in(&line)));
            }
        }
        Ok(Logged::Nothing)
    }
}

/// What a log says of a process.
#[derive(Debug, PartialEq)]
pub enum Logged {
    Nothing,
    Open(String),
    /// It has left its last conversation.
    Ended,
}

/// The first time near the start of a line that names its time zone.
fn time_in(line: &str) -> Option<Timestamp> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9-]{10}T[0-9:.]{8,18}(Z|[+-][0-9:]{5})").expect("it is valid")
    });
    TIME.find(&line[..line.floor_char_boundary(80)])?.as_str().parse().ok()
}
