//! Turns a record from an archive, which may say anything, into one for this machine.

use anyhow::{Result, ensure};

use super::result::{Transfer, TransferOutcome};
use crate::agents::{self, Agent};
use crate::context::Context;
use crate::model::{
    Arrival, Choices, Conversation, ConversationState, Draft, Environment, Launch, Launcher,
    OsText, PathMap, Place, Replay, Sandbox, Session, is_valid_id, shell,
};
use crate::store::archive::stays_below;
use crate::{environment, tmux};

/// The record as it would be here. Only the fields that are named below are believed.
pub fn localise(context: &Context, old: &Session, map: &PathMap) -> Result<Transfer> {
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
    let launcher = |launcher| imported_launcher(launcher, &old.launch, map);
    let (env, notes) = variables(agent, &old.launch.env, map);
    let launch = Launch {
        command: vec![context.program_for(&old.agent)],
        args: agent.replayable(&arguments(&old.launch.args, map)),
        directory: map.path(&old.launch.directory),
        at: old.launch.at,
        variables: environment::for_import(&old.launch, &env),
        env,
        credentials: old.launch.credentials.clone(),
        from_shell: old.launch.from_shell,
        args_unknown: old.launch.args_unknown,
        sandbox: old.launch.sandbox.as_ref().map(|sandbox| match sandbox {
            Sandbox::Wrapper(wrapper) => Sandbox::Wrapper(arguments(wrapper, map)),
            Sandbox::Confined => Sandbox::Confined,
        }),
        launchers: old.launch.launchers.iter().map(launcher).collect(),
        umask: old.launch.umask,
        nice: old.launch.nice,
        oom_adjustment: None,
        identity: old.launch.identity.clone(),
        limits: old.launch.limits.clone(),
        examined: false,
    };
    let mut session =
        Session::new(Default::default(), &old.name, old.agent.clone(), launch, old.created);
    (session.cwd, session.title) = (map.path(&old.cwd), old.title.clone());
    let directories = old.choices.directories.iter().map(|path| map.path(path)).collect();
    session.choices = Choices { directories, ..old.choices.clone() };
    session.subname.clone_from(&old.subname);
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
    let lost = old.notices.iter().filter(|notice| notice.is_unfinished_work());
    session.notices = lost.map(|notice| notice.clone().happened(jiff::Timestamp::now())).collect();
    session.draft = old.draft.clone().map(|draft| Draft { is_whole: false, ..draft });
    session.arrival = Some(Arrival::Imported);
    session.received = old.received.iter().filter(|key| key.len() <= 32).cloned().collect();
    Ok(Transfer { session, outcome: TransferOutcome::Imported, notes, problems: Vec::new() })
}

fn has_valid_ids(conversation: &Conversation) -> bool {
    is_valid_id(&conversation.id)
        && conversation.origin.as_ref().is_none_or(|origin| is_valid_id(&origin.id))
}

fn arguments(words: &[OsText], map: &PathMap) -> Vec<OsText> {
    words.iter().map(|word| map.argument(word)).collect()
}

/// A launcher from an archive. Only a sandbox, which the session must not be without, is run unless
/// the config here lists it.
fn imported_launcher(launcher: &Launcher, old: &Launch, map: &PathMap) -> Launcher {
    let map = |words| arguments(words, map);
    let replay = match &launcher.replay {
        Replay::Always { words } if old.sandbox.is_some() => Replay::Always { words: map(words) },
        Replay::Always { words } => Replay::IfListed { words: map(words), args: map(&old.args) },
        Replay::IfListed { words, args } => Replay::IfListed { words: map(words), args: map(args) },
        Replay::Never => Replay::Never,
    };
    Launcher { replay, ..launcher.clone() }
}

/// The allow-listed variables, mapped, with this machine's HOME and no PATH, and the notes on them.
fn variables(agent: &dyn Agent, old: &Environment, map: &PathMap) -> (Environment, Vec<String>) {
    // Whether it says where the agent keeps its conversations, and so where a restore writes.
    let moves_home = |name: &String| agent.description().home_variables().any(|own| own == name);
    let is_own_place = |value: &OsText| {
        (map.0.iter()).any(|(_, new)| value.path().strip_prefix(new).is_ok_and(stays_below))
    };
    let here = environment::current();
    let mut env = environment::settings(agent.description(), &here);
    env.retain(|name, _| name == "HOME" || moves_home(name));
    let mut notes = Vec::new();
    for (name, value) in environment::importable(agent.description(), old) {
        let value = map.path(&value);
        let setting = format!("{name}={}", shell::line([&value]));
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_plain || matches!(name.as_str(), "HOME" | "PATH") {
            continue;
        } else if moves_home(&name)
            && value.bytes().iter().any(|byte| b"/.".contains(byte))
            && !is_own_place(&value)
        {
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
    (env, notes)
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
