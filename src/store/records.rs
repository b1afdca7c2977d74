//! `records.json`: read by anyone, written under a lock and only on change.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::directory::Store;
use super::files;
use super::records_file::{FORMAT, Loaded, load, serialise};
use crate::model::{Event, Records, Session};
use crate::wait;

/// The records, with the lock on them.
pub struct Edit<'a> {
    pub records: Records,
    saved: Records,
    /// `records.json` is not what `saved` was read from.
    recovered: bool,
    store: &'a Store,
    _lock: File,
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
            Loaded::Whole(records) => return Ok((*records, false)),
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
            (Some(records), problem) => {
                let problem = problem.unwrap_or_else(|| "is missing".into());
                log::warn!("{shown} {problem}; using generation {}", records.generation);
                Ok((records, true))
            }
        }
    }

    pub fn edit(&self) -> Result<Edit<'_>> {
        let lock = self.lock_file("records.lock")?;
        wait::poll(Duration::from_secs(90), || lock.try_lock().ok())
            .context("another okaeri has held the records for 90 s; is it suspended?")?;
        let (records, recovered) = self.read_or_recover()?;
        Ok(Edit { saved: records.clone(), records, recovered, store: self, _lock: lock })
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
        if self.recovered || self.records != self.saved {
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
        let new_generation = new_boot || !same_sessions(&self.saved, &self.records);
        self.records.version = FORMAT;
        self.records.generation = self.saved.generation + u64::from(new_generation);
        self.records.boot.clone_from(&store.boot);
        self.records.saved = Timestamp::now();
        let bytes = serialise(&self.records)?;

        if self.recovered {
            store.set_damaged_records_aside()?;
        } else if new_boot && self.saved.generation > 0 {
            // Its copy was not synced, and the machine may have lost power.
            store.keep_generation(&self.saved, &serialise(&self.saved)?);
        }
        while let Err(error) = files::replace(path, &bytes) {
            let full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            if !(full && store.delete_oldest_generation()) {
                return Err(error.into());
            }
        }
        store.keep_generation(&self.records, &bytes);
        self.saved = self.records.clone();
        self.recovered = false;
        Ok(())
    }
}

/// A turn that starts or ends changes the file, but is not worth a generation.
fn same_sessions(a: &Records, b: &Records) -> bool {
    fn outline(session: &Session) -> impl PartialEq {
        (
            &session.id,
            &session.name,
            &session.cwd,
            session.state(),
            session.conversation.id(),
            &session.launch,
        )
    }
    a.sessions.iter().map(outline).eq(b.sessions.iter().map(outline))
}
