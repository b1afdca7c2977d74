//! Keeps a copy of the sessions, their work and the config in a restic repository.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::result::Transfer;
use super::stage::Staged;
use crate::context::Context;
use crate::format::{age, key};
use crate::model::lifecycle::windows::DAY;
use crate::model::{Problem, ProblemKind};
use crate::remote::Restic;
use crate::store::archive;
use crate::store::outbox::time_left;
use crate::store::{Backups, files};
use crate::sync::snapshot;
use crate::{agents, config, copies};

pub fn init(context: &Context) -> Result<()> {
    let _lock = context.store.lock("backup")?;
    Restic::new(context)?.init()?;
    let fresh = Backups { tag: context.store.backups(&context.machine).tag, ..Backups::default() };
    context.store.write_backups(&context.machine, &fresh)
}

/// The time until the watcher is to back up, if it is to.
pub fn due_in(context: &Context) -> Option<Duration> {
    let config = &context.config.backup;
    config.repository.as_ref()?;
    let attempted = context.store.backups(&context.machine).attempted;
    Some(time_left(config.every(), attempted, Timestamp::now()))
}

/// How old the backup is, and what is wrong with it.
pub fn finding(context: &Context) -> Option<Problem> {
    context.config.backup.repository.as_ref()?;
    let Backups { current, failures, error, .. } = context.store.backups(&context.machine);
    let what = current.map_or("there is no backup yet".into(), |at| {
        format!("the backup was up to date {} ago", age(at))
    });
    let (what, fix) = match failures {
        0 if error.is_empty() => (what, ""),
        0 => (format!("{what}, but for {error}"), "okaeri backup"),
        _ => (format!("{what}, and the last attempt failed: {error}"), "okaeri backup"),
    };
    Some(Problem::new(ProblemKind::Backup, what, fix))
}

/// Returns what the backup has of each session, and whether a new snapshot had to be made.
pub fn back_up(context: &Context) -> Result<(Vec<Transfer>, bool)> {
    let (store, _lock) = (&context.store, context.store.lock("backup")?);
    let mut state = Backups { attempted: Timestamp::now(), ..store.backups(&context.machine) };
    if state.tag.is_empty() {
        state.tag = format!("okaeri-{}", uuid::Uuid::new_v4().simple());
    }
    store.write_backups(&context.machine, &state)?;
    let result = save(context, &mut state);
    (state.failures, state.error) = match &result {
        Ok((transfers, _)) => {
            let lacks = |transfer: &Transfer| {
                Some(format!("{}: {}", transfer.session.label(), transfer.problems.first()?))
            };
            (0, Vec::from_iter(transfers.iter().filter_map(lacks)).join("; "))
        }
        Err(error) => (state.failures.saturating_add(1), format!("{error:#}")),
    };
    if result.is_ok() {
        state.incomplete = if state.error.is_empty() { 0 } else { state.incomplete + 1 };
    }
    store.write_backups(&context.machine, &state).and(result)
}

fn save(context: &Context, state: &mut Backups) -> Result<(Vec<Transfer>, bool)> {
    let records = snapshot::save_and_back_up(context)?.records;
    let open = records.on(&context.machine).filter(|session| !session.is_closed());
    let sessions: Vec<_> = open.cloned().collect();
    // A new machine's empty backup must not pass for the newest.
    if sessions.is_empty() && state.fingerprint.is_empty() {
        return Ok((Vec::new(), false));
    }
    // restic finds what it has read before by the path.
    let staging = context.store.staging_named("backup")?;
    let directory = staging.directory.clone();
    let mut staged = Staged::new(context, sessions, staging)?;
    staged.read_work(context);
    staged.write_manifest()?;
    copies::copy_all(&config::path(), &directory.join("config/config.toml"))?;
    copies::copy_all(&agents::user_directory(), &directory.join("config/agents"))?;

    let mut fingerprint = fingerprint(&directory, context)?;
    let has_changed = fingerprint != state.fingerprint;
    if has_changed {
        let restic = Restic::new(context)?;
        restic.snapshots()?;
        pack_work(context, &mut staged)?;
        if staged.manifest.work.iter().any(|work| work.checkouts.is_empty()) {
            staged.write_manifest()?;
            // So that the next backup tries again.
            fingerprint = "incomplete".into();
        }
        restic.back_up(&directory, &state.tag)?;
        let is_due = time_left(DAY, state.thinned, Timestamp::now()).is_zero();
        if is_due && !state.fingerprint.is_empty() {
            // A repository may be set up so that nothing can be deleted from it.
            let thinned = restic.thin_out(&state.tag);
            thinned.unwrap_or_else(|error| log::warn!("cannot thin out the backups: {error:#}"));
            state.thinned = Timestamp::now();
        }
    }
    (state.fingerprint, state.current) = (fingerprint, Some(state.attempted));
    Ok((staged.transfers, has_changed))
}

