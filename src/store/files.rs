//! Files that are private, and whole after a power cut.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The extension of a file that is still being written.
const TEMPORARY: &str = "okaeri-new";

/// The largest file that is copied, exported or imported.
pub const MAX_FILE: u64 = 4 << 30;

/// A file that a walk has come to, by its relative path.
pub type Found = io::Result<(PathBuf, Metadata)>;

/// Refuses a file of more than [`MAX_FILE`] bytes.
pub fn check_size(path: &Path, length: u64) -> io::Result<()> {
    if length > MAX_FILE {
        let message = format!("{} is over the limit of 4 GiB for one file", path.display());
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(())
}

/// Options that create a file which only its owner can read.
pub fn private() -> OpenOptions {
    private_like(0)
}

/// The same for the copy of a file with this mode, which stays executable if that is.
pub fn private_like(mode: u32) -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600 | (mode & 0o100));
    options
}

/// Creates a private file, or empties the one that is there.
pub(super) fn create(path: &Path) -> io::Result<File> {
    private().write(true).create(true).truncate(true).open(path)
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

/// Syncs everything on the file system that holds `path`. For many files this is far quicker than
/// syncing each.
pub fn sync_file_system(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::syncfs(file)?);
    #[cfg(not(target_os = "linux"))]
    {
        rustix::fs::sync();
        file.sync_all()
    }
}

/// The name under which a file is written before it is renamed to `path`.
pub fn temporary_name(path: &Path) -> PathBuf {
    path.with_added_extension(TEMPORARY)
}

/// Replaces a file atomically by what `write` writes, and syncs it. The caller holds a lock: the
/// temporary name is fixed, so that a killed writer leaves at most one behind.
pub fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = temporary_name(path);
    let replace = || {
        let mut file = create(&temporary)?;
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

/// Lines of JSON to append. Each starts with its newline, so that one cut off by a power cut spoils
/// no other.
pub fn json_lines(values: impl IntoIterator<Item: Serialize>) -> serde_json::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for value in values {
        lines.push(b'\n');
        serde_json::to_writer(&mut lines, &value)?;
    }
    Ok(lines)
}

/// Nothing if the file is missing, unreadable or damaged.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Turns the error that something is not there into `None`, and leaves every other an error.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Puts a path into the message of an error about it.
pub fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Like [`if_found`], but a path below a file is not there either.
fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(None),
        result => if_found(result),
    }
}

/// Whether something is at a path. Not being able to look is an error.
pub fn exists(path: &Path) -> io::Result<bool> {
    Ok(if_present(fs::symlink_metadata(path))?.is_some())
}

/// Removes a file or a whole directory, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|found| {
        if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    });
    if_present(removed).map(drop)
}

/// Like `Path::join`, but an empty path adds no slash, so `root` may be a file.
pub fn join(root: &Path, relative: &Path) -> PathBuf {
    if relative == "" { root.to_owned() } else { root.join(relative) }
}

/// Lists the regular files below a directory by their paths relative to it, or a file by the empty
/// path. Links below it are not followed, and okaeri's temporary files are left out. What is not
/// there has no files; what cannot be read gives an error, and the list goes on.
pub fn walk(root: &Path) -> impl Iterator<Item = Found> + use<> {
    let (entries, root) = (WalkDir::new(root), root.to_owned());
    let describe = move |entry: walkdir::Result<walkdir::DirEntry>| {
        let entry = entry?;
        let path = entry.path();
        let metadata = if entry.depth() == 0 { fs::metadata(path)? } else { entry.metadata()? };
        if !metadata.is_file() || path.extension() == Some(TEMPORARY.as_ref()) {
            return Ok(None);
        }
        Ok(Some((path.strip_prefix(&root).unwrap_or(path).to_owned(), metadata)))
    };
    let files = entries.into_iter().map(describe).filter_map(Result::transpose);
    files.filter_map(|found| if_present(found).transpose())
}

/// Lists the files in one part of a directory, by their paths relative to the directory.
pub fn walk_part<'a>(root: &Path, part: &'a Path) -> impl Iterator<Item = Found> + use<'a> {
    walk(&join(root, part)).map_ok(|(below, metadata)| (join(part, &below), metadata))
}

/// The size of a file, or of all the files below a directory.
pub fn size(path: &Path) -> io::Result<u64> {
    walk(path).map(|found| Ok(found?.1.len())).sum()
}

/// Whether two files have the same size and time, as a file and its current copy do.
pub fn look_alike(one: &Metadata, other: &Metadata) -> bool {
    one.len() == other.len() && one.modified().ok() == other.modified().ok()
}

/// The free bytes of the file system that holds `path`, or will hold it.
pub fn free_space(path: &Path) -> Option<u64> {
    let stats = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok())?;
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}

/// The SHA-256 of all that is left to read.
pub fn hash(mut file: impl Read) -> io::Result<String> {
    let (mut hasher, mut chunk) = (Sha256::new(), vec![0; 64 << 10]);
    while let read @ 1.. = file.read(&mut chunk)? {
        hasher.update(&chunk[..read]);
    }
    Ok(hex::encode(hasher.finalize()))
}
