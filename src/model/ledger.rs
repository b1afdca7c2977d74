use std::collections::HashMap;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ProcessId, Record, State, Workspace};

/// All the records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    pub version: u32,
    pub generation: u64,
    /// The boot in which this generation was written, and when.
    pub boot: String,
    pub saved: Timestamp,
    pub sessions: Vec<Record>,
    /// The tmux sessions that hold more than their records say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workspaces: Vec<Workspace>,
    /// Live processes that must not be adopted again.
    pub forgotten: Vec<ProcessId>,
    /// Leftover registry files that have been counted.
    pub seen_leftovers: Vec<String>,
}

impl Records {
    pub const MAX_RECORDS: usize = 2000;

    pub fn get(&self, id: &str) -> Option<&Record> {
        self.sessions.iter().find(|record| record.id == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Record> {
        self.sessions.iter_mut().find(|record| record.id == id)
    }

    pub fn new_id(&self) -> String {
        loop {
            let id = format!("{:08x}", fastrand::u32(..));
            if self.get(&id).is_none() {
                return id;
            }
        }
    }

    pub fn add(&mut self, record: Record) -> Result<()> {
        if self.sessions.len() >= Self::MAX_RECORDS {
            bail!(
                "cannot keep {}: the limit of 2,000 records is reached; make room with `okaeri forget`",
                record.name
            );
        }
        self.sessions.push(record);
        Ok(())
    }

    /// Replaces the record of the same id, or adds it.
    pub fn put(&mut self, record: Record) -> Result<()> {
        match self.get_mut(&record.id) {
            Some(known) => *known = record,
            None => self.add(record)?,
        }
        Ok(())
    }

    /// Removes records, and each workspace that they were the last of. False if there were none.
    pub fn erase(&mut self, ids: &[&str]) -> bool {
        let erased: Vec<_> =
            self.sessions.extract_if(.., |record| ids.contains(&record.id.as_str())).collect();
        self.workspaces.retain(|workspace| {
            let is_in_it = |record: &Record| record.place.workspace == workspace.id;
            !erased.iter().any(is_in_it) || self.sessions.iter().any(is_in_it)
        });
        !erased.is_empty()
    }

    /// What to type for each record, by id: its name, or `name@id` where the name is not enough.
    pub fn labels(&self) -> HashMap<&str, String> {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for record in self.sessions.iter().filter(|r| r.state != State::Closed) {
            *uses.entry(&record.name).or_default() += 1;
        }
        let label = |record: &Record| {
            let own = usize::from(record.state != State::Closed);
            if uses.get(record.name.as_str()).is_some_and(|&n| n > own) {
                record.full_name()
            } else {
                record.name.clone()
            }
        };
        let labelled = self.sessions.iter().map(|r| (r.id.as_str(), label(r)));
        labelled.collect()
    }

    /// The records that a word on the command line means: the open ones, or else the last closed.
    pub fn named(&self, word: &str) -> Result<Vec<&Record>> {
        let matches = |r: &&Record| r.name == word || r.id == word || r.full_name() == word;
        let (closed, open): (Vec<_>, Vec<_>) =
            (self.sessions.iter().filter(matches)).partition(|r| r.state == State::Closed);
        if !open.is_empty() {
            return Ok(open);
        }
        if let Some(latest) = closed.into_iter().max_by_key(|record| record.since) {
            return Ok(vec![latest]);
        }
        let likeness = |name: &&String| (strsim::jaro_winkler(word, name) * 1000.0) as u32;
        let names = self.sessions.iter().map(|record| &record.name);
        match names.filter(|name| likeness(name) > 800).max_by_key(likeness) {
            Some(near) => bail!("no session is named {word}; did you mean {near}?"),
            None => bail!("no session is named {word}; `okaeri status --all` lists them"),
        }
    }

    /// The one record that a word means, a live one first.
    pub fn one_named(&self, word: &str) -> Result<&Record> {
        let mut found = self.named(word)?;
        if found.iter().any(|record| record.state.is_live()) {
            found.retain(|record| record.state.is_live());
        }
        if let [only] = found[..] {
            return Ok(only);
        }
        let choices: Vec<_> = (found.iter())
            .map(|record| format!("\n  {}  {}", record.full_name(), record.cwd))
            .collect();
        bail!("{word} means several sessions; name one:{}", choices.concat())
    }
}

impl Record {
    pub fn full_name(&self) -> String {
        format!("{}@{}", self.name, self.id)
    }
}
