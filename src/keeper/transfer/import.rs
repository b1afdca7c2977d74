//! Taking in sessions from an archive, which may say anything. Nothing is run, and nothing is
//! written outside the store: a restore puts the transcripts in place, from the vault.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::Transfer;
use crate::agents::{self, Agent};
use crate::keeper::Keeper;
use crate::keeper::launch::environment;
use crate::keeper::paste::shell_line;
use crate::model::{
    Cause, Conversation, Environment, Event, Launch, OsText, PathMap, Place, Record, Records,
    Sandbox, State,
};
use crate::store::archive::{Staging, stays_below};
use crate::store::vault::Arrival;
use crate::{host, tmux};

impl Keeper {
    pub fn import(&self, input: &Path, given: &[(PathBuf, PathBuf)]) -> Result<Vec<Transfer>> {
        let refusal = || format!("nothing was imported from {}", input.display());
        let staging = self.store.staging()?;
        let manifest = staging.unpack(input).with_context(refusal)?;
        let homes = (manifest.home.path().to_owned(), host::home()?);
        let map = PathMap([&[homes], given].concat());
        let localised = manifest.sessions.iter().map(|record| self.localise(record, &map));
        let mut transfers = localised.collect::<Result<Vec<_>>>().with_context(refusal)?;

        let survey = self.preview(self.store.read()?)?;
        let new =
            transfers.iter().filter(|transfer| holder(&survey.ledger, &transfer.record).is_none());
        ensure!(
            survey.ledger.sessions.len() + new.count() <= Records::MAX_RECORDS,
            "{}: it would pass the limit of 2,000 records; make room with `okaeri forget`",
            refusal()
        );
        // The conversations come first, so that no record is ever without its own.
        let open = self.open_conversations(&survey);
        for transfer in &mut transfers {
            let record = holder(&survey.ledger, &transfer.record).unwrap_or(&transfer.record);
            for conversation in transfer.record.conversations() {
                let problem =
                    self.take_in(record, conversation, &staging, open.get(&conversation.id));
                transfer.problems.extend(problem.with_context(refusal)?);
            }
        }

        let mut edit = self.store.edit()?;
        let (mut workspaces, mut events) = (HashMap::new(), Vec::new());
        for transfer in &mut transfers {
            let record = &mut transfer.record;
            if let Some(known) = holder(&edit.ledger, record) {
                (*record, transfer.outcome, transfer.notes) =
                    (known.clone(), "already here", Vec::new());
                continue;
            }
            record.id = edit.ledger.new_id();
            let workspace = workspaces.entry(record.place.workspace.clone());
            record.place.workspace.clone_from(workspace.or_insert_with(|| edit.ledger.new_id()));
            events.push(Event::entered(record));
            edit.ledger.add(record.clone())?;
        }
        edit.commit(&events)?;
        Ok(transfers)
    }

