//! `tmp/<slug>/`: what Gemini keeps for one working directory.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;

use super::chat;
use crate::agents::files;
use crate::model::Conversation;

pub struct Project {
    pub directory: PathBuf,
}

/// A line that somebody typed, from `logs.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Typed {
    /// The chat that the process started in, even after it has moved on to another.
    pub session_id: String,
    pub message: String,
    pub timestamp: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Said {
    Prompt,
    Clear,
    /// Opens the list of chats, from which another may have been picked.
    Browse,
    /// Puts the turns of a checkpoint in the chat.
    Load,
    Quit,
    OtherCommand,
}

impl Typed {
    pub fn said(&self) -> Said {
        let mut words = self.message.split_whitespace();
        match words.next().unwrap_or_default() {
            "/resume" | "/chat" if words.any(|word| word == "resume" || word == "load") => {
                Said::Load
            }
            "/clear" | "/new" => Said::Clear,
            "/resume" | "/chat" => Said::Browse,
            "/quit" | "/exit" => Said::Quit,
            command if command.starts_with('/') => Said::OtherCommand,
            _ => Said::Prompt,
        }
    }
}

impl Project {
    /// The one that Gemini has given to `cwd`, or else the one that it will give it.
    pub fn for_directory(home: &Path, cwd: &Path) -> Self {
        #[derive(Default, Deserialize)]
        struct List {
            projects: HashMap<PathBuf, String>,
        }
        let List { projects } = files::json(&home.join("projects.json")).unwrap_or_default();
        let base = slug(files::name(cwd));
        let is_free = |slug: &String| {
            let owner = Self { directory: home.join("tmp").join(slug) }.root();
            !projects.values().any(|taken| taken == slug) && owner.is_none_or(|owner| owner == cwd)
        };
        let mut variants =
            std::iter::once(base.clone()).chain((1..).map(|n| format!("{base}-{n}")));
        let slug = projects.get(cwd).cloned().or_else(|| variants.find(is_free));
        Self { directory: home.join("tmp").join(slug.unwrap_or_default()) }
    }

    /// The working directory that it is for.
    pub fn root(&self) -> Option<PathBuf> {
        Some(fs::read_to_string(self.directory.join(".project_root")).ok()?.trim().into())
    }

    pub fn chats(&self) -> PathBuf {
        self.directory.join("chats")
    }

    /// Where the chat is, or else belongs.
    pub fn locate(&self, conversation: &Conversation) -> PathBuf {
        let last_seen = conversation.transcript.as_ref().map(|path| path.path().to_owned());
        let ending = chat::name_ending(&conversation.id);
        // A resume leaves an empty chat of the same name ending for a moment.
        let found = || {
            let chats = files::list(&self.chats()).ok()?;
            let named = chats.into_iter().filter(|path| files::name(path).ends_with(&ending));
            named.max_by_key(|path| path.metadata().map_or(0, |file| file.len()))
        };
        (last_seen.clone().filter(|path| path.exists()))
            .or_else(found)
            .or(last_seen)
            .unwrap_or_else(|| self.chats().join(format!("session{ending}")))
    }

    /// Oldest first. Nothing if the file is there but is being rewritten.
    pub fn try_typed_since(&self, since: Timestamp) -> Option<Vec<Typed>> {
        let path = self.directory.join("logs.json");
        if !files::may_exist(&path) || files::modified(&path)? < since {
            return Some(Vec::new());
        }
        let mut typed: Vec<Typed> = files::json(&path)?;
        typed.retain(|line| line.timestamp >= since);
        Some(typed)
    }

    pub fn typed_since(&self, since: Timestamp) -> Vec<Typed> {
        self.try_typed_since(since).unwrap_or_default()
    }
}

fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let parts = name.split(|c: char| !c.is_ascii_alphanumeric());
    let slug = parts.filter(|part| !part.is_empty()).join("-");
    if slug.is_empty() { "project".into() } else { slug }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loading_a_checkpoint_is_told_from_browsing() {
        let said = |message: &str| Typed { message: message.into(), ..Typed::default() }.said();
        assert_eq!(said("/chat resume monday"), Said::Load);
        assert_eq!(said("/resume"), Said::Browse);
    }

    #[test]
    fn a_new_directory_gets_the_first_slug_that_is_free() {
        let home = tempfile::tempdir().unwrap();
        let list = r#"{"projects": {"/a/My App": "my-app", "/b/site": "other"}}"#;
        fs::write(home.path().join("projects.json"), list).unwrap();
        for (cwd, slug) in
            [("/b/site", "other"), ("/c/my_app", "my-app-1"), ("/c/日本語", "project")]
        {
            let project = Project::for_directory(home.path(), cwd.as_ref());
            assert_eq!(files::name(&project.directory), slug);
        }
    }
}
