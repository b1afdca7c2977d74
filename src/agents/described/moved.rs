//! Points a stored conversation at its session's new directory, after an import or a rename.

use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use memchr::memmem;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::store::Store;
use crate::agents::description::WorkingDirectory;
use crate::agents::files::plain_name;
use crate::store::files;

/// Does nothing while the directory that the conversation names exists: the user may have opened
/// it from elsewhere on purpose.
pub fn adjust(keys: &WorkingDirectory, store: &Store, stored: &Path, cwd: &Path) -> io::Result<()> {
    let inside = Path::new(keys.file.as_ref().map_or("", |file| file.source()));
    let file = files::join(stored, inside);
    let Some(content) = files::if_found(fs::read(&file)).map_err(files::naming(&file))? else {
        return Ok(());
    };
    let (Some((old_pair, old)), Some(new)) = (first_pair(&content, &keys.key), cwd.to_str()) else {
        return Ok(());
    };
    if files::exists(Path::new(&old))? {
        return Ok(());
    }
    // The move comes first, so that a crash between the two steps leaves the work visibly undone.
    let mut place = stored.to_owned();
    if let Some(template) = &keys.folder {
        let folder = folder_name(template, new);
        let wanted = in_folder(store, stored, &folder);
        if !files::exists(&wanted)? {
            rename_folder_inside(stored, &folder_name(template, &old), &folder)?;
            files::make_directory(wanted.parent().expect("it is below the home"))?;
            fs::rename(stored, &wanted)?;
            place = wanted;
        }
    }
    let new_pair = format!("\"{}\":{}", keys.key, serde_json::Value::from(new));
    files::replace(&files::join(&place, inside), &replace_all(&content, old_pair, &new_pair))
}

/// A conversation that is a directory may name its folder in its own files, as Kimi Code's does.
fn rename_folder_inside(stored: &Path, old: &str, new: &str) -> io::Result<()> {
    let [old, new] = [old, new].map(|name| format!(":{}", serde_json::Value::from(name)));
    for entry in WalkDir::new(stored).min_depth(1) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            let content = fs::read(&path)?;
            if memmem::find(&content, old.as_bytes()).is_some() {
                files::replace(&path, &replace_all(&content, old.as_bytes(), &new))?;
            }
        }
    }
    Ok(())
}

/// The first `"key": "value"` with the file's own spacing and escapes, and its value.
fn first_pair<'a>(json: &'a [u8], key: &str) -> Option<(&'a [u8], String)> {
    let label = format!("\"{key}\":");
    let rest = &json[memmem::find(json, label.as_bytes())?..];
    let mut values = serde_json::Deserializer::from_slice(&rest[label.len()..]).into_iter();
    let value = values.next()?.ok()?;
    Some((&rest[..label.len() + values.byte_offset()], value))
}

/// The result is one path component, whatever the directory is called.
fn folder_name(template: &str, cwd: &str) -> String {
    let hash = hex::encode(&Sha256::digest(cwd)[..6]);
    template
        .replace("{name}", &short_name(cwd))
        .replace("{path_hash}", &hash)
        .replace("{plain_path}", &plain_name(cwd))
        .replace("{path}", &cwd.replace(['/', '\\', ':'], "-"))
}

/// The last part of a directory's path, as Kimi Code spells it in a folder's name.
fn short_name(cwd: &str) -> String {
    const LONGEST: usize = 40;
    let name = cwd.rsplit('/').next().unwrap_or_default().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let joined = words.filter(|word| !word.is_empty()).join("-");
    let joined = joined.trim_matches('-');
    let short = joined[..joined.len().min(LONGEST)].trim_matches('-');
    if short.is_empty() { "workspace" } else { short }.to_owned()
}

/// The path of a conversation, with `folder` for the folder that has a `*` in the store's pattern.
fn in_folder(store: &Store, stored: &Path, folder: &str) -> PathBuf {
    let below = stored.strip_prefix(&store.home).expect("it was found in the home");
    let mut path = store.home.clone();
    let folders = store.pattern.parent();
    let place = folders.and_then(|all| all.source().split('/').position(|part| part.contains('*')));
    for (index, name) in below.iter().enumerate() {
        path.push(if Some(index) == place { folder.as_ref() } else { name });
    }
    path
}

fn replace_all(content: &[u8], old: &[u8], new: &str) -> Vec<u8> {
    let (mut replaced, mut done) = (Vec::with_capacity(content.len()), 0);
    for at in memmem::find_iter(content, old) {
        replaced.extend_from_slice(&content[done..at]);
        replaced.extend_from_slice(new.as_bytes());
        done = at + old.len();
    }
    replaced.extend_from_slice(&content[done..]);
    replaced
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agents::description::Description;

    #[test]
    fn only_a_conversation_whose_directory_is_gone_is_changed_and_no_message_is() {
        let description = Description::shipped(
            "store = 'all/*/chats/{id}.jsonl'\ncwd = { key = 'cwd', folder = 'x{plain_path}' }",
        );
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(&description, home.path().into()).unwrap();
        let old = home.path().join("old");
        let quoted = json!({"text": json!({"cwd": old}).to_string()});
        let lines = |cwd: &Path| format!("{0}\n{quoted}\n{0}\n", json!({"cwd": cwd}));
        let stored = home.path().join("all/old/chats/a.jsonl");
        fs::create_dir_all(stored.parent().unwrap()).unwrap();
        fs::write(&stored, lines(&old)).unwrap();
        let (keys, new) = (description.cwd.as_ref().unwrap(), Path::new("/新/\"a\"/.."));

        fs::create_dir(&old).unwrap();
        adjust(keys, &store, &stored, new).unwrap();
        assert_eq!(fs::read_to_string(&stored).unwrap(), lines(&old));

        fs::remove_dir(&old).unwrap();
        adjust(keys, &store, &stored, new).unwrap();
        let moved = home.path().join("all/x----a----/chats/a.jsonl");
        assert_eq!(fs::read_to_string(moved).unwrap(), lines(new));
        assert!(!stored.exists());

        fs::write(&stored, r#"{ "cwd": "\/gone\u65b0" }"#).unwrap();
        adjust(keys, &store, &stored, Path::new("/b")).unwrap();
        let moved = home.path().join("all/x-b/chats/a.jsonl");
        assert_eq!(fs::read_to_string(moved).unwrap(), r#"{ "cwd":"/b" }"#);
    }
}
