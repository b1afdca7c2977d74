//! Looking into an agent's directory, where anything may be missing or half written.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The paths in a directory. One that does not exist is empty; one that cannot be read is an error.
pub fn list(directory: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(directory) {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect(),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// The same, for a search that has somewhere else to turn if it finds nothing.
pub fn list_or_warn(directory: &Path) -> Vec<PathBuf> {
    let warn = |error: &io::Error| log::warn!("cannot list {}: {error}", directory.display());
    list(directory).inspect_err(warn).unwrap_or_default()
}

/// Whether a file is there, or that cannot be told.
pub fn may_exist(path: &Path) -> bool {
    path.try_exists().unwrap_or(true)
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

/// The items of a JSON list. Any other value has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The texts of a message: a string, or a list of parts with a `text`.
pub fn texts(content: &Value) -> impl Iterator<Item = &str> {
    content.as_str().into_iter().chain(items(content).filter_map(|part| part["text"].as_str()))
}

/// The same as one text. Nothing if it is blank.
pub fn text(content: &Value) -> Option<String> {
    let text = texts(content).collect::<Vec<_>>().join("\n");
    (!text.trim().is_empty()).then_some(text)
}

/// A path with a dash for all but ASCII letters and digits. The agents that do this count in UTF-16.
pub fn plain_name(path: &str) -> String {
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    path.encode_utf16().map(|unit| plain(unit).map_or('-', char::from)).collect()
}

/// Makes `twin` a home with the settings and login of `home`, and none of what starts with one of
/// the names in `left_out`.
pub fn link_home(home: &Path, twin: &Path, left_out: &[&str]) -> io::Result<()> {
    fs::create_dir_all(twin)?;
    list(home)?
        .into_iter()
        .filter(|entry| !left_out.iter().any(|start| name(entry).starts_with(start)))
        .try_for_each(|entry| symlink(&entry, twin.join(entry.file_name().unwrap_or_default())))
}

/// Copies a file, making the directory that it goes in.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_cannot_be_read_is_not_an_empty_one() {
        let root = tempfile::tempdir().unwrap();
        assert!(list(&root.path().join("missing")).unwrap().is_empty());
        let unreadable = root.path().join("loop");
        symlink(&unreadable, &unreadable).unwrap();
        assert!(list(&unreadable).is_err());
        assert!(may_exist(&unreadable.join("file")));
    }
}
