//! Looking into an agent's directory, where anything may be missing or half written.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use serde::de::DeserializeOwned;

pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn modified(path: &Path) -> Option<Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

/// Reads a JSON file that may have comments.
pub fn json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    serde_json::from_reader(json_comments::StripComments::new(&bytes[..])).ok()
}

/// Shortens a prompt or a name that was read from such a file to a title of one line.
pub fn title(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(120).collect()
}

/// Makes `twin` a home with the settings and login of `home`, and none of what starts with one of
/// the names in `left_out`.
pub fn link_home(home: &Path, twin: &Path, left_out: &[&str]) -> io::Result<()> {
    fs::create_dir_all(twin)?;
    entries(home)
        .filter(|entry| !left_out.iter().any(|start| name(entry).starts_with(start)))
        .try_for_each(|entry| symlink(&entry, twin.join(name(&entry))))
}

/// Copies a file, making the directory that it goes in.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}
