//! Takes in sessions from an archive, which may say anything. No agent is run, and a restore puts
//! the transcripts in place, from the vault. Only work and memory are written outside the store.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use itertools::Itertools;
use jiff::Timestamp;

use super::arriving::{Arriving, Purpose};
use super::localise::localise;
use super::result::{Transfer, TransferOutcome};
use crate::context::Context;
use crate::model::plan::History;
use crate::model::{Conversation, OsText, PathMap, Records, Session, Want, Wish};
use crate::store::archive::{Manifest, Staging};
use crate::store::vault::Arrival;
use crate::sync::snapshot;
use crate::{agents, copies, host, scan};

const MOST_RECEIVED: usize = 1000;

/// Imports the archive that `input` gives, which messages call `name`.
pub fn import(
    context: &Context,
    input: impl Read,
    name: &str,
    given: &[(PathBuf, PathBuf)],
) -> Result<Vec<Transfer>> {
    let staging = context.store.staging()?;
    let take = |manifest: Manifest| take_in(context, &staging, &manifest, given, Purpose::Import);
    let imported = staging.unpack(input, None).and_then(take);
    imported.with_context(|| format!("nothing was imported from {name}"))
}

/// What another machine's paths are here. `given` outranks the two homes.
pub fn path_map(home: &OsText, given: &[(PathBuf, PathBuf)]) -> Result<PathMap> {
    Ok(PathMap([&[(home.path().to_owned(), host::home()?)], given].concat()))
}

/// Takes in an archive that has been unpacked.
pub fn take_in(
    context: &Context,
    staging: &Staging,
    manifest: &Manifest,
    given: &[(PathBuf, PathBuf)],
    purpose: Purpose,
) -> Result<Vec<Transfer>> {
    let map = path_map(&manifest.home, given)?;
    let localised = manifest.sessions.iter().map(|old| {
        let mut transfer = localise(context, old, &map)?;
        let lacks = manifest.problems.get(&old.id).into_iter().flatten();
        transfer.problems.extend(lacks.map(|problem| format!("when it was backed up, {problem}")));
        let (from, to) = (&old.cwd, &transfer.session.cwd);
        let host = if manifest.host.is_empty() { "another machine" } else { &manifest.host };
        transfer.session.moved_here =
            Some(format!("from {from} on {host:.100} to {to} on {}", host::hostname()));
        transfer.session.wish = match purpose {
            Purpose::Move => Wish::new(Want::Closed, "it was sent here, and not started"),
            Purpose::Recovery if old.wish.want == Want::Parked => {
                Wish { request: None, ..old.wish.clone() }
            }
            _ => Wish::default(),
        };
        Ok(transfer)
    });
    let mut transfers = localised.collect::<Result<Vec<_>>>()?;
    let snapshot = snapshot::preview(context)?;
    let find_known = |new: &Session| find_same(&snapshot.records, new, purpose);
    let new = transfers.iter().filter(|transfer| find_known(&transfer.session).is_none());
    ensure!(
        snapshot.records.open_count() + new.count() <= Records::MAX_SESSIONS,
        "it would pass the limit of 2,000 sessions; make room with `okaeri stop`"
    );
    let arriving =
        Arriving { context, records: &snapshot.records, staging, manifest, map: &map, purpose };
    // The conversations come first, so that no record is ever without its own.
    let open = scan::open_conversations(&snapshot.records, &snapshot.scan);
    let mut moved = Vec::new();
    for transfer in transfers.iter_mut().filter(|transfer| !transfer.is_skipped()) {
        let session = find_known(&transfer.session).unwrap_or(&transfer.session);
        let agent = agents::named(&session.agent)?;
        for conversation in transfer.session.conversations() {
            let id = &conversation.id;
            match arriving.copy_to_vault(session, conversation, open.contains_key(id)) {
                Ok(Arrival::Ahead) if let Some(place) = open.get(id) => transfer.problems.push(format!(
                    "conversation {id} is open in {place}, without the archive's later turns; stop that and import again"
                )),
                Ok(Arrival::Ahead) => moved.push(conversation.clone()),
                Ok(Arrival::Diverged) => transfer.problems.push(format!(
                    "conversation {id} has gone another way here; this one is kept, and the archive's is not used"
                )),
                Ok(Arrival::NothingNew) => {}
                Err(error) => {
                    transfer.problems.push(format!("cannot import conversation {id}: {error}"));
                    if transfer.session.conversation.is(id) {
                        transfer.outcome = TransferOutcome::Skipped;
                    }
                }
            }
        }
        if transfer.problems.is_empty()
            && session.conversation.get().is_some()
            && copies::history(context, agent, session) == History::Lost
        {
            transfer.problems.push("its conversation is not in the archive".into());
        }
    }

    arriving.place_work(&mut transfers);
    arriving.merge_memories(&mut transfers);

    let mut edit = context.store.edit()?;
    follow_new_files(&mut edit.records, &moved);
    let (mut workspaces, mut events) = (HashMap::new(), Vec::new());
    for transfer in transfers.iter_mut().filter(|transfer| !transfer.is_skipped()) {
        let session = &mut transfer.session;
        if let Some(known) = find_same(&edit.records, session, purpose) {
            (*session, transfer.outcome) = (known.clone(), TransferOutcome::AlreadyHere);
            transfer.notes.retain(|note| note.starts_with("its memory"));
            continue;
        }
        if !session.cwd.path().is_dir() {
            transfer.notes.push(format!(
                "its directory {} is missing; copy it here before the restore",
                session.cwd
            ));
        }
        session.received = session.received.drain(..).rev().unique().take(MOST_RECEIVED).collect();
        session.received.reverse();
        session.id = edit.records.new_id();
        let workspace = workspaces.entry(session.place.workspace.clone());
        session.place.workspace.clone_from(workspace.or_insert_with(|| edit.records.new_id()));
        if purpose != Purpose::Move {
            events.push(session.event(session.state().into(), "it was imported", Timestamp::now()));
        }
        edit.records.add(session.clone())?;
    }
    edit.commit(&events)?;
    Ok(transfers)
}

/// Points the records that are here already to the new file of a conversation that has gone on in
/// one, as Codex's do. Its old file is part of its history, and must not be overwritten.
fn follow_new_files(records: &mut Records, taken: &[Conversation]) {
    for session in &mut records.sessions {
        let current = session.conversation.get_mut().into_iter();
        for known in current.chain(&mut session.previous_conversations) {
            if let Some(new) = taken.iter().find(|new| new.id == known.id)
                && let (Some(old), Some(new)) = (&mut known.transcript, &new.transcript)
                && old.file_name() != new.file_name()
            {
                old.clone_from(new);
            }
        }
    }
}

/// The record that is this session already. A move always makes a new one.
fn find_same<'a>(records: &'a Records, new: &Session, purpose: Purpose) -> Option<&'a Session> {
    if purpose == Purpose::Move {
        return None;
    }
    let id = new.conversation.id().filter(|_| !new.conversation.is_unprompted());
    let is_same = |known: &Session| match id {
        Some(id) => known.conversations().any(|conversation| conversation.id == *id),
        None => (known.created, &known.name) == (new.created, &new.name),
    };
    let holds = |known: &&Session| !known.is_closed() && known.agent == new.agent && is_same(known);
    records.sessions.iter().find(holds)
}
