//! Commands for the user to paste, in which names and paths stay text.

use std::path::Path;

use super::Keeper;
use crate::agents::{self, Opening};
use crate::model::{Record, Sandbox};

impl Keeper {
    /// What a person would type to open the record's conversation by hand.
    pub fn resume_line(&self, record: &Record) -> Option<String> {
        let agent = agents::named(&record.agent).ok()?;
        let command = match &record.launch.sandbox {
            Some(Sandbox::Wrapper(words)) => words,
            _ => &record.launch.command,
        };
        let opening = match self.conversation_to_resume(agent, record) {
            Some(conversation) => Opening::Resume { conversation, prompt: None },
            None => Opening::Fresh,
        };
        let own = record
            .launch
            .env
            .iter()
            .filter(|(name, _)| agent.profile().settings.contains(&name.as_str()));
        let variables: String =
            own.map(|(name, value)| format!("{name}={} ", shell_line([value]))).collect();
        let words = command.iter().cloned().chain(agent.arguments(record, opening));
        Some(format!("cd {} && {variables}{}", shell_line([&record.cwd]), shell_line(words)))
    }
}

/// An okaeri command about one session.
pub fn okaeri(verb: &str, name: &str, options: &[&str]) -> String {
    let end_of_options = name.starts_with('-').then_some("--");
    shell_line(["okaeri", verb].iter().chain(options).copied().chain(end_of_options).chain([name]))
}

/// Words as a shell takes them. `$'…'` keeps control characters and stray bytes off the terminal.
pub fn shell_line<W: AsRef<std::ffi::OsStr>>(words: impl IntoIterator<Item = W>) -> String {
    let quote = |word: W| match Path::new(word.as_ref())
        .to_str()
        .filter(|word| !word.contains(char::is_control))
    {
        Some(word) => shlex::try_quote(word).unwrap_or_default().into_owned(),
        None => format!("$'{}'", word.as_ref().as_encoded_bytes().escape_ascii()),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
