//! A command that starts or ends agents claims their records, and everyone else leaves those alone.
//!
//! A claim is `claims/<record id>`, a hard link to one file that the command keeps locked. So any
//! number of claims takes one descriptor and no disk space, and they lapse when the command dies.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::directory::{Store, is_locked};
use super::files;
use super::records::Edit;
use crate::model::SessionId;

pub struct Claims {
    directory: PathBuf,
    ids: HashSet<SessionId>,
    _lock: File,
}

impl Store {
    pub fn claims_directory(&self) -> PathBuf {
        self.root.join("claims")
    }

    /// Lists the sessions that some command has claimed.
    pub fn claimed(&self) -> Result<HashSet<SessionId>> {
        let directory = self.claims_directory();
        let entries = fs::read_dir(&directory).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = files::if_found(entries)
            .with_context(|| format!("cannot read {}", directory.display()))?;
        let held = entries.iter().flatten().filter(|entry| is_locked(&entry.path()));
        Ok(held.filter_map(|entry| entry.file_name().to_str().map(SessionId::from)).collect())
    }

    /// None of `ids` may be claimed already, which stays true for as long as `_edit` is held.
    pub fn claim(&self, _edit: &Edit, ids: impl IntoIterator<Item = SessionId>) -> Result<Claims> {
        let directory = self.directory("claims")?;
        let claim = || -> Result<Claims> {
            let original = directory.join(".new");
            _ = fs::remove_file(&original);
            let lock = files::private().write(true).create_new(true).open(&original)?;
            lock.lock()?;
            let ids = ids.into_iter().collect();
            let claims = Claims { directory: directory.clone(), ids, _lock: lock };
            for id in &claims.ids {
                _ = fs::remove_file(directory.join(&**id));
                fs::hard_link(&original, directory.join(&**id))?;
            }
            fs::remove_file(original)?;
            Ok(claims)
        };
        claim().with_context(|| {
            format!("cannot write in {}; is the state directory writable?", directory.display())
        })
    }
}

impl Claims {
    pub fn release(&mut self, id: &SessionId) {
        if self.ids.remove(id) {
            _ = fs::remove_file(self.directory.join(&**id));
        }
    }
}

impl Drop for Claims {
    fn drop(&mut self) {
        for id in &self.ids {
            _ = fs::remove_file(self.directory.join(&**id));
        }
    }
}
