//! What the agents have in common that keep no list of their processes: they are known by their
//! command line, and are ready when the screen says so.

use std::path::Path;
use std::time::Duration;

use super::{Probe, Profile, Recognition, command_line};
use crate::host::{Process, Processes};
use crate::model::{Conversation, Doubt, Identity, OsText, Record};

/// A process of this age is not merely starting.
const START_UP: Duration = Duration::from_secs(30);

/// How an agent shows in the process table.
pub struct Program {
    pub name: &'static str,
    /// Part of the path of its npm launcher, which may be run under another name.
    pub package: &'static str,
    pub is_interactive: fn(&[OsText]) -> bool,
    /// Whether this script is the agent itself, and will not start it as a child.
    pub runs_in_place: fn(&Process) -> bool,
}

impl Program {
    pub fn runs_in(&self, process: &Process) -> bool {
        command_line::program(process.argv()).is_some_and(|program| {
            let name = program.file_name().trim_start_matches('.');
            let stem = name.trim_end_matches(".exe").trim_end_matches(".js");
            stem == self.name || program.to_string_lossy().contains(self.package)
        })
    }

    pub fn recognise<'p>(&self, process: &'p Process, processes: &'p Processes) -> Recognition<'p> {
        // A shell script of the agent's name is a wrapper, and what it runs is looked at next.
        if !self.runs_in(process) || process.is_shell() {
            return Recognition::No;
        }
        let args = arguments_of(process);
        let relaunched = |parent: &&'p Process| {
            processes.children(parent).find(|child| {
                child.has_terminal && self.runs_in(child) && arguments_of(child) == args
            })
        };
        let innermost = std::iter::successors(Some(process), relaunched).take(4).last();
        let holder = innermost.unwrap_or(process);
        let is_script = command_line::split(holder.argv()).0.len() > 1;
        // A launcher that has not started its child yet must not be recorded in its place.
        if (self.is_interactive)(args) && (!is_script || (self.runs_in_place)(holder)) {
            Recognition::Interactive(holder)
        } else {
            Recognition::NotInteractive
        }
    }
}

pub fn arguments_of(process: &Process) -> &[OsText] {
    command_line::split(process.argv()).1
}

impl Probe<'_> {
    /// The record, once this very process has been ready under it.
    pub(super) fn settled_record(&self) -> Option<&Record> {
        let is_settled = |record: &&Record| {
            let run = record.run.as_ref();
            run.is_some_and(|run| run.ready && run.process == self.process.id())
        };
        self.record.filter(is_settled)
    }

    /// Whether the screen has shown one of `prompts`, with no dialog in the way.
    pub(super) fn is_ready(&self, profile: &Profile, prompts: &[&str]) -> bool {
        if self.settled_record().is_some() {
            return true;
        }
        let screen = (self.screen)().unwrap_or_default();
        // One that is found long after its start may be showing anything, such as a menu.
        let by_okaeri = |record: &Record| record.live_run().is_none_or(|run| run.by_okaeri);
        let found_late = !self.record.is_some_and(by_okaeri) && self.process.age() > START_UP;
        !profile.dialogs.iter().any(|(sign, _)| screen.contains(sign))
            && (found_late || prompts.iter().any(|prompt| screen.contains(prompt)))
    }

    /// The record, if it is of this conversation.
    pub(super) fn record_of(&self, id: &str) -> Option<&Record> {
        self.record.filter(|record| record.conversation_id() == Some(id))
    }

    /// A transcript may have been deleted, so its absence never undoes this.
    pub(super) fn is_known_prompted(&self, id: &str) -> bool {
        self.record_of(id).is_some_and(|record| !record.never_prompted)
    }
}

pub fn certain(id: &str, transcript: Option<&Path>) -> Identity {
    Identity::Certain(Conversation {
        transcript: transcript.map(OsText::new),
        ..Conversation::new(id)
    })
}

pub fn doubtful(why: &str, remedy: &str, mut candidates: Vec<String>) -> Identity {
    candidates.sort();
    candidates.dedup();
    Identity::Doubtful(Doubt { why: why.into(), remedy: remedy.into(), candidates })
}

/// A prompt or a name as a title: one line, of a length worth storing.
pub fn title(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(120).collect()
}
