//! Packs sessions and their conversations for another machine.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::result::{Transfer, TransferOutcome};
use super::stage::Staged;
use crate::context::Context;
use crate::host::wait;
use crate::model::{Session, Want, When, names};
use crate::ops::requests;
use crate::ops::restore::{self, Selection};
use crate::store::files;
use crate::sync::snapshot;

/// Where an archive is written.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// An absolute path. Afterwards the file is as it was, or the whole archive.
    File(&'a Path),
    Stdout,
    /// The archive is only tried.
    Nowhere,
}

/// Writes an archive of the named sessions, or of all that are not closed, and may close them.
pub fn export(
    context: &Context,
    names: &[String],
    output: Destination,
    close: bool,
    with_work: bool,
) -> Result<Vec<Transfer>> {
    let snapshot = snapshot::save_and_back_up(context)?;
    let ids = names::find_ids(&snapshot.records, names)?;
    let chosen = |session: &&Session| match names {
        [] => session.machine == context.machine && !session.is_closed(),
        _ => ids.contains(&session.id),
    };
    let sessions: Vec<_> = snapshot.records.sessions.iter().filter(chosen).cloned().collect();
    ensure!(
        !sessions.is_empty(),
        "there is no session to export; `okaeri status --all` lists them"
    );
    // Nothing is closed until it is known that the archive can be written.
    let first = match output {
        Destination::Stdout if close => Destination::Nowhere,
        _ => output,
    };
    let mut transfers = write_archive(context, sessions, first, with_work)?;
    if !close {
        return Ok(transfers);
    }
    let (callers, others): (Vec<_>, Vec<_>) = (transfers.iter_mut())
        .filter(|transfer| transfer.problems.is_empty())
        .partition(|transfer| snapshot.scan.is_caller(&transfer.session));
    let close = requests::wish(Want::Closed, When::UnlessWorking, "it was moved by an export");
    for transfer in others {
        match requests::request(context, &transfer.session.id, &close) {
            Ok(_) => transfer.outcome = TransferOutcome::Moved,
            Err(error) => transfer.problems.push(format!("{error:#}, so it was not closed")),
        }
    }
    let callers: Vec<_> = callers.iter().map(|caller| caller.session.id.clone()).collect();

    // Written again, with whatever they added before they ended.
    let records = context.store.read()?;
    let latest =
        |first: &Transfer| records.get(&first.session.id).unwrap_or(&first.session).clone();
    let sessions = transfers.iter().map(latest).collect();
    let again = write_archive(context, sessions, output, with_work).and_then(|again| {
        let is_read = matches!(output, Destination::File(_)) || is_stdout_read();
        is_read.then_some(again).context("nothing has read the archive")
    });
    let moved = transfers.iter().filter(|transfer| transfer.outcome == TransferOutcome::Moved);
    let were_running = moved.filter(|transfer| transfer.session.is_live());
    let closed: Vec<_> = were_running.map(|transfer| transfer.session.id.clone()).collect();
    if again.is_err() && !closed.is_empty() {
        for result in restore::restore(context, &Selection::only(&closed), &mut |_, _| {})? {
            log::info!("{}: {} here again", result.session.label(), result.outcome);
        }
    }
    let again = again.context("nothing was moved")?;
    for (transfer, again) in transfers.iter_mut().zip(again) {
        if transfer.problems.is_empty() {
            transfer.problems = again.problems;
        }
        if callers.contains(&transfer.session.id) {
            requests::request(context, &transfer.session.id, &close)?;
            transfer.outcome = TransferOutcome::Moved;
            let note =
                "it closes when this turn is over; the rest of the turn is not in the archive";
            transfer.notes.push(note.into());
        }
    }
    Ok(transfers)
}

/// Waits until the pipe on the standard output is empty. False if its reader goes away first.
fn is_stdout_read() -> bool {
    let stdout = io::stdout();
    let is_pipe = rustix::fs::fstat(&stdout)
        .is_ok_and(|stat| rustix::fs::FileType::from_raw_mode(stat.st_mode).is_fifo());
    let look = || {
        let mut pipe = [PollFd::new(&stdout, PollFlags::empty())];
        let is_broken = poll(&mut pipe, Some(&Timespec::default())).is_ok_and(|ready| ready > 0);
        let is_empty = rustix::io::ioctl_fionread(&stdout).unwrap_or_default() == 0;
        (is_broken || is_empty).then_some(is_empty)
    };
    !is_pipe || wait::poll(Duration::MAX, look) == Some(true)
}

fn write_archive(
    context: &Context,
    sessions: Vec<Session>,
    output: Destination,
    with_work: bool,
) -> Result<Vec<Transfer>> {
    let mut staging = context.store.staging()?;
    staging.may_link = false;
    let mut staged = Staged::new(context, sessions, staging)?;
    if with_work {
        staged.read_work(context);
        (0..staged.readings.len()).try_for_each(|number| staged.pack_work(number, &[]))?;
    }
    let pack = |output: &mut dyn io::Write| staged.staging.pack(staged.manifest, None, output);
    match output {
        Destination::File(path) => {
            let write = || {
                let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
                pack(file.as_file_mut())?;
                file.as_file().sync_all()?;
                file.persist(path)?;
                anyhow::Ok(files::sync_parent(path)?)
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Destination::Stdout => pack(&mut io::stdout().lock())
            .context("cannot write the archive to the standard output")?,
        Destination::Nowhere => pack(&mut io::sink()).context("cannot make the archive")?,
    }
    Ok(staged.transfers)
}
