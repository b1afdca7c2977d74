//! Finds the directory that `okaeri start app` means.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use crate::config::expand_home;
use crate::format::short_path;

/// Deep enough for `host/owner/name`.
const DEPTH: usize = 3;

/// The directory at a path, or the one of that name under a root.
pub fn find(place: Option<&Path>, roots: &[String]) -> Result<PathBuf> {
    let place = place.unwrap_or(Path::new("."));
    let path = place.to_str().map_or(place.into(), expand_home);
    let is_name = matches!(path.components().next(), Some(Component::Normal(_)));
    let here = path.canonicalize().ok().filter(|path| path.is_dir());
    if !is_name {
        return here.with_context(|| format!("{} is not a directory", place.display()));
    }

    let below = list(roots);
    let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    let real = |matches: &dyn Fn(&&PathBuf) -> bool| {
        let matching = below.iter().filter(matches);
        BTreeSet::from_iter(matching.filter_map(|path| path.canonicalize().ok()))
    };
    let mut found = real(&|candidate| candidate.ends_with(&path));
    found.extend(here);
    if found.is_empty() {
        found = real(&|candidate| lower(candidate).ends_with(lower(&path)));
    }
    let name = place.display();
    match &found.into_iter().collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        [] => {
            let advice = match similar(&path.to_string_lossy(), &below).join(" or ") {
                near if near.is_empty() => "give its path, or set `roots` in the config".into(),
                near => format!("did you mean {near}?"),
            };
            bail!("there is no directory {name} here or under {}; {advice}", roots.join(", "))
        }
        several => {
            let lines = several.iter().map(|path| short_path(path)).join("\n  ");
            bail!("{name} could be any of these; give its path:\n  {lines}")
        }
    }
}

/// The directories that can be started by name: those in a root, and the repositories deeper down.
pub fn list(roots: &[String]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for root in roots {
        collect(&expand_home(root), DEPTH, &mut found);
    }
    found.into_iter().sorted().dedup().collect()
}

/// The names of up to three directories that contain `word` or look like it, the likeliest first.
fn similar(word: &str, directories: &[PathBuf]) -> Vec<String> {
    let word = word.to_lowercase();
    let mut ranked = BTreeSet::new();
    for name in directories.iter().filter_map(|path| path.file_name()?.to_str()) {
        let lower = name.to_lowercase();
        let likeness = strsim::jaro_winkler(&word, &lower);
        if likeness > 0.85 || lower.contains(&word) {
            ranked.insert((Reverse((likeness * 1000.0) as u32), name));
        }
    }
    ranked.into_iter().take(3).map(|(_, name)| name.to_owned()).collect()
}

/// The directories below a root, not looking inside a repository.
fn collect(directory: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    let entries = match fs::read_dir(directory) {
        Ok(entries) => entries,
        Err(error) if error.kind() == ErrorKind::NotFound => return,
        Err(error) => return log::warn!("cannot look in {}: {error}", directory.display()),
    };
    for entry in entries.flatten().filter(|entry| entry.path().is_dir()) {
        let path = entry.path();
        let is_repository = path.join(".git").exists();
        if depth > 1 && !is_repository && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            collect(&path, depth - 1, found);
        }
        if is_repository || depth == DEPTH {
            found.push(path);
        }
    }
}
