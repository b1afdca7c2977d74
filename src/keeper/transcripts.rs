//! Keeping conversations from harm: copied, kept from the sweep, and put back.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};

use super::Keeper;
use crate::agents::{self, Agent, Files, jsonl};
use crate::model::{Conversation, Record, Records, State};
use crate::store::files;
use crate::store::vault::Repair;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// No agent keeps files for less than a day, so younger ones need no look at its settings.
const SURELY_FRESH: Duration = Duration::from_secs(6 * 3600);

impl Keeper {
    pub(super) fn secure_all(&self, ledger: &Records) {
        let just_closed = Timestamp::now() - SignedDuration::from_mins(2);
        let kept = |record: &&Record| {
            record.machine == self.machine
                && (record.state != State::Closed || record.since > just_closed)
        };
        let secure =
            |records: &[Record]| records.iter().filter(kept).for_each(|record| self.secure(record));
        // It is mostly waiting for the disk, so many records are shared out.
        let mut shares = ledger.sessions.chunks(ledger.sessions.len().div_ceil(4).max(32));
        let own = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            shares.for_each(|share| _ = scope.spawn(|| secure(share)));
            secure(own);
        });
    }

    /// Copies what is new, and refreshes what the agent's sweep would soon take.
    pub(super) fn secure(&self, record: &Record) {
        let Ok(agent) = agents::named(&record.agent) else {
            return;
        };
        // A snapshot may be the last that saw it unprompted, so one that has died is looked at too.
        let current = record
            .conversation
            .iter()
            .filter(|_| !(record.never_prompted && record.state.is_live()));
        let displaced =
            record.previous_conversations.iter().filter(|conversation| conversation.displaced);
        // The one before a `/clear` may have had turns since the last look.
        let cleared = record
            .previous_conversations
            .last()
            .filter(|last| !last.displaced && last.transcript.is_some());
        let in_use = current
            .chain(displaced)
            .map(|conversation| (conversation, record.state != State::Closed));
        for (conversation, from_sweep) in
            in_use.chain(cleared.map(|conversation| (conversation, false)))
        {
            let Some(files) = agent.files(record, conversation) else {
                continue;
            };
            if let Err(error) = self.secure_files(agent, record, conversation, &files, from_sweep) {
                log::warn!("cannot copy the conversation of {}: {error}", record.name);
            }
        }
    }

    fn secure_files(
        &self,
        agent: &dyn Agent,
        record: &Record,
        conversation: &Conversation,
        of: &Files,
        from_sweep: bool,
    ) -> io::Result<()> {
        let transcript = fs::metadata(&of.transcript).ok();
        let side: Vec<_> = of
            .side
            .iter()
            .map(|(name, directory)| (name, directory, files::below(directory)))
            .collect();
        if from_sweep {
            let side_files = side.iter().flat_map(|(_, directory, found)| {
                found.iter().map(|(path, metadata)| (directory.join(path), metadata))
            });
            let all = transcript
                .iter()
                .map(|metadata| (of.transcript.clone(), metadata))
                .chain(side_files);
            let aging: Vec<_> = all.filter(|(_, metadata)| age(metadata) > SURELY_FRESH).collect();
            if !aging.is_empty()
                && let Some(days) = agent.retention_days(&record.launch.env)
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
        if !self.config.vault.enabled {
            return Ok(());
        }
        let copy = self.store.vault_entry(&record.agent, &conversation.id);
        if transcript.is_some_and(|metadata| metadata.len() > 0 && !copy.is_current(&metadata)) {
            match copy.update(&of.transcript) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                updated => updated?,
            }
        }
        side.iter()
            .try_for_each(|(name, directory, found)| copy.update_side(name, directory, found))
    }

    /// Puts back what the conversation has lost, and says what that was. It must not be open.
    pub(super) fn repair(
        &self,
        agent: &dyn Agent,
        record: &Record,
        conversation: &Conversation,
    ) -> Vec<String> {
        let mut notes = Vec::new();
        let mut put_back = || -> io::Result<()> {
            if let Some(files) = agent.files(record, conversation) {
                let copy = self.store.vault_entry(&record.agent, &conversation.id);
                let repair = copy.repair(&files.transcript, &|line| agent.is_turn(line))?;
                notes.extend(repair.map(|repair| {
                    format!("its transcript {}, and was repaired from the vault", describe(repair))
                }));
                let side =
                    files.side.iter().map(|(name, directory)| copy.repair_side(name, directory));
                let count: usize = side.sum::<io::Result<_>>()?;
                notes.extend((count > 0).then(|| format!("side files put back: {count}")));
            }
            self.load_dump(record, conversation).map_err(io::Error::other)?;
            agent.prepare_resume(record, conversation)
        };
        if let Err(error) = put_back() {
            log::warn!("cannot repair the conversation of {}: {error}", record.name);
        }
        notes
    }

    /// What [`Keeper::repair`] would mend.
    pub(super) fn damage(
        &self,
        agent: &dyn Agent,
        record: &Record,
        conversation: &Conversation,
    ) -> Option<String> {
        let files = agent.files(record, conversation)?;
        let copy = self.store.vault_entry(&record.agent, &conversation.id);
        let repair = copy.damage(&files.transcript, &|line| agent.is_turn(line)).ok()??;
        Some(format!("its transcript {}, and will be repaired from the vault", describe(repair)))
    }

    /// Whether its transcript is there, and holds nothing but metadata.
    pub(super) fn is_hollow(
        &self,
        agent: &dyn Agent,
        record: &Record,
        conversation: &Conversation,
    ) -> bool {
        agent.files(record, conversation).is_some_and(|files| {
            files.transcript.exists()
                && !jsonl::lines(&files.transcript).any(|line| agent.is_turn(&line))
        })
    }

    /// Whether neither its transcript nor the vault has a turn of it.
    pub(super) fn is_lost(
        &self,
        agent: &dyn Agent,
        record: &Record,
        conversation: &Conversation,
    ) -> bool {
        let missing =
            agent.files(record, conversation).is_some_and(|files| !files.transcript.exists());
        (missing || self.is_hollow(agent, record, conversation))
            && self.damage(agent, record, conversation).is_none()
    }

    pub fn vault_size(&self, record: &Record) -> u64 {
        record
            .conversations()
            .map(|conversation| self.store.vault_entry(&record.agent, &conversation.id).size())
            .sum()
    }

    /// Erases the copies of records that are gone, unless another record has the conversation too.
    pub(super) fn erase_copies(&self, gone: &[Record], ledger: &Records) {
        for record in gone {
            let shared = |id: &str| {
                ledger.sessions.iter().flat_map(Record::conversations).any(|other| other.id == id)
            };
            for conversation in
                record.conversations().filter(|conversation| !shared(&conversation.id))
            {
                if let Err(error) = self.store.vault_entry(&record.agent, &conversation.id).erase()
                {
                    log::warn!(
                        "cannot erase the copy of conversation {}: {error}",
                        conversation.id
                    );
                }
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
