//! Copies conversations to the vault, keeps them from the agents' sweeps, and puts them back.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};

use crate::agents::{self, Agent, Files, jsonl};
use crate::context::Context;
use crate::model::plan::History;
use crate::model::{Conversation, Records, Session};
use crate::store::files;
use crate::store::vault::Repair;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// No agent keeps files for less than a day, so younger ones need no look at its settings.
const SURELY_FRESH: Duration = Duration::from_secs(6 * 3600);

pub fn back_up_all(context: &Context, records: &Records) {
    let just_closed = Timestamp::now() - SignedDuration::from_mins(2);
    let kept = |session: &&Session| {
        session.machine == context.machine
            && (!session.is_closed() || session.since() > just_closed)
    };
    let back_up_each = |records: &[Session]| {
        records.iter().filter(kept).for_each(|session| back_up(context, session))
    };
    // It is mostly waiting for the disk, so many records are shared out.
    let mut shares = records.sessions.chunks(records.sessions.len().div_ceil(4).max(32));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        shares.for_each(|share| _ = scope.spawn(|| back_up_each(share)));
        back_up_each(own);
    });
}

/// Copies what is new, and refreshes what the agent's sweep would soon take.
pub fn back_up(context: &Context, session: &Session) {
    let Ok(agent) = agents::named(&session.agent) else {
        return;
    };
    // A snapshot may be the last that saw it unprompted, so one that has died is looked at too.
    let current = session
        .conversation
        .get()
        .into_iter()
        .filter(|_| !(session.conversation.is_unprompted() && session.is_live()));
    let displaced =
        session.previous_conversations.iter().filter(|conversation| conversation.displaced);
    // The one before a `/clear` may have had turns since the last look.
    let cleared = session
        .previous_conversations
        .last()
        .filter(|last| !last.displaced && last.transcript.is_some());
    let in_use = current.chain(displaced).map(|conversation| (conversation, !session.is_closed()));
    for (conversation, from_sweep) in
        in_use.chain(cleared.map(|conversation| (conversation, false)))
    {
        let Some(files) = agent.files(session, conversation) else {
            continue;
        };
        if let Err(error) = back_up_files(context, agent, session, conversation, &files, from_sweep)
        {
            log::warn!("cannot copy the conversation of {}: {error}", session.name);
        }
    }
}

fn back_up_files(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
    of: &Files,
    from_sweep: bool,
) -> io::Result<()> {
    let transcript = fs::metadata(&of.transcript).ok();
    let side: Vec<_> = of
        .side
        .iter()
        .map(|side| (side.name, &side.directory, files::below(&side.directory)))
        .collect();
    if from_sweep {
        let side_files = side.iter().flat_map(|(_, directory, found)| {
            found.iter().map(|(path, metadata)| (directory.join(path), metadata))
        });
        let all =
            transcript.iter().map(|metadata| (of.transcript.clone(), metadata)).chain(side_files);
        let aging: Vec<_> = all.filter(|(_, metadata)| age(metadata) > SURELY_FRESH).collect();
        if !aging.is_empty()
            && let Some(days) = agent.retention_days(session)
        {
            let limit = DAY * days.min(30) as u32 / 4;
            for (path, _) in aging.iter().filter(|(_, metadata)| age(metadata) > limit) {
                // The sweep judges a directory of side files by its own time.
                path.ancestors()
                    .take_while(|path| {
                        **path == of.transcript
                            || side.iter().any(|(_, directory, _)| path.starts_with(directory))
                    })
                    .for_each(touch);
            }
        }
    }
    if !context.config.vault.enabled {
        return Ok(());
    }
    let copy = context.store.vault_entry(&session.agent, &conversation.id);
    if transcript.is_some_and(|metadata| metadata.len() > 0 && !copy.is_current(&metadata)) {
        match copy.update(&of.transcript) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            updated => updated?,
        }
    }
    side.iter().try_for_each(|(name, directory, found)| copy.update_side(name, directory, found))
}

/// Puts back what the conversation has lost, and says what that was. It must not be open.
pub fn repair(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
) -> Vec<String> {
    let mut notes = Vec::new();
    let mut put_back = || -> io::Result<()> {
        if let Some(files) = agent.files(session, conversation) {
            let copy = context.store.vault_entry(&session.agent, &conversation.id);
            let repair = copy.repair(&files.transcript, &|line| agent.is_turn(line))?;
            notes.extend(repair.map(|repair| {
                format!("its transcript {}, and was repaired from the vault", describe(repair))
            }));
            let side = files.side.iter().map(|side| copy.repair_side(side.name, &side.directory));
            let count: usize = side.sum::<io::Result<_>>()?;
            notes.extend((count > 0).then(|| format!("side files put back: {count}")));
        }

        agent.prepare_resume(session, conversation)
    };
    if let Err(error) = put_back() {
        log::warn!("cannot repair the conversation of {}: {error}", session.name);
    }
    notes
}

/// Tells what is left of a session's current conversation.
pub fn history(context: &Context, agent: &dyn Agent, session: &Session) -> History {
    let stored = match session.conversation.get() {
        Some(conversation) => history_of(context, agent, session, conversation),
        None => History::Lost,
    };
    // The record may be older than the first prompt, so the agent and the vault are asked too.
    let is_empty = session.conversation.is_unprompted()
        && !matches!(stored, History::Repairable(_))
        && !agent.was_prompted_since(session);
    if is_empty { History::Empty } else { stored }
}

/// Tells what is left of a conversation that has had turns.
pub fn history_of(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
) -> History {
    let Some(files) = agent.files(session, conversation) else {
        return History::Whole;
    };
    let copy = context.store.vault_entry(&session.agent, &conversation.id);
    if let Ok(Some(repair)) = copy.damage(&files.transcript, &|line| agent.is_turn(line)) {
        return History::Repairable(format!(
            "its transcript {}, and will be repaired from the vault",
            describe(repair)
        ));
    }
    let has_turns = jsonl::lines(&files.transcript).any(|line| agent.is_turn(&line));
    if has_turns || agent.can_recreate(session, conversation) {
        History::Whole
    } else {
        History::Lost
    }
}

pub fn vault_size(context: &Context, session: &Session) -> u64 {
    session
        .conversations()
        .map(|conversation| context.store.vault_entry(&session.agent, &conversation.id).size())
        .sum()
}

/// Erases the copies of records that are gone, unless another record has the conversation too.
pub fn erase(context: &Context, gone: &[Session], records: &Records) {
    for session in gone {
        let shared = |id: &str| {
            records.sessions.iter().flat_map(Session::conversations).any(|other| other.id == id)
        };
        for conversation in session.conversations().filter(|conversation| !shared(&conversation.id))
        {
            if let Err(error) = context.store.vault_entry(&session.agent, &conversation.id).erase()
            {
                log::warn!("cannot erase the copy of conversation {}: {error}", conversation.id);
            }
        }
    }
}

fn describe(repair: Repair) -> &'static str {
    match repair {
        Repair::Missing => "was missing",
        Repair::NoTurns => "held no turns",
        Repair::CutShort => "was cut short",
        Repair::Rewritten => "had lost its earlier turns",
    }
}

fn age(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

fn touch(path: &Path) {
    if let Err(error) = File::open(path).and_then(|file| file.set_modified(SystemTime::now())) {
        log::warn!("cannot keep {} from the agent's sweep: {error}", path.display());
    }
}
