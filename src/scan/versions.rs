//! Finds the sessions whose agent has been upgraded since they started.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::child;
use crate::model::{Launch, Session, SessionId};

/// Returns those that run an old version. A program is asked its version only if its file has
/// changed since the start.
pub fn outdated<'a>(sessions: impl Iterator<Item = &'a Session>) -> HashSet<&'a SessionId> {
    let (mut change_times, mut versions) = (HashMap::new(), HashMap::new());
    let mut outdated = HashSet::new();
    for session in sessions {
        let command = &session.launch.command;
        let (Some(run), Some(file)) = (session.live_run(), command.last()) else { continue };
        let changed = *change_times.entry(file).or_insert_with(|| change_time(file.path()));
        let started = run.started.as_millisecond();
        let is_outdated = match &run.version {
            // An agent may note its start some time after it was loaded.
            _ if changed.is_some_and(|changed| changed < started - 1000) => false,
            None => changed.is_none_or(|changed| changed > started),
            Some(version) => {
                let text = versions.entry(command).or_insert_with(|| version_text(&session.launch));
                let is_it = |word: &str| word.trim_matches(['v', '.']) == version;
                text.as_ref().is_some_and(|text| !text.split_whitespace().any(is_it))
            }
        };
        if is_outdated {
            outdated.insert(&session.id);
        }
    }
    outdated
}

/// When a file, or the link to it, was last changed, in milliseconds.
fn change_time(file: &Path) -> Option<i64> {
    let both = [file.symlink_metadata(), file.metadata()].into_iter().flatten();
    both.map(|metadata| metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000).max()
}

/// What the program prints for `--version`. Nothing if it may run only inside its sandbox.
fn version_text(launch: &Launch) -> Option<String> {
    if launch.sandbox.is_some() {
        return None;
    }
    let (program, args) = launch.command.split_first()?;
    let mut command = Command::new(program);
    command.args(args).arg("--version").env_clear().envs(&launch.env);
    let output = child::output(&mut command, Duration::from_secs(5)).ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}
