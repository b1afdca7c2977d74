//! Takes in sessions from an archive, which may say anything. Nothing is run, and nothing is
//! written outside the store: a restore puts the transcripts in place, from the vault.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;

use super::result::{Transfer, TransferOutcome};
use crate::agents::{self, Agent};
use crate::context::Context;
use crate::model::plan::History;
use crate::model::{
    Conversation, Environment, Launch, OsText, PathMap, Place, Records, Sandbox, Session,
    Transition, WaitCause, is_valid_id, shell,
};
use crate::store::archive::{Staging, stays_below};
use crate::store::vault::Arrival;
use crate::{backup, environment, host, scan, snapshot, tmux};

pub fn import(
    context: &Context,
    input: &Path,
    given: &[(PathBuf, PathBuf)],
) -> Result<Vec<Transfer>> {
    let refusal = || format!("nothing was imported from {}", input.display());
    let staging = context.store.staging()?;
    let manifest = staging.unpack(input).with_context(refusal)?;
    let homes = (manifest.home.path().to_owned(), host::home()?);
    let map = PathMap([&[homes], given].concat());
    let localised = manifest.sessions.iter().map(|session| localise(context, session, &map));
    let mut transfers = localised.collect::<Result<Vec<_>>>().with_context(refusal)?;

    let snapshot = snapshot::preview(context)?;
    let new = transfers
        .iter()
        .filter(|transfer| find_same(&snapshot.records, &transfer.session).is_none());
    ensure!(
        snapshot.records.sessions.len() + new.count() <= Records::MAX_SESSIONS,
        "{}: it would pass the limit of 2,000 records; make room with `okaeri forget`",
        refusal()
    );
    // The conversations come first, so that no record is ever without its own.
    let open = scan::open_conversations(&snapshot.records, &snapshot.scan);
    for transfer in &mut transfers {
        let session = find_same(&snapshot.records, &transfer.session).unwrap_or(&transfer.session);
        for conversation in transfer.session.conversations() {
            let problem =
                copy_to_vault(context, session, conversation, &staging, open.get(&conversation.id));
            transfer.problems.extend(problem.with_context(refusal)?);
        }
    }

    let mut edit = context.store.edit()?;
    let (mut workspaces, mut events) = (HashMap::new(), Vec::new());
    for transfer in &mut transfers {
        let session = &mut transfer.session;
        if let Some(known) = find_same(&edit.records, session) {
            (*session, transfer.outcome, transfer.notes) =
                (known.clone(), TransferOutcome::AlreadyHere, Vec::new());
            continue;
        }
        session.id = edit.records.new_id();
        let workspace = workspaces.entry(session.place.workspace.clone());
        session.place.workspace.clone_from(workspace.or_insert_with(|| edit.records.new_id()));
        events.push(session.status_event());
        edit.records.add(session.clone())?;
    }
    edit.commit(&events)?;
    Ok(transfers)
}

/// Copies a conversation to the vault if that can only add to it, and else says what is wrong.
fn copy_to_vault(
    context: &Context,
    session: &Session,
    conversation: &Conversation,
    staging: &Staging,
    open_in: Option<&String>,
) -> Result<Option<String>> {
    let (agent, id) = (agents::named(&session.agent)?, &conversation.id);
    let (staged, copy) =
        (staging.of(&session.agent, id), context.store.vault_entry(&session.agent, id));
    let known = session.conversations().find(|known| known.id == *id).unwrap_or(conversation);
    let arrival = match agent.files(session, known) {
        Some(files) => copy.compare(&files.transcript, &staged, &|line| agent.is_turn(line))?,
        None if staged.exists() && open_in.is_none() => Arrival::Ahead,
        None => Arrival::NothingNew,
    };
    Ok(match (arrival, open_in) {
        (Arrival::Ahead, None) => copy.take_in(&staged).map(|()| None)?,
        (Arrival::Ahead, Some(place)) => Some(format!(
            "conversation {id} is open in {place}, without the archive's later turns; stop that and import again"
        )),
        (Arrival::Diverged, _) => Some(format!(
            "conversation {id} has gone another way here; this one is kept, and the archive's is not used"
        )),
        (Arrival::NothingNew, _) => (session.conversation.is(id)
            && backup::history(context, agent, session) == History::Lost)
            .then(|| "its conversation is not in the archive".into()),
    })
}

