//! Which sessions run an agent that has been upgraded since they started.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::Duration;

use crate::child;
use crate::keeper::{Keeper, Survey};
use crate::model::Record;

impl Keeper {
    /// Their ids. A program is asked its version only if its file has changed since the start.
    pub fn outdated<'a>(&self, survey: &'a Survey) -> HashSet<&'a str> {
        let (mut changed_at, mut installed) = (HashMap::new(), HashMap::new());
        let mut is_outdated = |record: &'a Record| {
            let run = record.live_run().filter(|_| record.machine == self.machine)?;
            let command = &record.launch.command;
            let changed = *changed_at.entry(command).or_insert_with(|| {
                let file = command.last()?.path();
                let millisecond = |metadata: std::fs::Metadata| {
                    metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000
                };
                [file.symlink_metadata(), file.metadata()]
                    .into_iter()
                    .flatten()
                    .map(millisecond)
                    .max()
            });
            // An agent may note its start some time after it was loaded.
            if changed.is_some_and(|changed| changed < run.started.as_millisecond() - 1000) {
                return None;
            }
            let Some(version) = &run.version else {
                return Some(changed.is_none_or(|changed| changed > run.started.as_millisecond()));
            };
            let said = installed.entry(command).or_insert_with(|| version_text(record)).as_ref()?;
            Some(!said.split_whitespace().any(|word| word.trim_matches(['v', '.']) == version))
        };
        let outdated =
            survey.ledger.sessions.iter().filter(|record| is_outdated(record) == Some(true));
        outdated.map(|record| record.id.as_str()).collect()
    }
}

/// Nothing for an agent that may run only inside its sandbox.
fn version_text(record: &Record) -> Option<String> {
    let (program, args) =
        record.launch.command.split_first().filter(|_| record.launch.sandbox.is_none())?;
    let mut command = Command::new(program);
    command.args(args).arg("--version").env_clear().envs(&record.launch.env);
    let output = child::output(&mut command, Duration::from_secs(5))
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into())
}
