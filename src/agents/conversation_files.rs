//! The files in which an agent keeps one conversation, and how it writes them.

use std::path::PathBuf;

/// The files of one conversation: where they are, or where they belong if they are gone.
#[derive(Clone, Debug)]
pub struct Files {
    /// The file or directory that a resume reads.
    pub transcript: PathBuf,
    pub form: Form,
    pub side: Vec<Side>,
}

/// How an agent writes a transcript. The vault tells damage from an intended change by it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// JSON lines that are only appended to.
    AppendedLines,
    /// JSON lines that the agent may also rewrite, or go on with in another file.
    RewrittenLines,
    /// One file of any format.
    WholeFile,
    /// A directory whose files the agent adds, rewrites and deletes.
    Directory,
}

/// A directory with more files of the conversation.
#[derive(Clone, Debug)]
pub struct Side {
    /// The name of its copy in the vault and in an export.
    pub name: &'static str,
    pub directory: PathBuf,
    pub members: Members,
}

/// Which files of a side directory are kept.
#[derive(Clone, Debug, PartialEq)]
pub enum Members {
    /// All of them. The agent deletes none on purpose, so any that is gone is put back.
    All,
    /// All that the agent has not deleted, as Claude Code deletes a task.
    UntilDeleted,
    /// These, relative to a directory that conversations share. One that was listed earlier is
    /// still put back, since the transcript that named it may be gone too.
    Only(Vec<PathBuf>),
    /// They may hold secrets: they are kept from the agent's sweep, and never copied.
    Secret,
}

impl Files {
    pub fn new(transcript: PathBuf, form: Form) -> Self {
        Self { transcript, form, side: Vec::new() }
    }

    /// Adds a side directory.
    pub fn with(mut self, name: &'static str, directory: PathBuf, members: Members) -> Self {
        self.side.push(Side { name, directory, members });
        self
    }
}