/// The record as it would be here. Only the fields that are named below are believed.
fn localise(context: &Context, old: &Session, map: &PathMap) -> Result<Transfer> {
    let agent = agents::named(&old.agent)?;
    ensure!(
        !old.name.is_empty()
            && old.cwd.path().is_absolute()
            && old.conversations().all(|conversation| is_valid_id(&conversation.id)),
        "the record of {:?} has a name, directory or conversation id that cannot be",
        old.name
    );
    let words =
        |words: &[OsText]| -> Vec<_> { words.iter().map(|word| map.argument(word)).collect() };
    let mut notes = Vec::new();
    let launch = Launch {
        command: vec![context.program_for(&old.agent)],
        args: agent.replayable(&words(&old.launch.args)),
        directory: map.path(&old.launch.directory),
        at: old.launch.at,
        env: variables(agent, &old.launch.env, map, &mut notes),
        credentials: old.launch.credentials.clone(),
        from_shell: old.launch.from_shell,
        args_unknown: old.launch.args_unknown,
        sandbox: old.launch.sandbox.as_ref().map(|sandbox| match sandbox {
            Sandbox::Wrapper(wrapper) => Sandbox::Wrapper(words(wrapper)),
            Sandbox::Unknown => Sandbox::Unknown,
        }),
    };
    let mut session =
        Session::new(Default::default(), &old.name, old.agent.clone(), launch, old.created);
    (session.cwd, session.title) = (map.path(&old.cwd), old.title.clone());
    (session.last_used, session.had_link) = (old.last_used, old.had_link);
    (session.machine, session.mode) = (context.machine.clone(), old.mode.clone());
    session.place = Place { socket: OsText::new(tmux::default_socket()), ..old.place.clone() };
    let (mut current, mut previous) =
        (old.conversation.clone(), old.previous_conversations.clone());
    for conversation in current.get_mut().into_iter().chain(&mut previous) {
        conversation.transcript = transcript(agent, old, &session, conversation);
    }
    (session.conversation, session.previous_conversations) = (current, previous);
    session
        .apply(Transition::Wait(WaitCause::Imported, "it was imported".into()), Timestamp::now());
    if !session.cwd.path().is_dir() {
        notes.push(format!(
            "its directory {} is missing; copy it here before the restore",
            session.cwd
        ));
    }
    Ok(Transfer { session, outcome: TransferOutcome::Imported, notes, problems: Vec::new() })
}

/// The record that is this session already.
fn find_same<'a>(records: &'a Records, new: &Session) -> Option<&'a Session> {
    let is_same =
        |known: &Session| match new.conversation.id().filter(|_| !new.conversation.is_unprompted())
        {
            Some(id) => known.conversations().any(|conversation| conversation.id == *id),
            None => (known.created, &known.name) == (new.created, &new.name),
        };
    let holds = |known: &&Session| !known.is_closed() && known.agent == new.agent && is_same(known);
    records.sessions.iter().find(holds)
}

/// The allow-listed variables, mapped, with this machine's HOME and no PATH.
fn variables(
    agent: &dyn Agent,
    old: &Environment,
    map: &PathMap,
    notes: &mut Vec<String>,
) -> Environment {
    let recordable = |env: &Environment| environment::recordable(agent.description(), env).0;
    // Whether it says where the agent keeps its conversations, and so where a restore writes.
    let moves_home = |name: &String| {
        let home = |value: &str| agent.description().home(&[(name.clone(), value.into())].into());
        home("/one") != home("/other")
    };
    let is_own_place = |value: &OsText| {
        (map.0.iter()).any(|(_, new)| value.path().strip_prefix(new).is_ok_and(stays_below))
    };
    let mut env = recordable(&environment::current());
    env.retain(|name, _| name == "HOME" || moves_home(name));
    for (name, value) in recordable(old) {
        let value = map.path(&value);
        let setting = format!("{name}={}", shell::line([&value]));
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_plain || matches!(name.as_str(), "HOME" | "PATH") {
            continue;
        } else if moves_home(&name) && !is_own_place(&value) {
            notes.push(format!(
                "{setting} is left out: it is outside HOME, and no --map leads there"
            ));
            continue;
        } else if !agent.description().env.contains(&name) {
            // The command that is shown has the others.
            notes.push(format!("it sets {setting}"));
        }
        env.insert(name, value);
    }
    env
}

/// Where the transcript belongs here, if the old path was that of a transcript of this conversation.
/// Without one, the agent's usual place is taken.
fn transcript(
    agent: &dyn Agent,
    old: &Session,
    new: &Session,
    conversation: &Conversation,
) -> Option<OsText> {
    let path = conversation.transcript.as_ref()?;
    // Gemini CLI names a chat for the start of its id.
    let ends_in = |id: &str| path.file_name().ends_with(&format!("{id}.jsonl"));
    let is_its_own = ends_in(&conversation.id) || conversation.id.get(..8).is_some_and(ends_in);
    let was = path.path().strip_prefix(agent.description().home(&old.launch.env)).ok();
    let was = was.filter(|was| is_its_own && stays_below(was))?;
    Some(OsText::new(agent.description().home(&new.launch.env).join(agent.import_path(new, was))))
}
