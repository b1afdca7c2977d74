//! PATH, which is partly the shell's and partly a session's own.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use crate::model::{Launch, OsText};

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
