//! A command that starts or ends agents claims their records, and everyone else leaves those alone.
//!
//! A claim is `claims/<record id>`, a hard link to one file that the command keeps locked. So any
//! number of claims takes one descriptor and no disk space, and they lapse when the command dies.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Edit, Store, files, is_locked};

pub struct Claims {
    directory: PathBuf,
    ids: HashSet<String>,
    _lock: File,
}

impl Store {
    pub fn claims_directory(&self) -> PathBuf {
        self.root.join("claims")
    }

    pub fn claimed(&self) -> HashSet<String> {
        let entries = fs::read_dir(self.claims_directory()).into_iter().flatten().flatten();
        let held = entries.filter(|entry| is_locked(&entry.path()));
        held.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// None of `ids` may be claimed already, which stays true for as long as `_edit` is held.
    pub fn claim(&self, _edit: &Edit, ids: impl IntoIterator<Item = String>) -> Result<Claims> {
        let directory = self.directory("claims")?;
        let claim = || -> Result<Claims> {
            let original = directory.join(".new");
            _ = fs::remove_file(&original);
            let lock = files::private().write(true).create_new(true).open(&original)?;
            lock.lock()?;
            let claims = Claims {
                directory: directory.clone(),
                ids: ids.into_iter().collect(),
                _lock: lock,
            };
            for id in &claims.ids {
                _ = fs::remove_file(directory.join(id));
                fs::hard_link(&original, directory.join(id))?;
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
    pub fn release(&mut self, id: &str) {
        if self.ids.remove(id) {
            _ = fs::remove_file(self.directory.join(id));
        }
    }
}

impl Drop for Claims {
    fn drop(&mut self) {
        for id in &self.ids {
            _ = fs::remove_file(self.directory.join(id));
        }
    }
}
