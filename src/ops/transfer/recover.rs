//! Takes in the sessions of a backup, on a machine that replaces the one that made it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use itertools::Itertools;
use jiff::Timestamp;

use super::arriving::Purpose;
use super::import;
use super::result::Transfer;
use crate::context::Context;
use crate::format::{age, local_time, short_path};
use crate::remote::{Restic, Snapshot};
use crate::store::files;
use crate::{agents, config, host};

/// A machine that has backed up within this many intervals may well be alive.
const RECENT_INTERVALS: u32 = 3;

/// Fetches the newest backup, of that host and up to that time.
pub fn recover(
    context: &Context,
    host: Option<&str>,
    at: Option<Timestamp>,
    given: &[(PathBuf, PathBuf)],
) -> Result<Vec<Transfer>> {
    let (restic, own_tag) = (Restic::new(context)?, context.store.backups(&context.machine).tag);
    let all = restic.snapshots()?;
    let hosts = all.iter().map(|one| one.hostname.as_str()).sorted().dedup().collect_vec();
    let fits = |snapshot: &&Snapshot| {
        host.is_none_or(|host| snapshot.hostname == host)
            && at.is_none_or(|at| snapshot.time.as_second() <= at.as_second())
    };
    // This machine's own backups may have begun before the recovery.
    let rank = |snapshot: &&Snapshot| (!snapshot.tags.contains(&own_tag), snapshot.time);
    let chosen = all.iter().filter(fits).max_by_key(rank).with_context(|| match all.first() {
        Some(oldest) => format!(
            "no backup fits; there are those of {}, since {}",
            hosts.join(", "),
            local_time(oldest.time)
        ),
        None => "the repository has no backup of okaeri's; check backup.repository".into(),
    })?;
    log::info!("recovering the backup of {} from {}", chosen.hostname, local_time(chosen.time));
    if host.is_none() && hosts.len() > 1 {
        log::info!("the repository has backups of {}; --host chooses one", hosts.join(", "));
    }
    let latest = all.iter().rfind(|other| other.tags == chosen.tags).unwrap_or(chosen).time;
    if !chosen.tags.contains(&own_tag)
        && host::clock().age_of(latest) < context.config.backup.every() * RECENT_INTERVALS
    {
        log::warn!(
            "{} backed up {} ago, and may still be running these sessions; make sure that it is not before `okaeri restore`",
            chosen.hostname,
            age(latest)
        );
    }
    let staging = context.store.staging()?;
    restic.restore(chosen, &staging.directory)?;
    let manifest = staging.read_manifest().context("the backup cannot be read")?;
    put_back_config(&staging.directory.join("config")).context("cannot put the config back")?;
    import::take_in(&Context::open()?, &staging, &manifest, given, Purpose::Recovery)
}

/// A file that differs from the one here is put beside it.
fn put_back_config(from: &Path) -> Result<()> {
    for found in files::walk(from) {
        let name = found?.0;
        let (bytes, mut target) =
            (fs::read(from.join(&name))?, config::path().with_file_name("").join(name));
        match files::if_found(fs::read(&target))? {
            Some(own) if own == bytes => continue,
            Some(_) => target.add_extension("recovered"),
            None => true,
        };
        files::make_directory(target.parent().unwrap_or(&target))?;
        files::replace(&target, &bytes)?;
        log::info!("put the old machine's config in {}", short_path(&target));
    }
    agents::reload();
    Ok(())
}
