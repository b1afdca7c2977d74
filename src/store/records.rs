//! `records.json`: read by anyone, written under a lock and only on change.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Deserialize;

use super::{Store, files};
use crate::model::{Conversation, Event, Record, Records};
use crate::wait;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

pub(super) enum Loaded {
    Whole(Box<Records>),
    Absent,
    Damaged(String),
}

/// The records, with the lock on them.
pub struct Edit<'a> {
    pub ledger: Records,
    saved: Records,
    /// `records.json` is not what `saved` was read from.
    recovered: bool,
    store: &'a Store,
    _lock: File,
}

pub(super) fn load(path: &Path) -> Result<Loaded> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let shown = path.display();
    if fs::metadata(path).is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        bail!(
            "{shown} is over the limit of 64 MiB; move it away, and the last generation will be used"
        );
    }
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Loaded::Absent),
        read => read.with_context(|| format!("cannot read {shown}"))?,
    };
    // People mend this file by hand, and some editors add a byte order mark.
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let parsed = serde_json::from_slice::<Records>(json);
    let version = match &parsed {
        Ok(ledger) => ledger.version,
        Err(_) => serde_json::from_slice::<Versioned>(json).map_or(FORMAT, |file| file.version),
    };
    if version > FORMAT {
        bail!("{shown} has format {version}, from a newer okaeri; it is untouched: upgrade okaeri");
    }
    Ok(match parsed {
        Ok(ledger) if ledger.sessions.len() > Records::MAX_RECORDS => {
            bail!("{shown} is over the limit of 2,000 records; remove some from it")
        }
        Ok(ledger) => match ledger.sessions.iter().find(|record| !has_plain_ids(record)) {
            Some(record) => Loaded::Damaged(format!("{} has an id that is not one", record.name)),
            None => Loaded::Whole(Box::new(ledger)),
        },
        Err(error) => Loaded::Damaged(error.to_string()),
    })
}

/// Ids become file names.
fn has_plain_ids(record: &Record) -> bool {
    let conversations = record.conversations().map(|conversation| &conversation.id);
    conversations
        .chain([&record.id, &record.agent, &record.place.workspace])
        .all(|id| Conversation::is_valid_id(id))
}

pub(super) fn serialise(ledger: &Records) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(ledger)?;
    bytes.push(b'\n');
    if bytes.len() as u64 > MAX_BYTES {
        bail!("the records would be over the limit of 64 MiB; make room with `okaeri forget`");
    }
    Ok(bytes)
}

impl Store {
    pub fn records_path(&self) -> PathBuf {
        self.root.join("records.json")
    }

    pub fn read(&self) -> Result<Records> {
        Ok(self.read_or_recover()?.0)
    }

    /// Also says whether a generation had to stand in.
    fn read_or_recover(&self) -> Result<(Records, bool)> {
        let path = self.records_path();
        let problem = match load(&path)? {
            Loaded::Whole(ledger) => return Ok((*ledger, false)),
            Loaded::Absent => None,
            Loaded::Damaged(why) => Some(format!("is damaged ({why})")),
        };
        let shown = path.display();
        match (self.last_whole_generation()?, problem) {
            (None, None) => Ok((Records::default(), false)),
            (None, Some(problem)) => {
                log::warn!(
                    "{shown} {problem}, and there is no earlier generation; starting with no records"
                );
                Ok((Records::default(), true))
            }
            (Some(ledger), problem) => {
                let problem = problem.unwrap_or_else(|| "is missing".into());
                log::warn!("{shown} {problem}; using generation {}", ledger.generation);
                Ok((ledger, true))
            }
        }
    }

    pub fn edit(&self) -> Result<Edit<'_>> {
        let lock = self.lock_file("records.lock")?;
        wait::poll(Duration::from_secs(90), || lock.try_lock().ok())
            .context("another okaeri has held the records for 90 s; is it suspended?")?;
        let (ledger, recovered) = self.read_or_recover()?;
        Ok(Edit { saved: ledger.clone(), ledger, recovered, store: self, _lock: lock })
    }

    fn set_damaged_records_aside(&self) -> io::Result<()> {
        let aside =
            self.root.join(format!("records.damaged-{}.json", Timestamp::now().as_millisecond()));
        match fs::rename(self.records_path(), &aside) {
            Ok(()) => log::warn!("the damaged file is kept as {}", aside.display()),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Edit<'_> {
    pub fn commit(&mut self, events: &[Event]) -> Result<()> {
        if self.recovered || self.ledger != self.saved {
            let path = self.store.records_path();
            self.write(&path).with_context(|| {
                format!("cannot write {}; the earlier records are intact", path.display())
            })?;
        }
        self.store.log(events);
        Ok(())
    }

    fn write(&mut self, path: &Path) -> Result<()> {
        let store = self.store;
        let new_boot = self.saved.boot != store.boot;
        let new_generation = new_boot || !same_sessions(&self.saved, &self.ledger);
        self.ledger.version = FORMAT;
        self.ledger.generation = self.saved.generation + u64::from(new_generation);
        self.ledger.boot.clone_from(&store.boot);
        self.ledger.saved = Timestamp::now();
        let bytes = serialise(&self.ledger)?;

        if self.recovered {
            store.set_damaged_records_aside()?;
        } else if new_boot && self.saved.generation > 0 {
            // Its copy was not synced, and the machine may have lost power.
            store.keep_generation(&self.saved, &serialise(&self.saved)?);
        }
        while let Err(error) = files::replace(path, &bytes) {
            let full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            if !(full && store.give_up_a_generation()) {
                return Err(error.into());
            }
        }
        store.keep_generation(&self.ledger, &bytes);
        self.saved = self.ledger.clone();
        self.recovered = false;
        Ok(())
    }
}

/// A turn that starts or ends changes the file, but is not worth a generation.
fn same_sessions(a: &Records, b: &Records) -> bool {
    fn outline(record: &Record) -> impl PartialEq {
        (
            &record.id,
            &record.name,
            &record.cwd,
            record.state,
            record.conversation_id(),
            &record.launch,
        )
    }
    a.sessions.iter().map(outline).eq(b.sessions.iter().map(outline))
}
