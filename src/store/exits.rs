//! `exits/<session id>`: how an agent ended, written by the `okaeri exec` that waited for it.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::directory::Store;
use crate::model::{SessionId, WaitStatus};

impl Store {
    pub fn exits_directory(&self) -> PathBuf {
        self.root.join("exits")
    }

    /// How a session's agent ended, if that was after it had `started`.
    pub fn exit_status(&self, id: &SessionId, started: Timestamp) -> Option<WaitStatus> {
        let bytes = fs::read(self.exits_directory().join(&**id)).ok()?;
        let (at, status): (Timestamp, _) = serde_json::from_slice(&bytes).ok()?;
        (at >= started).then_some(status)
    }
}

/// Without the file, the ending is only less well known.
pub fn write_exit_status(path: &Path, status: WaitStatus) {
    _ = path.parent().map(super::files::make_directory);
    _ = serde_json::to_vec(&(Timestamp::now(), status)).map(|bytes| fs::write(path, bytes));
}
