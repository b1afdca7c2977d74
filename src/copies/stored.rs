//! One conversation's files, paired with their copies in the vault.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::agents::{Agent, Files, Form, Members, Side, jsonl};
use crate::context::Context;
use crate::model::lifecycle::windows::DAY;
use crate::model::{Conversation, ConversationId, Session};
use crate::store::archive::stays_below;
use crate::store::files;
use crate::store::vault::{Damage, LineCopy, Mirror, Role, VaultEntry};

type LineTest<'a> = Box<dyn Fn(&[u8]) -> bool + 'a>;

/// A conversation that its agent keeps in files.
pub struct Stored<'a> {
    pub(super) context: &'a Context,
    pub(super) agent: &'a dyn Agent,
    pub(super) session: &'a Session,
    /// The conversation that it was forked from.
    pub(super) origin: Option<ConversationId>,
    pub(super) files: Files,
    pub(super) entry: VaultEntry,
    is_turn: LineTest<'a>,
}

/// The copy of a transcript, which depends on its form.
pub enum TranscriptCopy<'a> {
    Lines(LineCopy<'a>),
    Whole(Mirror<'a>),
}

/// The parts of a [`Mirror`] that mean all of it.
pub fn everything() -> Vec<PathBuf> {
    vec![PathBuf::new()]
}

/// The parts of a side directory that belong to the conversation.
pub fn parts_of(side: &Side) -> Vec<PathBuf> {
    match &side.members {
        // The names are read from a transcript, which may have come from an archive.
        Members::Only(names) => {
            names.iter().filter(|name| *name != "" && stays_below(name)).cloned().collect()
        }
        _ => everything(),
    }
}

/// The transcript, and the parts of the side directories that are copied.
pub fn copied_paths(of: &Files) -> Vec<PathBuf> {
    let mut paths = vec![of.transcript.clone()];
    for side in of.side.iter().filter(|side| side.members != Members::Secret) {
        paths.extend(parts_of(side).iter().map(|part| files::join(&side.directory, part)));
    }
    paths
}

/// The conversations that a session is in.
pub fn current(session: &Session) -> impl Iterator<Item = &Conversation> {
    let served = session.conversation.served().unwrap_or_default();
    session.conversation.get().into_iter().chain(served)
}

impl<'a> Stored<'a> {
    /// Nothing if the agent keeps a database.
    pub fn find(
        context: &'a Context,
        agent: &'a dyn Agent,
        session: &'a Session,
        conversation: &Conversation,
    ) -> Option<Self> {
        Some(Self {
            context,
            agent,
            session,
            origin: conversation.origin.as_ref().map(|origin| origin.id.clone()),
            files: agent.files(session, conversation)?,
            entry: context.store.vault_entry(&session.agent, &conversation.id),
            is_turn: Box::new(|line| agent.is_turn(line)),
        })
    }

    pub(super) fn transcript(&self) -> TranscriptCopy<'_> {
        let (entry, path) = (&self.entry, &self.files.transcript);
        match self.files.form {
            Form::AppendedLines | Form::RewrittenLines => TranscriptCopy::Lines(LineCopy {
                entry,
                transcript: path,
                is_turn: &self.is_turn,
                may_be_rewritten: self.files.form == Form::RewrittenLines,
            }),
            Form::WholeFile | Form::Directory => TranscriptCopy::Whole(Mirror {
                entry,
                source: path,
                copy: entry.whole(),
                role: Role::Transcript,
            }),
        }
    }

    /// The side directories that are copied.
    pub(super) fn sides(&self) -> impl Iterator<Item = &Side> {
        self.files.side.iter().filter(|side| side.members != Members::Secret)
    }

    pub(super) fn mirror<'s>(&'s self, side: &'s Side) -> Mirror<'s> {
        let copy = self.entry.side(side.name);
        let role = match side.members {
            // The agent's settings are read only if there is a copy to judge by them.
            Members::UntilDeleted if copy.exists() => {
                Role::DeletableSide { retention: self.retention() }
            }
            Members::UntilDeleted => Role::DeletableSide { retention: None },
            _ => Role::Side,
        };
        Mirror { entry: &self.entry, source: &side.directory, copy, role }
    }

    /// How long the agent keeps a file that is not modified, if it deletes such files.
    pub(super) fn retention(&self) -> Option<Duration> {
        let days = self.agent.retention_days(self.session)?;
        Some(DAY.saturating_mul(days.try_into().unwrap_or(u32::MAX)))
    }

    /// What a repair would put right in the transcript.
    pub(super) fn damage(&self) -> io::Result<Option<Damage>> {
        match self.transcript() {
            TranscriptCopy::Lines(copy) => copy.damage(),
            TranscriptCopy::Whole(mirror) if mirror.lost()?.is_empty() => Ok(None),
            TranscriptCopy::Whole(mirror) if files::exists(mirror.source)? => {
                Ok(Some(Damage::Incomplete))
            }
            TranscriptCopy::Whole(_) => Ok(Some(Damage::Missing)),
        }
    }

    /// Whether the agent's own transcript has a turn. Where turns cannot be told from the rest,
    /// any content counts.
    pub(super) fn has_turn(&self) -> io::Result<bool> {
        let mirror = match self.transcript() {
            TranscriptCopy::Lines(copy) => return copy.has_turn(),
            TranscriptCopy::Whole(mirror) => mirror,
        };
        let has_marked_turns =
            self.files.form == Form::WholeFile && self.agent.description().turn.is_some();
        for found in mirror.walk(&everything()) {
            if found?.1.len() > 0 {
                return Ok(!has_marked_turns
                    || jsonl::lines(mirror.source).any(|line| self.agent.is_turn(&line)));
            }
        }
        Ok(false)
    }
}
