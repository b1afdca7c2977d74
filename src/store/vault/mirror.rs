//! The copy of a directory, or of one file of any format: side files, and transcripts that are not
//! JSON lines. The copy follows what the agent writes and deletes, and does not follow damage.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::batch::Batch;
use super::bytes::{self, Relation};
use super::damage::{self, Activity, Role};
use super::entry::VaultEntry;
use crate::store::files::{self, Found, check_size};

/// Long enough for an `rm -r` to show that it is going on.
const PAUSE: Duration = Duration::from_millis(50);

/// A file or directory of an agent, and its copy. The parts that the methods take and give are
/// relative to either, and the empty path means all of it.
pub struct Mirror<'a> {
    pub entry: &'a VaultEntry,
    pub source: &'a Path,
    pub copy: PathBuf,
    pub role: Role,
}

/// An update in progress. It takes the lock only when it has something to write.
#[derive(Default)]
struct Update {
    /// Whether an agent has the conversation open.
    is_open: bool,
    batch: Batch,
    lock: Option<File>,
    /// The time of the newest file that had something new.
    last_change: Option<SystemTime>,
    /// Whether a file was as it had been copied, or had only grown.
    saw_survivor: bool,
    /// Whether a log, or the only file, was replaced by one that does not continue it.
    saw_restart: bool,
}

/// The paths of the files in a walk that pass a test. The first error ends it.
pub(super) fn select(
    walk: impl Iterator<Item = Found>,
    test: impl Fn(&Path, &Metadata) -> io::Result<bool>,
) -> io::Result<Vec<PathBuf>> {
    let if_passed = |(relative, metadata): (PathBuf, Metadata)| {
        Ok(test(&relative, &metadata)?.then_some(relative))
    };
    walk.filter_map(|found| found.and_then(if_passed).transpose()).collect()
}

impl Mirror<'_> {
    /// Lists the files in some parts of the source.
    pub fn walk<'a>(&'a self, parts: &'a [PathBuf]) -> impl Iterator<Item = Found> + 'a {
        let is_link = |part: &Path| part != "" && self.source.join(part).is_symlink();
        let parts = parts.iter().filter(move |part| !is_link(part));
        let found = parts.flat_map(|part| files::walk_part(self.source, part));
        found.filter(|found| !matches!(found, Ok((path, _)) if damage::is_lock(path, self.role)))
    }

    /// Copies what is new in these parts, and drops the copies of what was deleted there on purpose.
    /// A file that cannot be copied does not stop the others.
    pub fn update(&self, parts: &[PathBuf], is_open: bool) -> io::Result<()> {
        let (mut update, mut result) = (Update { is_open, ..Update::default() }, Ok(()));
        for found in self.walk(parts) {
            result = result.and(files::if_found(self.update_file(found, &mut update)).map(drop));
        }
        let deleted = self.deleted(parts, &update)?;
        if !deleted.is_empty() && update.lock.is_none() {
            update.lock = Some(self.entry.lock()?);
        }
        let may_be_loss = if deleted.is_empty() {
            update.saw_restart && !update.saw_survivor
        } else {
            !update.saw_survivor || update.last_change.is_none()
        };
        if self.role == Role::Transcript && may_be_loss {
            self.keep_as_previous()?;
        }
        update.batch.commit()?;
        for relative in deleted {
            self.drop_copy(&relative)?;
        }
        result
    }

    fn update_file(&self, found: Found, update: &mut Update) -> io::Result<()> {
        let (relative, metadata) = found?;
        let path = files::join(self.source, &relative);
        let target = files::join(&self.copy, &relative);
        if fs::metadata(&target).is_ok_and(|copy| files::look_alike(&copy, &metadata)) {
            update.saw_survivor = true;
            return Ok(());
        }
        check_size(&path, metadata.len())?;
        if update.lock.is_none() {
            self.entry.check_room(0)?;
            update.lock = Some(self.entry.lock()?);
        }
        let source = File::open(&path).map_err(files::naming(&path))?;
        let metadata = source.metadata()?;
        let (length, modified) = (metadata.len(), metadata.modified()?);
        if let Some(copy) = files::if_found(File::options().read(true).write(true).open(&target))? {
            let copied = copy.metadata()?.len();
            let relation = bytes::relation(&source, &copy, damage::extent_to_compare(&path))?;
            if relation == Relation::Continues {
                update.saw_survivor = true;
                if length <= copied {
                    return copy.set_modified(modified);
                }
                self.entry.check_room(length - copied)?;
                update.last_change = update.last_change.max(Some(modified));
                bytes::copy_range(&source, &copy, copied..length)?;
                copy.set_modified(modified)?;
                return copy.sync_data();
            }
            // Such a log is shorter only if the sweep took it and the agent began it again.
            let has_lost_lines =
                self.role == Role::Side && damage::is_log(&path) && length < copied;
            if has_lost_lines || damage::is_damaged(&path, &copy, self.role, update.is_open)? {
                return Ok(());
            }
            update.saw_restart |= damage::is_log(&path) || relative == Path::new("");
        }
        self.entry.check_room(length)?;
        update.last_change = update.last_change.max(Some(modified));
        update.batch.copy(&source, length, &target, Some(modified))
    }

    /// The files in these parts of the copy that were deleted from the source on purpose.
    fn deleted(&self, parts: &[PathBuf], update: &Update) -> io::Result<Vec<PathBuf>> {
        if self.role == Role::Side {
            return Ok(Vec::new());
        }
        let last_change = update.last_change;
        let is_open = update.is_open && (update.saw_survivor || last_change.is_some());
        let activity = Activity { is_open, last_change };
        let look = || {
            let copies = parts.iter().flat_map(|part| files::walk_part(&self.copy, part));
            select(copies, |relative, copy| {
                let path = files::join(self.source, relative);
                Ok(!files::exists(&path)?
                    && damage::was_deleted(&path, self.source, copy, self.role, activity)?)
            })
        };
        let deleted = look()?;
        if !deleted.is_empty() && last_change.is_none() {
            std::thread::sleep(PAUSE);
            if look()? != deleted {
                return Ok(Vec::new());
            }
        }
        Ok(deleted)
    }

    /// Keeps the copy as it is under the name `previous`, by links that take no space.
    fn keep_as_previous(&self) -> io::Result<()> {
        let previous = self.entry.directory.join("previous");
        files::remove(&previous)?;
        for found in files::walk(&self.copy) {
            let relative = found?.0;
            let link = files::join(&previous, &relative);
            files::make_directory(link.parent().unwrap_or(&link))?;
            // Some file systems have no links, and the copy must go on there too.
            _ = fs::hard_link(files::join(&self.copy, &relative), link);
        }
        Ok(())
    }

    /// Removes a file's copy, and the directories that are empty without it.
    fn drop_copy(&self, relative: &Path) -> io::Result<()> {
        files::remove(&files::join(&self.copy, relative))?;
        let mut above = relative.ancestors().skip(1).take_while(|above| *above != "");
        _ = above.try_for_each(|directory| fs::remove_dir(self.copy.join(directory)));
        Ok(())
    }
}
