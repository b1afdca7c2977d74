//! The user's own Claude Code files, which are only ever read.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::Environment;

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
}

pub fn retention_days(home: &Path) -> u64 {
    read(&home.join("settings.json"))["cleanupPeriodDays"].as_u64().unwrap_or(30)
}

/// Trust reaches down from a directory as far as the next repository, and is never saved for HOME.
pub fn trusts_all<'a>(env: &Environment, mut directories: impl Iterator<Item = &'a Path>) -> bool {
    let base = env.get("CLAUDE_CONFIG_DIR").filter(|path| !path.is_empty()).or(env.get("HOME"));
    let state = read(&base.cloned().unwrap_or_default().path().join(".claude.json"));
    let accepted = |directory: &Path| {
        state["projects"][directory.to_string_lossy().as_ref()]["hasTrustDialogAccepted"] == true
    };
    directories.all(|directory| {
        let directory = directory.canonicalize().unwrap_or_else(|_| directory.into());
        for above in directory.ancestors() {
            if accepted(above) {
                return true;
            }
            if above.join(".git").exists() {
                return main_checkout(above).is_some_and(|main| accepted(&main));
            }
        }
        false
    })
}

/// A worktree's `.git` is a file that points into `<main checkout>/.git/worktrees/`.
fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(worktree.join(".git")).ok()?;
    let (main, _) = pointer.strip_prefix("gitdir: ")?.rsplit_once("/.git/worktrees/")?;
    Some(main.into())
}
