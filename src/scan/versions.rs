//! Finds the sessions whose agent has been upgraded since they started.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use parking_lot::Mutex;

use crate::environment;
use crate::host::{self, child, find_program};
use crate::model::{Launch, OsText, Session, SessionId};

/// Returns those that run an old version. A program is asked its version only if its file has
/// changed since the start, or the caller's PATH now leads to another.
pub fn outdated<'a>(sessions: impl Iterator<Item = &'a Session>) -> HashSet<&'a SessionId> {
    let (mut change_times, mut on_path) = (HashMap::new(), HashMap::new());
    let (mut outdated, own) = (HashSet::new(), host::own_environment());
    for session in sessions {
        let launch = &session.launch;
        let (Some(run), Some(file)) = (session.live_run(), launch.command.last()) else { continue };
        let changed = *change_times.entry(file).or_insert_with(|| change_time(file.path()));
        let started = run.started.as_millisecond();
        let was_replaced = match &run.version {
            // An agent may note its start some time after it was loaded.
            _ if changed.is_some_and(|changed| changed < started - 1000) => false,
            None => changed.is_none_or(|changed| changed > started),
            Some(version) => {
                let is_it = |word: &str| word.trim_matches(['v', '.']) == version;
                let text = version_text(launch, &launch.command);
                text.is_some_and(|text| !text.split_whitespace().any(is_it))
            }
        };
        let other = on_path.entry(file).or_insert_with(|| {
            let found = find_program(&file.file_name().into(), &own, Path::new("/"))?;
            (found.canonicalize().ok() != file.path().canonicalize().ok())
                .then(|| OsText::new(found))
        });
        let has_newer = |(other, version): (&OsText, &String)| {
            let text = || version_text(launch, std::slice::from_ref(other)).unwrap_or_default();
            environment::came_from_shell(launch, file.path()) && numbers(&text()) > numbers(version)
        };
        if was_replaced || other.as_ref().zip(run.version.as_ref()).is_some_and(has_newer) {
            outdated.insert(&session.id);
        }
    }
    outdated
}

/// The numbers of the first version in a text. A date or the version of a library may follow it.
fn numbers(text: &str) -> Vec<u64> {
    let parse = |word: &str| {
        let parts = word.trim_start_matches('v').split(['.', '-']);
        Vec::from_iter(parts.map_while(|part| part.parse().ok()))
    };
    text.split_whitespace().map(parse).find(|numbers| !numbers.is_empty()).unwrap_or_default()
}

/// When a file, or the link to it, was last changed, in milliseconds.
fn change_time(file: &Path) -> Option<i64> {
    let both = [file.symlink_metadata(), file.metadata()].into_iter().flatten();
    both.map(|metadata| metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000).max()
}

/// What a program prints for `--version`. Nothing if it may run only in a sandbox or as another user.
fn version_text(launch: &Launch, words: &[OsText]) -> Option<String> {
    type Answers = BTreeMap<(String, Option<i64>), Option<String>>;
    /// The dashboards ask again at every change.
    static ANSWERS: Mutex<Answers> = Mutex::new(Answers::new());
    if launch.sandbox.is_some() || launch.identity.is_some() {
        return None;
    }
    let ((program, args), file) = (words.split_first()?, words.last()?);
    let ask = || {
        let mut command = Command::new(program);
        command.args(args).arg("--version").env_clear().envs(&launch.env);
        let output = child::output(&mut command, Duration::from_secs(5)).ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
    };
    ANSWERS.lock().entry((file.to_string(), change_time(file.path()))).or_insert_with(ask).clone()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_date_after_the_version_is_not_taken_for_it() {
        assert_eq!(super::numbers("tool v1.2.3 2026-12-01"), [1, 2, 3]);
    }
}
