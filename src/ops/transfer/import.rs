//! Takes in sessions from an archive, which may say anything. Nothing is run, and nothing is
//! written outside the store: a restore puts the transcripts in place, from the vault.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;

use super::result::{Transfer, TransferOutcome};
use crate::agents::{self, Agent};
use crate::backup::Stored;
use crate::context::Context;
use crate::model::plan::History;
use crate::model::{
    Conversation, ConversationState, Environment, Launch, Launcher, OsText, PathMap, Place,
    Records, Replay, Sandbox, Session, Transition, WaitCause, is_valid_id, shell,
};
use crate::store::archive::{DUMP, Staging, stays_below};
use crate::store::vault::Arrival;
use crate::{backup, environment, host, scan, snapshot, tmux};

/// Imports the archive that `input` gives, which messages call `name`.
pub fn import(
    context: &Context,
    input: impl Read,
    name: &str,
    given: &[(PathBuf, PathBuf)],
) -> Result<Vec<Transfer>> {
    let refusal = || format!("nothing was imported from {name}");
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
    let mut moved = Vec::new();
    for transfer in transfers.iter_mut().filter(|transfer| !transfer.is_skipped()) {
        let session = find_same(&snapshot.records, &transfer.session).unwrap_or(&transfer.session);
        let agent = agents::named(&session.agent)?;
        for conversation in transfer.session.conversations() {
            let id = &conversation.id;
            match copy_to_vault(context, agent, session, conversation, &staging, open.get(id)) {
                Ok(Copied::Taken) => moved.push(conversation.clone()),
                Ok(Copied::NothingNew) => {}
                Ok(Copied::Refused(why)) => transfer.problems.push(why),
                Err(error) => {
                    transfer.problems.push(format!("cannot import conversation {id}: {error}"));
                    if transfer.session.conversation.is(id) {
                        transfer.outcome = TransferOutcome::Skipped;
                    }
                }
            }
        }
        if transfer.problems.is_empty() && lacks_conversation(context, agent, session) {
            transfer.problems.push("its conversation is not in the archive".into());
        }
    }

    let mut edit = context.store.edit()?;
    follow_new_files(&mut edit.records, &moved);
    let (mut workspaces, mut events) = (HashMap::new(), Vec::new());
    for transfer in transfers.iter_mut().filter(|transfer| !transfer.is_skipped()) {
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

/// What became of one conversation of an archive.
enum Copied {
    Taken,
    NothingNew,
    Refused(String),
}

/// Copies a conversation to the vault, if it is a later state of the one that is here.
fn copy_to_vault(
    context: &Context,
    agent: &dyn Agent,
    session: &Session,
    conversation: &Conversation,
    staging: &Staging,
    open_in: Option<&String>,
) -> io::Result<Copied> {
    let id = &conversation.id;
    let staged = staging.of(&session.agent, id);
    let known = session.conversations().find(|known| known.id == *id).unwrap_or(conversation);
    let arrival = match Stored::find(context, agent, session, known) {
        _ if !staged.is_dir() => Arrival::NothingNew,
        Some(stored) => stored.compare(&staged)?,
        None if staged.join(DUMP).is_file() && open_in.is_none() => Arrival::Ahead,
        None => Arrival::NothingNew,
    };
    Ok(match (arrival, open_in) {
        (Arrival::Ahead, None) => {
            context.store.vault_entry(&session.agent, id).accept(&staged)?;
            Copied::Taken
        }
        (Arrival::Ahead, Some(place)) => Copied::Refused(format!(
            "conversation {id} is open in {place}, without the archive's later turns; stop that and import again"
        )),
        (Arrival::Diverged, _) => Copied::Refused(format!(
            "conversation {id} has gone another way here; this one is kept, and the archive's is not used"
        )),
        (Arrival::NothingNew, _) => Copied::NothingNew,
    })
}

fn lacks_conversation(context: &Context, agent: &dyn Agent, session: &Session) -> bool {
    session.conversation.get().is_some()
        && backup::history(context, agent, session) == History::Lost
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

/// The record as it would be here. Only the fields that are named below are believed.
fn localise(context: &Context, old: &Session, map: &PathMap) -> Result<Transfer> {
    let agent = match agents::named(&old.agent) {
        Ok(agent) => agent,
        Err(_) if is_valid_id(&old.agent) => {
            let problem = format!(
                "its agent {} is not known here; copy its description here, and import again",
                old.agent
            );
            return Ok(Transfer::skipped(old.clone(), problem));
        }
        Err(error) => return Err(error),
    };
    ensure!(
        !old.name.is_empty()
            && old.cwd.path().is_absolute()
            && old.conversations().all(has_valid_ids),
        "the record of {:?} has a name, directory or conversation id that cannot be",
        old.name
    );
    let words =
        |words: &[OsText]| -> Vec<_> { words.iter().map(|word| map.argument(word)).collect() };
    let mut notes = Vec::new();
    let env = variables(agent, &old.launch.env, map, &mut notes);
    let launch = Launch {
        command: vec![context.program_for(&old.agent)],
        args: agent.replayable(&words(&old.launch.args)),
        directory: map.path(&old.launch.directory),
        at: old.launch.at,
        variables: environment::for_import(&old.launch, &env),
        env,
        credentials: old.launch.credentials.clone(),
        from_shell: old.launch.from_shell,
        args_unknown: old.launch.args_unknown,
        sandbox: old.launch.sandbox.as_ref().map(|sandbox| match sandbox {
            Sandbox::Wrapper(wrapper) => Sandbox::Wrapper(words(wrapper)),
            Sandbox::Confined => Sandbox::Confined,
        }),
        launchers: old
            .launch
            .launchers
            .iter()
            .map(|launcher| imported_launcher(launcher, old, &words))
            .collect(),
        umask: old.launch.umask,
        nice: old.launch.nice,
        identity: old.launch.identity.clone(),
        examined: false,
    };
    let mut session =
        Session::new(Default::default(), &old.name, old.agent.clone(), launch, old.created);
    (session.cwd, session.title) = (map.path(&old.cwd), old.title.clone());
    (session.last_used, session.had_link) = (old.last_used, old.had_link);
    (session.machine, session.mode) = (context.machine.clone(), old.mode.clone());
    session.place = Place { socket: OsText::new(tmux::default_socket()), ..old.place.clone() };
    let (mut current, mut previous) =
        (old.conversation.clone(), old.previous_conversations.clone());
    let open = match &mut current {
        ConversationState::Serving { served } => served.iter_mut().collect(),
        other => Vec::from_iter(other.get_mut()),
    };
    for conversation in open.into_iter().chain(&mut previous) {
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

fn has_valid_ids(conversation: &Conversation) -> bool {
    is_valid_id(&conversation.id)
        && conversation.origin.as_ref().is_none_or(|origin| is_valid_id(&origin.id))
}

/// A launcher from an archive. Only a sandbox, which the session must not be without, is run unless
/// the config here lists it.
fn imported_launcher(
    launcher: &Launcher,
    old: &Session,
    map: &dyn Fn(&[OsText]) -> Vec<OsText>,
) -> Launcher {
    let replay = match &launcher.replay {
        Replay::Always { words } if old.launch.sandbox.is_some() => {
            Replay::Always { words: map(words) }
        }
        Replay::Always { words } => {
            Replay::IfListed { words: map(words), args: map(&old.launch.args) }
        }
        Replay::IfListed { words, args } => Replay::IfListed { words: map(words), args: map(args) },
        Replay::Never => Replay::Never,
    };
    Launcher { replay, ..launcher.clone() }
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
    let recordable = |env: &Environment| environment::settings(agent.description(), env);
    // Whether it says where the agent keeps its conversations, and so where a restore writes.
    let moves_home = |name: &String| {
        let home = |value: &str| agent.description().home(&[(name.clone(), value.into())].into());
        home("/one") != home("/other")
    };
    let is_own_place = |value: &OsText| {
        (map.0.iter()).any(|(_, new)| value.path().strip_prefix(new).is_ok_and(stays_below))
    };
    let here = environment::current();
    let mut env = recordable(&here);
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
        } else if !agent.description().env.contains(&name) && here.get(&name) != Some(&value) {
            // The others are in the command that is shown, or are no different here.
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
    let (name, id) = (path.file_name(), &*conversation.id);
    // Gemini CLI names a chat for the start of its id.
    let has_id = name.contains(id.get(..8).unwrap_or(id));
    // A described agent accepts only a path that fits its description.
    let is_its_own = agent.description().store.is_some() || (has_id && name.ends_with(".jsonl"));
    let was = path.path().strip_prefix(agent.home_of(old)).ok();
    let was = was.filter(|was| is_its_own && stays_below(was))?;
    Some(OsText::new(agent.home_of(new).join(agent.import_path(new, was))))
}
