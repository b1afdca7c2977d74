//! `inuse.<pid>.lock` and `inuse.<pid>.hold` in a session's directory. Both outlive a power cut,
//! and Copilot takes them for a live process's if anything has that pid now.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use crate::agents::files;
use crate::store::files::if_found;

/// Removes the locks whose `.hold` file no process has locked.
pub fn remove_stale(directory: &Path) -> io::Result<()> {
    for hold in files::list(directory)? {
        let name = files::name(&hold);
        if !name.starts_with("inuse.") || !name.ends_with(".hold") {
            continue;
        }
        let file = File::open(&hold)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => continue,
            Err(TryLockError::Error(error)) => return Err(error),
        }
        for path in [hold.with_extension("lock"), hold] {
            if_found(fs::remove_file(path))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_is_held_stays() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name);
        for name in ["inuse.1.hold", "inuse.1.lock", "inuse.2.hold", "inuse.2.lock", "events.jsonl"]
        {
            fs::write(path(name), "").unwrap();
        }
        let held = File::open(path("inuse.2.hold")).unwrap();
        held.lock().unwrap();
        remove_stale(directory.path()).unwrap();
        let mut left = files::list(directory.path()).unwrap();
        left.sort();
        assert_eq!(left, ["events.jsonl", "inuse.2.hold", "inuse.2.lock"].map(path));
    }
}
