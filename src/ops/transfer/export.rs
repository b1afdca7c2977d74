//! Packs sessions and their conversations for another machine.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use super::result::{Transfer, TransferOutcome};
use crate::agents::{self, Agent};
use crate::background_task::EndAction;
use crate::context::Context;
use crate::launch::{ResolvedCommand, dumps};
use crate::model::plan::History;
use crate::model::{Conversation, OsText, Session, Transition, names};
use crate::ops::{after_turn, stop};
use crate::scan::Scan;
use crate::store::archive::{self, DUMP, SIDE, Staging, TRANSCRIPT};
use crate::store::files;
use crate::{backup, environment, host, snapshot};

/// No names means all that are not closed. `output` is absolute.
pub fn export(
    context: &Context,
    names: &[String],
    output: &Path,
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
    let mut transfers = write_archive(context, sessions, output)?;
    if !close {
        return Ok(transfers);
    }
    let (callers, others): (Vec<_>, Vec<_>) = (transfers.iter_mut())
        .filter(|transfer| transfer.problems.is_empty())
        .partition(|transfer| snapshot.scan.is_caller(&transfer.session));
    let if_idle = |session: &Session, scan: &Scan| {
        ensure!(!scan.is_working(session), "it is working");
        Ok(())
    };
    for transfer in others {
        let close = Transition::Close("it was moved by an export".into());
        match stop::close_or_park(context, &transfer.session.id, close, if_idle) {
            Ok(()) => transfer.outcome = TransferOutcome::Moved,
            Err(error) => transfer.problems.push(format!("{error:#}, so it was not closed")),
        }
    }
    let callers: Vec<_> = callers.iter().map(|caller| caller.session.id.clone()).collect();

    // Written again, with whatever they added before they ended.
    let records = context.store.read()?;
    let latest =
        |first: &Transfer| records.get(&first.session.id).unwrap_or(&first.session).clone();
    let again = write_archive(context, transfers.iter().map(latest).collect(), output);
    let again = again.context("the sessions are closed, and the archive may lack their last turns; export them again by name")?;
    for (transfer, again) in transfers.iter_mut().zip(again) {
        if transfer.problems.is_empty() {
            transfer.problems = again.problems;
        }
        if callers.contains(&transfer.session.id) {
            after_turn::schedule(EndAction::Stop, &transfer.session.id)?;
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
    output: &Path,
) -> Result<Vec<Transfer>> {
    let staging = context.store.staging()?;
    let mut transfers = Vec::new();
    for session in sessions {
        let agent = agents::named(&session.agent)?;
        let doubt = session.conversation.doubt().into_iter();
        let mut problems: Vec<_> =
            doubt.map(|doubt| format!("its conversation is not known: {}", doubt.why)).collect();
        let has_history = backup::history(context, agent, &session) != History::Empty;
        for conversation in session.conversations() {
            let staged = stage(context, agent, &session, conversation, &staging);
            let missing = staged
                .with_context(|| format!("cannot copy the conversation of {}", session.name))?;
            if has_history && session.conversation.is(&conversation.id) {
                problems.extend(missing);
            }
        }
        transfers.push(Transfer {
            session,
            outcome: TransferOutcome::Exported,
            notes: Vec::new(),
            problems,
        });
    }
    let sessions = transfers.iter().map(|transfer| transfer.session.without_run()).collect();
    let packed = staging.pack(OsText::new(host::home()?), sessions, output);
    packed.with_context(|| format!("cannot write {}", output.display()))?;
    Ok(transfers)
}

/// Says why not, if the conversation is not to be had.
fn stage(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
    staging: &Staging,
) -> Result<Option<String>> {
    let directory = staging.of(&session.agent, &conversation.id);
    let copy = context.store.vault_entry(&session.agent, &conversation.id);
    let place =
        |from: &Path, to: &Path| io::copy(&mut File::open(from)?, &mut archive::create(to)?);
    if directory.exists() {
        return Ok(None);
    }
    let Some(of) = agent.files(session, conversation) else {
        let dump = directory.join(DUMP);
        if copy.dump().exists() {
            return Ok(place(&copy.dump(), &dump).map(|_| None)?);
        }
        let (env, output) =
            (environment::of_login_shell(environment::current()), archive::create(&dump)?);
        let command = ResolvedCommand::new(session, &env).map_err(anyhow::Error::from);
        let dumped =
            command.and_then(|command| dumps::dump(&command, session, &conversation.id, output));
        return Ok(dumped.err().map(|error| {
            _ = fs::remove_dir_all(&directory);
            format!("its conversation is not in the archive: {error:#}")
        }));
    };
    if backup::history_of(context, agent, session, conversation) == History::Lost {
        return Ok(Some("its transcript is gone, and there is no copy".into()));
    }
    let mut transcript = archive::create(&directory.join(TRANSCRIPT))?;
    copy.write_whole(&of.transcript, &|line| agent.is_turn(line), &mut transcript)?;
    for side in &of.side {
        let (name, live) = (side.name, &side.directory);
        for source in [live, &copy.side(name)] {
            for (path, _) in files::below(source) {
                match place(&source.join(&path), &directory.join(SIDE).join(name).join(&path)) {
                    Err(error)
                        if matches!(
                            error.kind(),
                            io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists
                        ) => {}
                    placed => _ = placed?,
                }
            }
        }
    }
    Ok(None)
}
