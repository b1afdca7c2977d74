//! `exits/<session id>`: how an agent ended, written by the `okaeri exec` that waited for it.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::directory::Store;
use super::files;
use crate::model::{SessionId, WaitStatus};

impl Store {
    pub fn exits_directory(&self) -> PathBuf {
        self.root.join("exits")
    }

    /// How a session's agent ended, if that was after it had `started`.
    pub fn exit_status(&self, id: &SessionId, started: Timestamp) -> Option<WaitStatus> {
        let (at, status): (Timestamp, _) = files::read_json(&self.exits_directory().join(&**id))?;
        (at >= started).then_some(status)
    }
}

/// Without the file, the ending is only less well known.
pub fn write_exit_status(path: &Path, status: WaitStatus) {
    _ = path.parent().map(files::make_directory);
    _ = serde_json::to_vec(&(Timestamp::now(), status)).map(|bytes| fs::write(path, bytes));
}
