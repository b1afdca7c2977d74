//! The files beside a transcript: sub-agents' transcripts, tool results, file history.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::VaultEntry;
use crate::store::files;

impl VaultEntry {
    /// Where the copies of one side directory are.
    pub fn side(&self, name: &str) -> PathBuf {
        self.directory.join("side").join(name)
    }

    /// `found` is what [`files::below`] lists in `source`. A copy is never made shorter.
    pub fn update_side(
        &self,
        name: &str,
        source: &Path,
        found: &[(PathBuf, Metadata)],
    ) -> io::Result<()> {
        let mut lock = None;
        for (relative, metadata) in found {
            let target = self.side(name).join(relative);
            let modified = metadata.modified()?;
            let copy = fs::metadata(&target).ok();
            let is_log = relative.extension().is_some_and(|extension| extension == "jsonl");
            let settled = |copy: &Metadata| match copy.len().cmp(&metadata.len()) {
                std::cmp::Ordering::Equal => is_log || copy.modified().ok() == Some(modified),
                std::cmp::Ordering::Greater => is_log,
                std::cmp::Ordering::Less => false,
            };
            if copy.as_ref().is_some_and(settled) {
                continue;
            }
            self.make_room(metadata.len())?;
            if lock.is_none() {
                lock = Some(self.lock()?);
            }
            match transfer(&source.join(relative), &target, Some(modified)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                copied => copied?,
            }
        }
        Ok(())
    }

    /// Puts back those that are gone, and says how many that was.
    pub fn repair_side(&self, name: &str, source: &Path) -> io::Result<usize> {
        let mut gone = files::below(&self.side(name));
        gone.retain(|(relative, _)| !source.join(relative).exists());
        for (relative, _) in &gone {
            transfer(&self.side(name).join(relative), &source.join(relative), None)?;
        }
        Ok(gone.len())
    }
}

fn transfer(from: &Path, to: &Path, modified: Option<std::time::SystemTime>) -> io::Result<()> {
    let mut source = File::open(from)?;
    files::make_directory(to.parent().unwrap_or(to))?;
    files::replace_with(to, |file| {
        io::copy(&mut source, file)?;
        modified.map_or(Ok(()), |modified| file.set_modified(modified))
    })
}
