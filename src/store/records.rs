//! `records.json`: read by anyone, written under a lock and only on change.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::closed::{self, Closed};
use super::directory::Store;
use super::records_file::{FORMAT, Loaded, load, serialise};
use super::secrets::KeptValues;
use super::turns::RecordsVersion;
use super::{files, masking};
use crate::host::wait;
use crate::model::{Event, Records, Session, SessionId};

/// Where the records were read from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    RecordsFile,
    RecordsFileAndTurns,
    /// `records.json` is in an earlier format, or has sessions that belong in `closed.jsonl`.
    ToBeWritten,
    /// `records.json` is missing or damaged, and a generation stands in if there is one.
    Recovery,
}

/// The records, with the lock on them.
pub struct Edit<'a> {
    pub records: Records,
    saved: Records,
    source: Source,
    closed: Closed,
    store: &'a Store,
    _lock: File,
}

impl Store {
    pub fn read(&self) -> Result<Records> {
        let mut records = self.read_or_recover()?.0;
        self.read_closed(&mut records)?;
        Ok(self.opened(records))
    }

    /// Makes records as they were on disk into what the rest of okaeri works with.
    pub(super) fn opened(&self, mut records: Records) -> Records {
        if is_earlier_format(&records) {
            masking::clean_earlier_format(&mut records, &self.hasher());
        }
        let read = || self.kept_values().inspect_err(|error| log::warn!("{error:#}"));
        masking::unmask(&mut records, || read().unwrap_or_default());
        records
    }

    /// Returns records as they go on disk, and the words that are masked in them.
    pub(super) fn masked(&self, records: &Records) -> (Records, KeptValues) {
        let mut masked = Records { version: FORMAT, ..records.clone() };
        let words = masking::mask(&mut masked, &|| self.hasher());
        (masked, words)
    }

    fn read_or_recover(&self) -> Result<(Records, Source)> {
        let (path, turns) = (self.records_path(), self.read_turns());
        let problem = match load(&path)? {
            Loaded::Whole(mut records) => {
                let any = turns.apply_to(&mut records);
                let source = if any { Source::RecordsFileAndTurns } else { Source::RecordsFile };
                return Ok((*records, source));
            }
            Loaded::Absent => None,
            Loaded::Damaged(why) => Some(format!("is damaged ({why})")),
        };
        let earlier = self.last_whole_generation()?;
        let outcome = match &earlier {
            None if problem.is_none() => return Ok((Records::default(), Source::RecordsFile)),
            None => ", and there is no earlier generation; starting with no records".into(),
            Some(records) => format!("; using generation {}", records.generation),
        };
        log::warn!("{} {}{outcome}", path.display(), problem.as_deref().unwrap_or("is missing"));
        Ok((earlier.unwrap_or_default(), Source::Recovery))
    }

    pub fn edit(&self) -> Result<Edit<'_>> {
        let lock = self.lock_file("records.lock")?;
        wait::poll(Duration::from_secs(90), || lock.try_lock().ok())
            .context("another okaeri has held the records for 90 s; is it suspended?")?;
        let (mut records, mut source) = self.read_or_recover()?;
        let is_outdated = closed::has_older(&records) || is_earlier_format(&records);
        if is_outdated && source != Source::Recovery {
            source = Source::ToBeWritten;
        }
        let closed = self.read_closed(&mut records)?;
        let records = self.opened(records);
        Ok(Edit { saved: records.clone(), records, source, closed, store: self, _lock: lock })
    }

    /// Changes one session, if it is still on record, and saves that.
    pub fn change_session(&self, id: &SessionId, change: impl FnOnce(&mut Session)) -> Result<()> {
        let mut edit = self.edit()?;
        edit.records.get_mut(id).map(change);
        edit.commit(&[])
    }

    /// Stores the turn state of some sessions of `records`, which were read at `version`, and
    /// returns the new version. Nothing if that cannot be done without an [`Edit`].
    pub fn save_turns(
        &self,
        records: &Records,
        version: RecordsVersion,
        sessions: &[&Session],
    ) -> Option<RecordsVersion> {
        let lock = self.lock_file("records.lock").ok()?;
        let may_append = lock.try_lock().is_ok() && self.version() == version;
        (may_append && self.append_turns(records.saved, sessions).ok()?).then(|| self.version())
    }

    fn set_damaged_records_aside(&self) -> io::Result<()> {
        let aside =
            self.root.join(format!("records.damaged-{}.json", Timestamp::now().as_millisecond()));
        if files::if_found(fs::rename(self.records_path(), &aside))?.is_some() {
            log::warn!("the damaged file is kept as {}", aside.display());
        }
        Ok(())
    }
}

