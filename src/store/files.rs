//! Files that are private, and whole after a power cut.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// Options that create a file which only its owner can read.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Creates a private directory and those above it, and syncs each new one's name.
pub fn make_directory(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        make_directory(parent)?;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    sync_parent(path)
}

/// Syncs the directory that holds `path`, so that its name survives a power cut.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
}

/// Replaces a file atomically by what `write` writes, and syncs it. The caller holds a lock: the
/// temporary name is fixed, so that a killed writer leaves at most one behind.
pub fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = path.with_added_extension("okaeri-new");
    let replace = || {
        let mut file = private().write(true).create(true).truncate(true).open(&temporary)?;
        write(&mut file)?;
        file.sync_all()?;
        fs::rename(&temporary, path)
    };
    replace().inspect_err(|_| _ = fs::remove_file(&temporary))?;
    sync_parent(path)
}

/// Replaces a file atomically by these bytes, as [`replace_with`] does.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(bytes))
}

/// Lists the regular files below a directory, by their paths relative to it. Links in it are not
/// followed.
pub fn below(directory: &Path) -> Vec<(PathBuf, fs::Metadata)> {
    let mut found = Vec::new();
    for entry in WalkDir::new(directory).min_depth(1).into_iter().flatten() {
        if let Ok(metadata) = entry.metadata()
            && metadata.is_file()
            && let Ok(relative) = entry.path().strip_prefix(directory)
        {
            found.push((relative.to_owned(), metadata));
        }
    }
    found
}

/// The free bytes of the file system that holds `path`, or will hold it.
pub fn free_space(path: &Path) -> Option<u64> {
    let stats = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok())?;
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}
