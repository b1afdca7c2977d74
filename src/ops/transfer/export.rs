//! Packs sessions and their conversations for another machine.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use super::result::{Transfer, TransferOutcome};
use crate::context::Context;
use crate::copies::Stored;
use crate::environment::Shells;
use crate::launch::{ResolvedCommand, dumps, unfinished};
use crate::model::plan::History;
use crate::model::{Conversation, Notice, OsText, Session, Want, When, names, shell};
use crate::ops::requests;
use crate::store::archive::{self, DUMP, Staging};
use crate::store::{files, masking};
use crate::sync::snapshot;
use crate::{agents, copies, format, host, launch};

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
) -> Result<Vec<Transfer>> {
    let snapshot = snapshot::save_and_back_up(context)?;
    let mut ids = Vec::new();
    for name in names {
        ids.extend(names::find(&snapshot.records, name)?.iter().map(|session| &session.id));
    }
    let chosen = |session: &&Session| match names {
        [] => session.machine == context.machine && !session.is_closed(),
        _ => ids.contains(&&session.id),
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
    let mut transfers = write_archive(context, sessions, first)?;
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
    let again = write_archive(context, transfers.iter().map(latest).collect(), output);
    let again = again.context("the sessions are closed, and the archive may lack their last turns; export them again by name, or bring them back with `okaeri restore NAME`")?;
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

fn write_archive(
    context: &Context,
    sessions: Vec<Session>,
    output: Destination,
) -> Result<Vec<Transfer>> {
    let staging = context.store.staging()?;
    let stage = |session| stage_session(context, session, &staging);
    let transfers: Vec<_> = sessions.into_iter().map(stage).collect();
    let staged = transfers.iter().filter(|transfer| !transfer.is_skipped());
    let sessions = staged.map(|transfer| for_archive(&transfer.session)).collect();
    let home = OsText::new(host::home()?);
    match output {
        Destination::File(path) => {
            let write = || {
                let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
                staging.pack(home, sessions, file.as_file())?;
                file.as_file().sync_all()?;
                file.persist(path)?;
                anyhow::Ok(files::sync_parent(path)?)
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Destination::Stdout => {
            let packed = staging.pack(home, sessions, io::stdout().lock());
            packed.context("cannot write the archive to the standard output")?;
        }
        Destination::Nowhere => {
            staging.pack(home, sessions, io::sink()).context("cannot make the archive")?;
        }
    }
    Ok(transfers)
}

/// A session without its process and its secrets, and with a notice for the work that stays behind.
fn for_archive(session: &Session) -> Session {
    let mut copy = masking::without_secrets(&session.without_run());
    copy.mode = launch::mode_for_unknown(session).map(Into::into).or(copy.mode);
    copy.notices.extend(session.open_notices().filter(|notice| notice.is_past).cloned());
    copy.notices.extend(
        agents::named(&session.agent)
            .into_iter()
            .flat_map(|agent| unfinished::notices(agent, session)),
    );
    copy.notices.retain(Notice::is_unfinished_work);
    copy
}

/// Stages the conversations of a session. One that cannot be had is a problem of this session only.
fn stage_session(context: &Context, session: Session, staging: &Staging) -> Transfer {
    let agent = match agents::named(&session.agent) {
        Ok(agent) => agent,
        Err(error) => return Transfer::skipped(session, format!("{error:#}")),
    };
    let mut problems = Vec::new();
    if let Some(doubt) = session.conversation.doubt() {
        problems.push(format!("its conversation is not known: {}", doubt.why));
    }
    let has_history = copies::history(context, agent, &session) != History::Empty;
    for conversation in session.conversations() {
        let directory = staging.of(&session.agent, &conversation.id);
        if directory.exists() {
            continue;
        }
        let is_needed = has_history && session.conversation.is(&conversation.id);
        if copies::history_of(context, agent, &session, conversation) == History::Lost {
            if is_needed {
                problems.push("its transcript is gone, and there is no copy".into());
            }
            continue;
        }
        let stored = Stored::find(context, agent, &session, conversation);
        let staged = match &stored {
            Some(stored) => stored.export(&directory).map_err(anyhow::Error::from),
            None => stage_dump(context, &session, conversation, &directory).map(|()| Vec::new()),
        };
        match staged {
            Ok(left_out) => {
                if let Some(first) = left_out.first() {
                    let count = format::count(left_out.len(), "side file");
                    problems.push(format!("the archive lacks {count}: {first}"));
                }
            }
            Err(error) => {
                _ = files::remove(&directory);
                // A database also fails for an earlier conversation that was deleted, or empty.
                if is_needed {
                    problems.push(format!("its conversation is not in the archive: {error:#}"));
                } else if stored.is_some() {
                    let id = &conversation.id;
                    problems.push(format!("conversation {id} is not in the archive: {error:#}"));
                }
            }
        }
    }
    let notes = Vec::from_iter((masking::without_secrets(&session).launch != session.launch).then(|| {
        let command = shell::okaeri("restart", &session.label(), &[]);
        format!("a flag that may hold a secret stays here; give its flags there with `{command} -- FLAGS`")
    }));
    Transfer { session, outcome: TransferOutcome::Exported, notes, problems }
}

/// Stages a conversation that is in its agent's database, or in a dump that waits to get there.
fn stage_dump(
    context: &Context,
    session: &Session,
    conversation: &Conversation,
    directory: &Path,
) -> Result<()> {
    let dump = directory.join(DUMP);
    let mut output = archive::create(&dump)?;
    let waiting = context.store.vault_entry(&session.agent, &conversation.id).dump();
    if let Some(mut waiting) = files::if_found(File::open(waiting))? {
        io::copy(&mut waiting, &mut output)?;
    } else {
        let shells = Shells::new(context);
        dumps::dump(&ResolvedCommand::new(session, &shells)?, session, &conversation.id, output)?;
    }
    Ok(files::check_size(DUMP.as_ref(), dump.metadata()?.len())?)
}
