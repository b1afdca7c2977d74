//! Lays sessions out as an archive has them, for an export, a move or a backup.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::Result;

use super::result::{Transfer, TransferOutcome};
use crate::context::Context;
use crate::copies::Stored;
use crate::environment::Shells;
use crate::format::short_path;
use crate::launch::{ResolvedCommand, dumps, unfinished};
use crate::model::plan::History;
use crate::model::{ConversationId, Notice, OsText, Session, shell};
use crate::remote::git::{self, Reading};
use crate::store::archive::{self, DUMP, Manifest, Staging};
use crate::store::{files, masking};
use crate::{agents, copies, format, host, launch};

pub struct Staged {
    pub manifest: Manifest,
    pub transfers: Vec<Transfer>,
    /// One for each of the manifest's repositories.
    pub readings: Vec<Reading>,
    pub staging: Staging,
}

impl Staged {
    /// Stages the conversations and the memory.
    pub fn new(context: &Context, sessions: Vec<Session>, staging: Staging) -> Result<Self> {
        let mut manifest = Manifest::new(OsText::new(host::home()?), host::hostname());
        let stage = |session| stage_session(context, session, &staging);
        let mut transfers: Vec<_> = sessions.into_iter().map(stage).collect();
        let staged = transfers.iter_mut().filter(|transfer| !transfer.is_skipped());
        for Transfer { session, problems, .. } in staged {
            manifest.sessions.push(for_archive(session));
            let memory = agents::named(&session.agent)?.memory(session, &session.cwd);
            if let Some((project, memory)) = memory.filter(|(_, memory)| memory.is_dir()) {
                manifest.memories.insert(session.id.clone(), project);
                if let Err(error) = copies::copy_all(&memory, &staging.of("memory", &session.id)) {
                    problems.push(format!("the archive lacks some of its memory: {error}"));
                }
            }
        }
        Ok(Self { manifest, transfers, readings: Vec::new(), staging })
    }

    /// Reads the repositories that the sessions are in.
    pub fn read_work(&mut self, context: &Context) {
        let staged = self.transfers.iter_mut().filter(|transfer| !transfer.is_skipped());
        for Transfer { session, notes, problems, .. } in staged {
            let top = git::top_of(session.cwd.path());
            let mut checkouts = self.manifest.work.iter().flat_map(|work| &work.checkouts);
            if checkouts.any(|known| Some(known.path.path()) == top) {
                continue;
            }
            match read_work(context, session, notes) {
                Ok(reading) => {
                    self.manifest.work.extend(reading.iter().map(|reading| reading.work.clone()));
                    self.readings.extend(reading);
                }
                Err(error) => problems.push(format!("its work is not in the archive: {error:#}")),
            }
        }
    }

    /// Makes the staging directory itself an archive, which says what it lacks.
    pub fn write_manifest(&mut self) -> Result<()> {
        let lacking = self.transfers.iter().filter(|transfer| !transfer.problems.is_empty());
        self.manifest.problems =
            lacking.map(|one| (one.session.id.clone(), one.problems.clone())).collect();
        self.staging.write_manifest(&self.manifest)
    }

    /// Stages the objects of a repository that are not reached from those in `known`.
    pub fn pack_work(&self, number: usize, known: &[String]) -> Result<()> {
        let reading = &self.readings[number];
        let file = archive::create(&self.staging.work(number).join("latest.pack"))?;
        reading.pack(reading.work.tips().chain(reading.work.trees()), known, file)
    }
}

/// Reads the repository of a session, if it is in one, and notes what does not go along.
pub fn read_work(
    context: &Context,
    session: &Session,
    notes: &mut Vec<String>,
) -> Result<Option<Reading>> {
    let Some(top) = git::top_of(session.cwd.path()) else {
        let place = short_path(session.cwd.path());
        notes.push(format!("left out: the files in {place}, which is no git repository"));
        return Ok(None);
    };
    let reading = Reading::new(&context.store, top, &context.config.r#move.include)?;
    notes.extend(reading.left_out.iter().map(|what| format!("left out: {what}")));
    Ok(Some(reading))
}

/// A session without its process and its secrets, and with a notice for the work that stays behind.
pub fn for_archive(session: &Session) -> Session {
    let mut copy = masking::without_secrets(&session.without_run());
    copy.mode = launch::mode_for_unknown(session).map(Into::into).or(copy.mode);
    copy.notices.extend(session.open_notices().filter(|notice| notice.is_past).cloned());
    if let Ok(agent) = agents::named(&session.agent) {
        copy.notices.extend(unfinished::notices(agent, session));
    }
    copy.notices.retain(Notice::is_unfinished_work);
    copy
}

/// Stages the conversations of a session. One that cannot be had is a problem of this session only.
pub fn stage_session(context: &Context, session: Session, staging: &Staging) -> Transfer {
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
        let id = &conversation.id;
        let directory = staging.of(&session.agent, id);
        if directory.exists() {
            continue;
        }
        let is_needed = has_history && session.conversation.is(id);
        if copies::history_of(context, agent, &session, conversation) == History::Lost {
            if is_needed {
                problems.push("its transcript is gone, and there is no copy".into());
            }
            continue;
        }
        let stored = Stored::find(context, agent, &session, conversation);
        let staged = match &stored {
            Some(stored) => stored.export(staging, &directory).map_err(anyhow::Error::from),
            None => stage_dump(context, &session, id, &directory).map(|()| Vec::new()),
        };
        match &staged {
            Ok(left_out) if let Some(first) = left_out.first() => {
                let count = format::count(left_out.len(), "side file");
                problems.push(format!("the archive lacks {count}: {first}"));
            }
            Ok(_) => {}
            Err(error) => {
                _ = files::remove(&directory);
                // A database also fails for an earlier conversation that was deleted, or empty.
                if is_needed {
                    problems.push(format!("its conversation is not in the archive: {error:#}"));
                } else if stored.is_some() {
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
fn stage_dump(context: &Context, session: &Session, id: &ConversationId, to: &Path) -> Result<()> {
    let dump = to.join(DUMP);
    let mut output = archive::create(&dump)?;
    let waiting = context.store.vault_entry(&session.agent, id).dump();
    if let Some(mut waiting) = files::if_found(File::open(waiting))? {
        io::copy(&mut waiting, &mut output)?;
    } else {
        let shells = Shells::new(context);
        dumps::dump(&ResolvedCommand::new(session, &shells)?, session, id, output)?;
    }
    Ok(files::check_size(DUMP.as_ref(), dump.metadata()?.len())?)
}
