//! Finds the directory that `okaeri start app` means.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::config::expand_home;
use crate::format::short_path;

/// Deep enough for `host/owner/name`.
const DEPTH: usize = 3;

pub fn find(place: Option<&Path>, roots: &[String]) -> Result<PathBuf> {
    let place = place.unwrap_or(Path::new("."));
    let path = place.to_str().map_or(place.into(), expand_home);
    let is_name = matches!(path.components().next(), Some(Component::Normal(_)));
    let here = path.canonicalize().ok().filter(|path| path.is_dir());
    if !is_name {
        return here.with_context(|| format!("{} is not a directory", place.display()));
    }

    let mut below = Vec::new();
    roots.iter().for_each(|root| collect(&expand_home(root), DEPTH, &mut below));
    let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
    let real = |matches: &dyn Fn(&&PathBuf) -> bool| {
        below
            .iter()
            .filter(matches)
            .filter_map(|path| path.canonicalize().ok())
            .collect::<BTreeSet<_>>()
    };
    let mut found = real(&|candidate| candidate.ends_with(&path));
    found.extend(here);
    if found.is_empty() {
        found = real(&|candidate| lower(candidate).ends_with(lower(&path)));
    }
    let name = place.display();
    match &found.into_iter().collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        [] => bail!(
            "there is no directory {name} here or under {}; give its path, or set `roots` in the config",
            roots.join(", ")
        ),
        several => {
            let lines: String =
                several.iter().map(|path| format!("\n  {}", short_path(path))).collect();
            bail!("{name} could be any of these; give its path:{lines}")
        }
    }
}

/// The directories below a root, not looking inside a repository.
fn collect(directory: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        let path = entry.path();
        if !path.is_dir() {
            continue;
        }
        let is_repository = path.join(".git").exists();
        if depth > 1 && !is_repository && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            collect(&path, depth - 1, found);
        }
        if is_repository || depth == DEPTH {
            found.push(path);
        }
    }
}