    /// Copies a conversation to the vault if that can only add to it, and else says what is wrong.
    fn take_in(
        &self,
        record: &Record,
        conversation: &Conversation,
        staging: &Staging,
        open_in: Option<&String>,
    ) -> Result<Option<String>> {
        let (agent, id) = (agents::named(&record.agent)?, &conversation.id);
        let (staged, copy) =
            (staging.of(&record.agent, id), self.store.vault_entry(&record.agent, id));
        let known = record.conversations().find(|known| known.id == *id).unwrap_or(conversation);
        let arrival = match agent.files(record, known) {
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
            (Arrival::NothingNew, _) => (self.conversation_to_resume(agent, record) == Some(known)
                && self.is_lost(agent, record, known))
            .then(|| "its conversation is not in the archive".into()),
        })
    }

    /// The record as it would be here. Only the fields that are named below are believed.
    fn localise(&self, old: &Record, map: &PathMap) -> Result<Transfer> {
        let agent = agents::named(&old.agent)?;
        ensure!(
            !old.name.is_empty()
                && old.cwd.path().is_absolute()
                && old
                    .conversations()
                    .all(|conversation| Conversation::is_valid_id(&conversation.id)),
            "the record of {:?} has a name, directory or conversation id that cannot be",
            old.name
        );
        let words =
            |words: &[OsText]| -> Vec<_> { words.iter().map(|word| map.argument(word)).collect() };
        let mut notes = Vec::new();
        let mut record = Record {
            name: old.name.clone(),
            agent: old.agent.clone(),
            cwd: map.path(&old.cwd),
            created: old.created,
            last_used: old.last_used,
            title: old.title.clone(),
            doubt: old.doubt.clone(),
            never_prompted: old.never_prompted,
            had_link: old.had_link,
            machine: self.machine.clone(),
            place: Place { socket: OsText::new(tmux::default_socket()), ..old.place.clone() },
            launch: Launch {
                command: vec![self.program_for(&old.agent)],
                args: agent.replayable(&words(&old.launch.args)),
                directory: map.path(&old.launch.directory),
                at: old.launch.at,
                env: variables(agent, &old.launch.env, map, &mut notes),
                credentials: old.launch.credentials.clone(),
                from_shell: old.launch.from_shell,
                sandbox: old.launch.sandbox.as_ref().map(|sandbox| match sandbox {
                    Sandbox::Wrapper(wrapper) => Sandbox::Wrapper(words(wrapper)),
                    Sandbox::Unknown => Sandbox::Unknown,
                }),
            },
            ..Record::default()
        };
        let placed = |conversation: &Conversation| Conversation {
            transcript: transcript(agent, old, &record, conversation),
            ..conversation.clone()
        };
        (record.conversation, record.previous_conversations) = (
            old.conversation.as_ref().map(placed),
            old.previous_conversations.iter().map(placed).collect(),
        );
        record.enter(State::Waiting, Cause::Imported, "it was imported", Timestamp::now());
        if !record.cwd.path().is_dir() {
            notes.push(format!(
                "its directory {} is missing; copy it here before the restore",
                record.cwd
            ));
        }
        Ok(Transfer { record, outcome: "imported", notes, problems: Vec::new() })
    }
}

/// The record that is this session already.
fn holder<'a>(ledger: &'a Records, new: &Record) -> Option<&'a Record> {
    let is_same = |known: &Record| match new.conversation_id().filter(|_| !new.never_prompted) {
        Some(id) => known.conversations().any(|conversation| conversation.id == id),
        None => (known.created, &known.name) == (new.created, &new.name),
    };
    let holds = |known: &&Record| {
        known.state != State::Closed && known.agent == new.agent && is_same(known)
    };
    ledger.sessions.iter().find(holds)
}

/// The allow-listed variables, mapped, with this machine's HOME and no PATH.
fn variables(
    agent: &dyn Agent,
    old: &Environment,
    map: &PathMap,
    notes: &mut Vec<String>,
) -> Environment {
    let recordable = |env: &Environment| environment::recordable(agent.profile(), env).0;
    // Whether it says where the agent keeps its conversations, and so where a restore writes.
    let moves_home = |name: &String| {
        let home = |value: &str| agent.home(&[(name.clone(), value.into())].into());
        home("/one") != home("/other")
    };
    let is_own_place = |value: &OsText| {
        (map.0.iter()).any(|(_, new)| value.path().strip_prefix(new).is_ok_and(stays_below))
    };
    let mut env = recordable(&environment::of_caller());
    env.retain(|name, _| name == "HOME" || moves_home(name));
    for (name, value) in recordable(old) {
        let value = map.path(&value);
        let setting = format!("{name}={}", shell_line([&value]));
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_plain || matches!(name.as_str(), "HOME" | "PATH") {
            continue;
        } else if moves_home(&name) && !is_own_place(&value) {
            notes.push(format!(
                "{setting} is left out: it is outside HOME, and no --map leads there"
            ));
            continue;
        } else if !agent.profile().settings.contains(&name.as_str()) {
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
    old: &Record,
    new: &Record,
    conversation: &Conversation,
) -> Option<OsText> {
    let path = conversation.transcript.as_ref()?;
    // Gemini CLI names a chat for the start of its id.
    let ends_in = |id: &str| path.file_name().ends_with(&format!("{id}.jsonl"));
    let is_its_own = ends_in(&conversation.id) || conversation.id.get(..8).is_some_and(ends_in);
    let was = path.path().strip_prefix(agent.home(&old.launch.env)).ok();
    let was = was.filter(|was| is_its_own && stays_below(was))?;
    Some(OsText::new(agent.home(&new.launch.env).join(agent.import_path(new, was))))
}
