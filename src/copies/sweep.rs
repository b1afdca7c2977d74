//! Renews the times of a conversation's files, so that the agent's sweep does not delete them.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::time::{Duration, SystemTime};

use super::stored::{DAY, Stored, everything, parts_of};
use crate::store::files;

/// No agent keeps files for less than a day, so younger ones need no look at its settings.
const SURELY_FRESH: Duration = Duration::from_secs(6 * 3600);

/// Renews each file that has used up a quarter of its time. One that fails stops no other.
pub fn renew(stored: &Stored) -> io::Result<()> {
    let limit = LazyCell::new(|| stored.retention().map(|period| period.min(DAY * 30) / 4));
    let sides = stored.files.side.iter().map(|side| (&side.directory, parts_of(side)));
    let (mut due, mut result) = (BTreeSet::new(), Ok(()));
    for (root, parts) in sides.chain([(&stored.files.transcript, everything())]) {
        for top in parts.iter().map(|part| files::join(root, part)) {
            for found in files::walk(&top) {
                let (relative, metadata) = match found {
                    Ok(found) => found,
                    Err(error) => {
                        result = Err(error);
                        continue;
                    }
                };
                let age = metadata.modified()?.elapsed().unwrap_or_default();
                if age > SURELY_FRESH && limit.is_some_and(|limit| age > limit) {
                    // The sweep judges a directory of side files by its own time.
                    due.extend(relative.ancestors().map(|path| files::join(&top, path)));
                }
            }
        }
    }
    for path in due {
        let renewed = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        result = result.and(files::if_found(renewed).map(drop).map_err(files::naming(&path)));
    }
    result
}
