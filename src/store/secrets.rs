//! The key that values are hashed with, and the private file: the masked words of command lines,
//! and the variables that `environment.keep` asks for. Neither is ever exported, shown or logged.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::directory::Store;
use super::files;
use crate::model::OsText;

const KEY_FILE: &str = "hash-key";
const KEPT_FILE: &str = "kept-variables.json";

/// Values by their hashes.
pub type KeptValues = BTreeMap<String, OsText>;

/// Whether a key of the private file is that of a masked word, and not of a variable.
pub fn is_word_key(key: &str) -> bool {
    key.starts_with('#')
}

/// Hashes a variable so that its value can be recognised, and cannot be read.
#[derive(Clone)]
pub struct Hasher(Vec<u8>);

impl Hasher {
    pub fn hash(&self, name: &str, value: &OsText) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("a key may have any length");
        let hash = mac.chain_update(name).chain_update("=").chain_update(value.bytes()).finalize();
        hex::encode(&hash.into_bytes()[..10])
    }
}

impl Store {
    /// The hasher of this state directory. While none can be stored, it is one for this process.
    pub fn hasher(&self) -> Hasher {
        static NEW_KEY: LazyLock<[u8; 32]> = LazyLock::new(|| {
            let mut key = [0; 32];
            getrandom::fill(&mut key).expect("the system has random numbers");
            key
        });
        let path = self.root.join(KEY_FILE);
        let create = || -> Result<()> {
            let _lock = self.lock("hash-key")?;
            Ok(if path.exists() { Ok(()) } else { files::replace(&path, &*NEW_KEY) }?)
        };
        if !path.exists()
            && self.root.exists()
            && let Err(error) = create()
        {
            log::debug!("cannot store {}: {error:#}", path.display());
        }
        Hasher(fs::read(&path).unwrap_or_else(|_| NEW_KEY.to_vec()))
    }

    pub fn kept_values(&self) -> Result<KeptValues> {
        let path = self.root.join(KEPT_FILE);
        // The parser's own message could quote a value.
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes).map_err(|_| io::Error::from(ErrorKind::InvalidData))
        };
        match fs::read(&path).and_then(parse) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(KeptValues::new()),
            read => read.with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Adds masked words to the private file. If they are `all` that there are, it erases others.
    pub(super) fn keep_words(&self, words: &KeptValues, all: bool) -> Result<()> {
        if words.is_empty() && !all {
            return Ok(());
        }
        // Reading the records has warned of a damaged file, which must not keep them from being written.
        let Ok(stored) = self.kept_values() else { return Ok(()) };
        let mut wanted = stored.clone();
        wanted.retain(|key, _| !(all && is_word_key(key)));
        wanted.extend(words.clone());
        if wanted == stored { Ok(()) } else { self.write_kept_values(&wanted) }
    }

    /// Replaces the kept values. The caller holds the lock of the records.
    pub fn write_kept_values(&self, values: &KeptValues) -> Result<()> {
        let path = self.root.join(KEPT_FILE);
        let written = match values.is_empty() {
            true => fs::remove_file(&path),
            false => files::replace(&path, &serde_json::to_vec(values)?),
        };
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}