impl Edit<'_> {
    pub fn commit(&mut self, events: &[Event]) -> Result<()> {
        if self.source == Source::RecordsFile
            && self.records != self.saved
            && self.has_only_read_screens()
        {
            return self.commit_turns_apart(events);
        }
        self.commit_whole(events)
    }

    fn commit_whole(&mut self, events: &[Event]) -> Result<()> {
        if self.source != Source::RecordsFile || self.records != self.saved {
            let path = self.store.records_path();
            self.write(&path).with_context(|| {
                format!("cannot write {}; the earlier records are intact", path.display())
            })?;
        }
        self.store.log(events);
        Ok(())
    }

    /// Whether nothing has changed but the times at which screens were read.
    fn has_only_read_screens(&self) -> bool {
        let mut records = self.records.clone();
        for (new, old) in records.sessions.iter_mut().zip(&self.saved.sessions) {
            if let (Some(new), Some(old)) = (new.run.as_mut(), old.run.as_ref()) {
                new.screen_read = old.screen_read;
            }
        }
        records == self.saved
    }

    /// Like [`Self::commit`], but if only turns have changed the records, `turns.jsonl` gets that.
    pub fn commit_turns_apart(&mut self, events: &[Event]) -> Result<()> {
        let mut changed = Vec::new();
        let mut with_turns = self.saved.clone();
        for (old, new) in with_turns.sessions.iter_mut().zip(&self.records.sessions) {
            if old.turn_state() != new.turn_state() {
                old.set_turn_state(new.turn_state());
                changed.push(new);
            }
        }
        let needs_writing = matches!(self.source, Source::Recovery | Source::ToBeWritten);
        if needs_writing || with_turns != self.records {
            return self.commit_whole(events);
        }
        if !changed.is_empty() {
            if !self.store.append_turns(self.saved.saved, &changed).unwrap_or(false) {
                return self.commit_whole(events);
            }
            (self.saved, self.source) = (with_turns, Source::RecordsFileAndTurns);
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
        let (mut recent, words) = store.masked(&self.records);
        let older = closed::take_older(&mut recent);
        let bytes = serialise(&recent)?;
        store.keep_words(&words, false)?;
        if is_earlier_format(&self.saved) {
            store.rewrite_generations(|_| true)?;
        }
        store.append_closed(&self.closed, &older)?;

        if self.source == Source::Recovery {
            store.set_damaged_records_aside()?;
        } else if new_boot && self.saved.generation > 0 {
            // Its copy was not synced, and the machine may have lost power.
            let mut saved = store.masked(&self.saved).0;
            closed::take_older(&mut saved);
            store.keep_generation(&saved, &serialise(&saved)?);
        }
        while let Err(error) = files::replace(path, &bytes) {
            let full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
            if !(full && store.delete_oldest_generation()) {
                return Err(error.into());
            }
        }
        store.remove_turns();
        store.keep_generation(&self.records, &bytes);
        store.prune_closed(&mut self.closed, older)?;
        match store.reads_closed {
            true => store.keep_words(&words, true)?,
            false => _ = closed::take_older(&mut self.records),
        }
        self.saved = self.records.clone();
        self.source = Source::RecordsFile;
        Ok(())
    }
}

fn is_earlier_format(records: &Records) -> bool {
    (1..FORMAT).contains(&records.version)
}

/// A turn that starts or ends changes the file, but is not worth a generation.
fn same_sessions(a: &Records, b: &Records) -> bool {
    fn outline(session: &Session) -> impl PartialEq {
        let Session { id, name, cwd, conversation, launch, .. } = session;
        (id, name, cwd, session.state(), conversation.id(), launch)
    }
    a.sessions.iter().map(outline).eq(b.sessions.iter().map(outline))
}
