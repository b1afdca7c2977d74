//! Finds a described agent's stored conversations.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use walkdir::WalkDir;

use crate::agents::description::Description;
use crate::agents::files;
use crate::agents::pattern::{Found, Known, PathPattern, unless_absent};
use crate::agents::probe::Probe;
use crate::model::{Environment, OsText};

/// The stored conversations in one home.
pub struct Store<'a> {
    pub pattern: Cow<'a, PathPattern>,
    pub home: PathBuf,
}

/// The agent's home for a process with these variables and arguments in `cwd`.
pub fn home(description: &Description, env: &Environment, args: &[OsText], cwd: &Path) -> PathBuf {
    if let Some(below) =
        description.home.first().and_then(|home| home.strip_prefix(Description::REPOSITORY))
    {
        let root = cwd.ancestors().find(|directory| directory.join(".git").exists()).unwrap_or(cwd);
        return root.join(below.trim_start_matches('/')).components().collect();
    }
    let mut env = Cow::Borrowed(env);
    for option in description.home_variables().filter(|name| name.starts_with('-')) {
        if let Some(value) = description.options.value(args, &[option]) {
            env.to_mut().insert(option.into(), OsText::new(value));
        }
    }
    cwd.join(description.home(&env))
}

impl<'a> Store<'a> {
    /// Nothing if the description does not say where conversations are.
    pub fn new(description: &'a Description, home: PathBuf) -> Option<Self> {
        Some(Self { pattern: Cow::Borrowed(description.store.as_ref()?), home })
    }

    /// The store of a process with these variables and arguments in `cwd`.
    pub fn of(
        description: &'a Description,
        env: &Environment,
        args: &[OsText],
        cwd: &Path,
    ) -> Option<Self> {
        let option = description.store_option.as_ref();
        let Some(given) = option.and_then(|option| description.options.value(args, &[option]))
        else {
            return Self::new(description, home(description, env, args, cwd));
        };
        let path = cwd.join(given);
        let (home, pattern) = match description.has_ids() {
            true => (path, description.store.as_ref()?.name()),
            false => (path.parent()?.into(), files::name(&path).to_owned().try_into().ok()?),
        };
        Some(Self { pattern: Cow::Owned(pattern), home })
    }

    pub fn of_process(probe: &Probe<'a>) -> Option<Self> {
        Self::of(probe.description, probe.env, probe.given_args(), &probe.cwd())
    }

    /// The file or directory of a conversation: the newest, if it is in several places.
    pub fn find(&self, id: &str) -> io::Result<Option<PathBuf>> {
        let found = self.pattern.find(&self.home, Known { id: Some(id), ..Known::default() })?;
        Ok(found.into_iter().map(|found| found.path).max_by_key(|path| modified(path)))
    }

    pub fn all(&self) -> io::Result<Vec<Found>> {
        self.pattern.find(&self.home, Known::default())
    }

    /// Whether the conversation could be stored at this path.
    pub fn has_place(&self, id: &str, path: &Path) -> bool {
        self.pattern.fit(&self.home, path, Known { id: Some(id), ..Known::default() }).is_some()
    }

    /// A path for a conversation that has never been seen. It may have a `*` in it.
    pub fn place_for(&self, id: &str) -> PathBuf {
        self.home.join(self.pattern.source().trim_end_matches('/').replace("{id}", id))
    }

    /// Looks for a conversation anywhere in the home, in case the agent now stores it elsewhere.
    pub fn find_misplaced(&self, id: &str) -> Option<PathBuf> {
        const MOST_ENTRIES: usize = 3000;
        let (name, known) = (self.pattern.name(), Known { id: Some(id), ..Known::default() });
        if !name.source().contains("{id}") {
            return None;
        }
        // This is only a further check, so what cannot be read is passed over.
        let entries = WalkDir::new(&self.home).max_depth(5).into_iter().flatten();
        let mut paths = entries.take(MOST_ENTRIES).filter_map(|entry| {
            let could_be = entry.file_type().is_dir() == name.is_directory()
                && entry.file_name().to_string_lossy().contains(id);
            could_be.then(|| entry.into_path())
        });
        paths.find(|path| path.parent().is_some_and(|up| name.fit(up, path, known).is_some()))
    }

    /// The directories in which a new conversation is likeliest to appear.
    pub fn active_directories(&self) -> Vec<PathBuf> {
        const MOST: usize = 20;
        let found = self.pattern.parent().map(|parent| parent.find(&self.home, Known::default()));
        // A scan reports the error.
        let found = found.and_then(Result::ok).unwrap_or_default();
        let directories = found.into_iter().map(|found| found.path);
        directories.sorted_by_cached_key(|path| Reverse(files::modified(path))).take(MOST).collect()
    }
}

/// When a file was last written, or a directory or something directly in it.
pub fn modified(path: &Path) -> Option<Timestamp> {
    let inside = fs::read_dir(path).into_iter().flatten().flatten();
    inside.map(|entry| files::modified(&entry.path())).chain([files::modified(path)]).max()?
}

/// The last `limit` bytes of a file. One that does not exist is empty.
pub fn tail(path: &Path, limit: u64) -> io::Result<String> {
    let read = || {
        // Opening a named pipe would wait for a writer.
        let metadata = path.metadata()?;
        let mut bytes = Vec::new();
        if metadata.is_file() {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(metadata.len().saturating_sub(limit)))?;
            file.take(limit).read_to_end(&mut bytes)?;
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(unless_absent(read(), path)?.unwrap_or_default())
}
