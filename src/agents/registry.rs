//! The agents that okaeri knows: those that it ships, and those that the user has described.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs::{self, ReadDir};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use toml::Table;

use super::adapter::Agent;
use super::description::Description;
use super::description_file::DescriptionFile;
use super::{claude, codex, copilot, described, gemini, opencode};
use crate::model::is_valid_id;

const LARGEST_FILE: u64 = 64 << 10;

/// Puts an agent's own code behind a description.
type Adapter = fn(Description) -> Box<dyn Agent>;

/// Each name, its description and its own adapter. One that extends another comes after it.
const SHIPPED: &[(&str, &str, Option<Adapter>)] = &[
    ("claude", include_str!("claude/claude.toml"), Some(|d| Box::new(claude::Claude(d)))),
    ("codex", include_str!("codex/codex.toml"), Some(|d| Box::new(codex::Codex(d)))),
    ("copilot", include_str!("copilot/copilot.toml"), Some(|d| Box::new(copilot::Copilot(d)))),
    ("gemini", include_str!("gemini/gemini.toml"), Some(|d| Box::new(gemini::Gemini(d)))),
    ("opencode", include_str!("opencode/opencode.toml"), Some(|d| Box::new(opencode::OpenCode(d)))),
    ("aider", include_str!("descriptions/aider.toml"), None),
    ("cline", include_str!("descriptions/cline.toml"), None),
    ("grok", include_str!("descriptions/grok.toml"), None),
    ("kilo", include_str!("descriptions/kilo.toml"), None),
    ("kimi", include_str!("descriptions/kimi.toml"), None),
    ("omp", include_str!("descriptions/omp.toml"), None),
    ("pi", include_str!("descriptions/pi.toml"), None),
    ("qwen", include_str!("descriptions/qwen.toml"), None),
    ("vibe", include_str!("descriptions/vibe.toml"), None),
];

/// An agent, and where its description comes from.
pub struct Entry {
    pub agent: Box<dyn Agent>,
    /// The description as it is written.
    pub text: String,
    /// The user's file. Nothing if it is shipped.
    pub file: Option<PathBuf>,
    /// The shipped agent whose code it uses, unless it has none.
    pub code: Option<&'static str>,
}

/// A file or directory of the user's, and its text or why that cannot be had.
#[derive(Clone, PartialEq)]
pub struct UserFile {
    pub path: PathBuf,
    pub text: Result<String, String>,
}

/// A description that is not used.
pub struct Rejected {
    pub name: String,
    /// Names the file, the line and the key.
    pub problem: String,
}

#[derive(Default)]
pub struct Registry {
    /// In the order in which they are asked to recognise a process.
    pub entries: Vec<Entry>,
    pub rejected: Vec<Rejected>,
    pub user_files: Vec<UserFile>,
    /// What each shipped agent passes on to one that extends it.
    bases: HashMap<&'static str, Base>,
}

#[derive(Clone, Default)]
struct Base {
    keys: Table,
    code: Option<(&'static str, Adapter)>,
}

impl Registry {
    pub fn new(user_files: Vec<UserFile>) -> Self {
        let mut registry = Self::default();
        for &(name, text, adapter) in SHIPPED {
            let code = adapter.map(|adapter| (name, adapter));
            // It inherits only its own adapter, unless it extends another.
            registry.bases.insert(name, Base { code, keys: Table::new() });
            let built = DescriptionFile::parse(text).and_then(|file| registry.build(name, &file));
            let (entry, base) = built.unwrap_or_else(|mistake| panic!("{name}.toml: {mistake}"));
            registry.entries.push(entry);
            registry.bases.insert(name, base);
        }
        for file in &user_files {
            let name = file.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if let Err(mistake) = registry.add(&name, file) {
                let problem = format!("{}: {mistake}", file.path.display());
                registry.rejected.push(Rejected { name, problem });
            }
        }
        // Claude Code's adapter knows a process by more than its command line, so it is asked
        // last. Otherwise a fork goes first, since its path may look like the original's.
        registry.entries.sort_by_key(|entry| {
            let is_claude = entry.code == Some("claude");
            let is_users_own = !registry.bases.contains_key(&*entry.agent.description().name);
            (is_claude, is_claude == is_users_own)
        });
        Self { user_files, ..registry }
    }

    fn add(&mut self, name: &str, user_file: &UserFile) -> Result<(), String> {
        let text = user_file.text.as_ref()?;
        if !is_valid_id(name) || name.chars().any(|c| c.is_ascii_uppercase()) {
            return Err("name it with small letters, digits, - and _ only".into());
        }
        let file = DescriptionFile::parse(text)?;
        file.check_keys()?;
        let (entry, _) = self.build(name, &file)?;
        self.entries.retain(|entry| entry.agent.description().name != name);
        self.entries.push(Entry { file: Some(user_file.path.clone()), ..entry });
        Ok(())
    }

    /// A file with the name of a shipped agent extends that one, unless it says otherwise.
    fn build(&self, name: &str, file: &DescriptionFile) -> Result<(Entry, Base), String> {
        let extended = file.extends().unwrap_or(name);
        let inherited = match (self.bases.get(extended), file.extends()) {
            (Some(base), _) => base.clone(),
            (None, None) => Base::default(),
            (None, Some(_)) => {
                let names = SHIPPED.iter().map(|(name, ..)| name).join(", ");
                let what = format!("okaeri ships no `{extended}`; it has {names}");
                return Err(file.mistake("extends", &what));
            }
        };
        let keys = file.over(inherited.keys, extended == name);
        let description = file.build(name, keys.clone(), inherited.code.is_some())?;
        let agent = match inherited.code {
            Some((_, adapter)) => adapter(description),
            None => Box::new(described::Generic(description)),
        };
        let code = inherited.code.map(|(name, _)| name);
        let entry = Entry { agent, text: file.text.into(), file: None, code };
        Ok((entry, Base { keys, code: inherited.code }))
    }
}

/// The descriptions in a directory, by name.
pub fn read_user_files(directory: &Path) -> Vec<UserFile> {
    let list = |entries: ReadDir| entries.map_ok(|entry| entry.path()).collect();
    let mut paths: Vec<_> = match fs::read_dir(directory).and_then(list) {
        Ok(paths) => paths,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => {
            return vec![UserFile { path: directory.into(), text: Err(error.to_string()) }];
        }
    };
    // Editors keep their locks in hidden files.
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
            && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    paths.into_iter().sorted().map(|path| UserFile { text: read(&path), path }).collect()
}

fn read(path: &Path) -> Result<String, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a file".into());
    }
    if metadata.len() > LARGEST_FILE {
        return Err("it is over the limit of 64 KiB".into());
    }
    fs::read_to_string(path).map_err(|error| match error.kind() {
        ErrorKind::InvalidData => "it is not UTF-8; save it as UTF-8".into(),
        _ => error.to_string(),
    })
}
