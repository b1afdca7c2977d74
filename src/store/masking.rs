//! Keeps what may be a secret on a command line out of every file but the private one.
//!
//! Records hold whole command lines in memory. On disk such a word is `\0#` and a hash, by which it
//! is found in the private file. One that is not found there stays masked.

use super::harmless;
use super::secrets::{Hasher, KeptValues};
use crate::model::{OsText, PaneContent, Records, SavedPane, Session};

const MARK: &str = "\0#";
/// What is shown in the place of a secret.
pub const HIDDEN: &str = "…";

/// The `--option=` before a masked value, and its key in the private file.
pub fn masked(word: &OsText) -> Option<(&str, &str)> {
    let text = word.to_str()?;
    text.find(MARK).map(|at| (&text[..at], &text[at + 1..]))
}

/// Calls `mask` with each word whose value `is_harmless` refuses, and that word's `--option=`.
fn each_secret(
    words: &mut [OsText],
    is_harmless: &dyn Fn(&str, &OsText) -> bool,
    mask: &mut dyn FnMut(&mut OsText, &str),
) {
    let mut option = String::new();
    for word in words.iter_mut() {
        let text = word.to_string();
        let is_name =
            |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let (start, before) = match text.split_once('=') {
            Some((name, _)) if name.starts_with("--") && is_name(name) => {
                (&text[..=name.len()], name)
            }
            _ if text.starts_with("--") && is_name(&text)
                || text.starts_with('-') && text.len() == 2 =>
            {
                option = text;
                continue;
            }
            _ => ("", if text.starts_with("-k") { "-k" } else { &*option }),
        };
        // A NUL is in a word that is masked already, or that names a variable.
        if !text.contains('\0')
            && !is_harmless(before, &OsText::from_bytes(&word.bytes()[start.len()..]))
        {
            mask(word, start);
        }
        option.clear();
    }
}

fn each_secret_of(session: &mut Session, mask: &mut dyn FnMut(&mut OsText, &str)) {
    let (directory, name) = (session.launch.directory.clone(), session.name.clone());
    let is_harmless = |option: &str, value: &OsText| {
        *value == *name || harmless::argument(option, value, directory.path())
    };
    session.command_lines().for_each(|words| each_secret(words, &is_harmless, mask));
}

/// Masks the records, and returns the words that the private file needs to have.
pub(super) fn mask(records: &mut Records, hasher: &dyn Fn() -> Hasher) -> KeptValues {
    let (mut private, hasher) = (KeptValues::new(), std::cell::LazyCell::new(hasher));
    let mask = &mut |word: &mut OsText, start: &str| {
        let key = format!("#{}", hasher.hash("", word));
        let stored = OsText::new(format!("{start}\0{key}"));
        private.insert(key, std::mem::replace(word, stored));
    };
    records.sessions.iter_mut().for_each(|session| each_secret_of(session, mask));
    for SavedPane { cwd, holds, .. } in panes(records) {
        match holds {
            // Any word may be a password for a program that okaeri knows nothing of.
            PaneContent::Program(words) if !words.is_empty() => {
                let is_file = |_: &str, value: &OsText| cwd.path().join(value.path()).exists();
                each_secret(&mut words[1..], &is_file, mask);
            }
            PaneContent::Command { whole: Some(line), .. } if masked(line).is_none() => {
                mask(line, "")
            }
            _ => {}
        }
    }
    private
}

/// Puts back the words that the private file has. That is read only if a word is masked.
pub(super) fn unmask(records: &mut Records, private: impl FnOnce() -> KeptValues) {
    let private = std::cell::LazyCell::new(private);
    let unmask = |word: &mut OsText| {
        if let Some(whole) = masked(word).and_then(|(_, key)| private.get(key)) {
            word.clone_from(whole);
        }
    };
    records.sessions.iter_mut().flat_map(Session::command_lines).flatten().for_each(unmask);
    for pane in panes(records) {
        match &mut pane.holds {
            PaneContent::Program(words) => words.iter_mut().for_each(unmask),
            PaneContent::Command { whole, .. } => whole.iter_mut().for_each(unmask),
            _ => {}
        }
    }
}

fn panes(records: &mut Records) -> impl Iterator<Item = &mut SavedPane> {
    let windows = records.workspaces.iter_mut().flat_map(|workspace| &mut workspace.windows);
    windows.flat_map(|window| &mut window.panes)
}

/// A copy of a session that may leave this machine.
pub fn without_secrets(session: &Session) -> Session {
    let mut session = session.clone();
    each_secret_of(&mut session, &mut |word, start| *word = OsText::new(format!("{start}{MARK}")));
    session
}

/// What may be a secret on a session's command lines, to be taken out of what is shown.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(session: &Session) -> Self {
        let mut values = Vec::new();
        let note = &mut |word: &mut OsText, start: &str| {
            values.push(word.to_string()[start.len()..].to_owned())
        };
        each_secret_of(&mut session.clone(), note);
        values.retain(|value| !value.is_empty());
        Self(values)
    }

    /// A word of a command line, as it may be shown.
    pub fn hide_word(&self, word: &OsText) -> OsText {
        let text = word.to_string();
        let before = |value: &String| {
            text.strip_suffix(&**value)
                .filter(|start| start.is_empty() || start.ends_with(['=', '/']))
        };
        let start = masked(word).map(|(start, _)| start).or_else(|| self.0.iter().find_map(before));
        start.map_or(word.clone(), |start| OsText::new(format!("{start}{HIDDEN}")))
    }

    /// An agent's message, which may quote all of a secret value or only the key in it.
    pub fn hide_in(&self, text: &str) -> String {
        let words = self.0.iter().flat_map(|value| value.split(|c: char| !c.is_alphanumeric()));
        let keys = words.filter(|word| !harmless::is_plain_word(word));
        let quotable = self.0.iter().map(String::as_str).chain(keys);
        quotable.fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }
}

/// Takes out of records in an earlier format the values that those stored and this one does not.
pub(super) fn clean_earlier_format(records: &mut Records, hasher: &Hasher) {
    for launch in records.sessions.iter_mut().map(|session| &mut session.launch) {
        let secrets = launch.env.extract_if(.., |name, value| !harmless::variable(name, value));
        for (name, value) in secrets {
            launch.variables.hashes.insert(name.clone(), hasher.hash(&name, &value));
        }
    }
    for pane in panes(records) {
        if let PaneContent::Command { name, line, is_whole, whole } = &mut pane.holds
            && line.contains(' ')
        {
            let old = std::mem::replace(line, format!("{name} {HIDDEN}"));
            *whole = std::mem::take(is_whole).then(|| OsText::new(old));
            pane.title = None;
        }
    }
}