/// Stands for what is staged. A link has its original's time, and a copy has to be read.
fn fingerprint(directory: &Path, context: &Context) -> Result<String> {
    let configured = &context.config.backup.repository;
    let inherited = std::env::var_os("RESTIC_REPOSITORY").filter(|_| configured.is_none());
    let mut lines = vec![format!("{configured:?} {inherited:?}")];
    for found in files::walk(directory) {
        let (name, file) = found?;
        let content = match file.nlink() {
            1 => files::hash(fs::File::open(directory.join(&name))?)?,
            _ => format!("{} {} {}", file.len(), file.mtime(), file.mtime_nsec()),
        };
        lines.push(format!("{name:?} {content}"));
    }
    lines.sort();
    Ok(key(&lines.join("\n")))
}

/// Stages each repository. One that cannot be packed is a problem of its own sessions only.
fn pack_work(context: &Context, staged: &mut Staged) -> Result<()> {
    let (cache, mut used) = (context.store.directory("backup/history")?, Vec::new());
    for number in 0..staged.readings.len() {
        match pack_repository(&cache, staged, number) {
            Ok(kept) => used.extend(kept),
            Err(error) => {
                files::remove(&staged.staging.work(number))?;
                let work = std::mem::take(&mut staged.manifest.work[number]);
                for Transfer { session, problems, .. } in &mut staged.transfers {
                    if work.checkout_of(&session.cwd).is_some() {
                        problems.push(format!("its work is not in the archive: {error:#}"));
                    }
                }
            }
        }
    }
    for entry in fs::read_dir(cache)? {
        let path = entry?.path();
        if !used.contains(&path) {
            files::remove(&path)?;
        }
    }
    Ok(())
}

/// Stages a pack of the history and one of the rest. Returns the files in `cache` to keep for next time.
fn pack_repository(cache: &Path, staged: &Staged, number: usize) -> Result<Vec<PathBuf>> {
    let reading = &staged.readings[number];
    // The pack of a shallow clone lacks the commits that a deeper fetch brings.
    let name =
        format!("{} {:?}", reading.work.checkouts[0].path, reading.work.files.get("shallow"));
    let history = cache.join(key(&name));
    let (tips, directory) = (history.with_extension("tips"), staged.staging.work(number));
    if !(tips.exists() && history.exists()) {
        files::remove(&tips).and(files::remove(&history))?;
        let file = archive::create(&history)?;
        reading.pack(reading.work.tips(), &[], file.try_clone()?)?;
        file.sync_all()?;
        let lines: String = reading.work.tips().map(|id| format!("{id}\n")).collect();
        files::replace(&tips, lines.as_bytes())?;
    }
    if !staged.staging.link(&history, &directory.join("history.pack")) {
        copies::copy_all(&history, &directory.join("history.pack"))?;
    }
    let known = Vec::from_iter(fs::read_to_string(&tips)?.lines().map(String::from));
    staged.pack_work(number, &known)?;
    let is_outgrown = files::size(&directory)? > files::size(&history)? * 5 / 4 + (4 << 20);
    let is_kept = !is_outgrown || reading.work.tips().eq(&known);
    Ok(if is_kept { vec![history, tips] } else { Vec::new() })
}
