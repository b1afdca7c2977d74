//! PATH, which is partly the shell's and partly a session's own.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use crate::model::{Environment, Launch, OsText};

/// Puts the entries of `now` in the place of those that `path` has from `then`.
pub fn replace_shells_part(path: &OsText, then: &OsText, now: &OsText) -> OsText {
    let [entries, then, now] = [path, then, now].map(|path| Vec::from_iter(split_paths(path)));
    let first_of_shell = entries.iter().position(|entry| then.contains(entry));
    let (before, after) = entries.split_at(first_of_shell.unwrap_or(entries.len()));
    let is_own = |entry: &&PathBuf| !then.contains(entry) && !now.contains(entry);
    let merged = before.iter().chain(&now).chain(after.iter().filter(is_own));
    join_paths(merged).map_or_else(|_| path.clone(), OsText::new)
}

/// Puts the entries that only `project` has, and `home` has not, in front of `path`.
pub fn with_projects_part(path: &OsText, home: &OsText, project: &OsText) -> OsText {
    let home: Vec<_> = split_paths(home).collect();
    let added = split_paths(project).filter(|entry| !home.contains(entry));
    join_paths(added.chain(split_paths(path))).map_or_else(|_| path.clone(), OsText::new)
}

/// Puts the programs of an active virtual environment on PATH, if they are not. If its directory
/// is gone, it takes the variable out and returns its name.
pub fn with_virtual_environment(env: &mut Environment) -> Option<&'static str> {
    const NAME: &str = "VIRTUAL_ENV";
    let (programs, path) = (env.get(NAME)?.path().join("bin"), env.get("PATH")?);
    if !programs.is_dir() {
        env.retain(|name, _| !name.starts_with(NAME));
        return Some(NAME);
    }
    if split_paths(path).all(|entry| entry != programs) {
        let path = join_paths([programs].into_iter().chain(split_paths(path))).ok()?;
        env.insert("PATH".into(), OsText::new(path));
    }
    None
}

/// Whether a PATH has entries that the shell would not give it again.
pub fn has_own_entries(path: &OsText, of_shell: &OsText) -> bool {
    split_paths(path).any(|entry| split_paths(of_shell).all(|other| other != entry))
}

/// Whether the shell's PATH is what led to a program, so that it should follow that PATH.
pub fn came_from_shell(launch: &Launch, program: &Path) -> bool {
    let mut entries = launch.variables.shell_path.iter().flat_map(split_paths);
    entries.any(|entry| Some(&*entry) == program.parent())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sessions_own_entries_stay_on_their_side_of_the_shells() {
        let [path, then, now] =
            ["/venv:/node18:/bin:/mine", "/node18:/bin", "/node20:/bin"].map(OsText::from);
        assert_eq!(replace_shells_part(&path, &then, &now), "/venv:/node20:/bin:/mine");
    }
}
