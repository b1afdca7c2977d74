//! Paired devices, and the one-time codes that pair them. Only hashes of either secret are stored.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::store::{Store, files};

/// Crockford's base 32, which has no letter that looks like a digit.
const CODE_ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
/// A device's `last_seen` is written no more often than this.
const SEEN_PRECISION: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    pub id: String,
    pub name: String,
    pub paired: Timestamp,
    pub last_seen: Timestamp,
    token_sha256: String,
}

#[derive(Serialize, Deserialize)]
struct Code {
    sha256: String,
    expires: Timestamp,
    device_name: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Content {
    devices: Vec<Device>,
    codes: Vec<Code>,
}

/// `web/devices.json`. It is read for each request, so a revocation takes effect at once.
#[derive(Clone)]
pub struct Devices {
    directory: PathBuf,
}

impl Devices {
    pub fn new(store: &Store) -> Self {
        Self { directory: store.root().join("web") }
    }

    pub fn list(&self) -> Result<Vec<Device>> {
        Ok(self.read()?.devices)
    }

    /// Makes a code that pairs one device. It has 60 bits, and is short enough to type.
    pub fn new_code(&self, device_name: Option<String>, lifetime: Duration) -> Result<String> {
        let letters = random::<12>()?.map(|byte| CODE_ALPHABET[usize::from(byte % 32)]);
        let code = letters.chunks(4).map(String::from_utf8_lossy).join("-");
        let expires = Timestamp::now().checked_add(lifetime)?;
        self.edit(|content| {
            content.codes.push(Code { sha256: code_hash(&code), expires, device_name });
            Ok(code)
        })
    }

    /// Uses up a code, and gives the new device with its token. Nothing if the code is not valid.
    /// The device that has `old_token` is replaced.
    pub fn pair(
        &self,
        code: &str,
        kind: &str,
        old_token: &str,
    ) -> Result<Option<(Device, String)>> {
        let hash = code_hash(code);
        self.edit(|content| {
            let index = content.codes.iter().position(|code| same(&code.sha256, &hash));
            let Some(index) = index else { return Ok(None) };
            let old_hash = sha256(old_token.as_bytes());
            let old =
                content.devices.extract_if(.., |old| same(&old.token_sha256, &old_hash)).last();
            let name = content.codes.remove(index).device_name.or(old.map(|old| old.name));
            let numbered = (2..).map(|number| format!("{kind} {number}"));
            let mut names = std::iter::once(kind.to_owned()).chain(numbered);
            let is_free = |name: &String| {
                content.devices.iter().all(|other| !other.name.eq_ignore_ascii_case(name))
            };
            let token = hex::encode(random::<32>()?);
            let device = Device {
                id: hex::encode(random::<4>()?),
                name: name.or_else(|| names.find(is_free)).unwrap_or_default(),
                paired: Timestamp::now(),
                last_seen: Timestamp::now(),
                token_sha256: sha256(token.as_bytes()),
            };
            content.devices.push(device.clone());
            Ok(Some((device, token)))
        })
    }

    /// Whether the token is a paired device's. If so, that device is noted as seen.
    pub fn accepts(&self, token: &str) -> Result<bool> {
        let hash = sha256(token.as_bytes());
        let has_token = |device: &Device| same(&device.token_sha256, &hash);
        let Some(device) = self.list()?.into_iter().find(has_token) else { return Ok(false) };
        if Timestamp::now().duration_since(device.last_seen) > SEEN_PRECISION {
            // A full disk must not lock the user out.
            _ = self.edit(|content| {
                if let Some(device) = content.devices.iter_mut().find(|device| has_token(device)) {
                    device.last_seen = Timestamp::now();
                }
                Ok(())
            });
        }
        Ok(true)
    }

    /// Revokes the one device with that id or name.
    pub fn revoke(&self, wanted: &str) -> Result<Device> {
        self.edit(|Content { devices, .. }| {
            let is_wanted = |Device { id, name, .. }: &Device| {
                id.eq_ignore_ascii_case(wanted) || name.eq_ignore_ascii_case(wanted)
            };
            match devices.iter().positions(is_wanted).collect_vec()[..] {
                [index] => Ok(devices.remove(index)),
                [] => bail!("no device is called {wanted}; `okaeri web devices` lists them"),
                _ => bail!(
                    "several devices are called {wanted}; give an id from `okaeri web devices`"
                ),
            }
        })
    }

    /// Revokes every device and every unused code, and gives the devices.
    pub fn revoke_all(&self) -> Result<Vec<Device>> {
        self.edit(|content| Ok(std::mem::take(content).devices))
    }

    fn path(&self) -> PathBuf {
        self.directory.join("devices.json")
    }

    fn read(&self) -> Result<Content> {
        let path = self.path();
        let bytes = files::if_found(fs::read(&path))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let Some(bytes) = bytes else { return Ok(Content::default()) };
        let mut content: Content = serde_json::from_slice(&bytes).map_err(|error| {
            anyhow!("{} is damaged ({error}); delete it, and pair again", path.display())
        })?;
        content.codes.retain(|code| code.expires > Timestamp::now());
        Ok(content)
    }

    /// Changes the file under a lock, so that a code cannot be used twice.
    fn edit<T>(&self, change: impl FnOnce(&mut Content) -> Result<T>) -> Result<T> {
        let cannot_write = || format!("cannot write to {}", self.directory.display());
        files::make_directory(&self.directory).with_context(cannot_write)?;
        let lock = files::private().write(true).create(true).open(self.directory.join("lock"));
        let lock = lock.with_context(cannot_write)?;
        lock.lock().with_context(cannot_write)?;

        let mut content = self.read()?;
        let before = serde_json::to_vec_pretty(&content)?;
        let result = change(&mut content)?;
        let after = serde_json::to_vec_pretty(&content)?;
        if after != before {
            files::replace(&self.path(), &after).with_context(cannot_write)?;
        }
        Ok(result)
    }
}

/// The hash of a code, however it was typed: in any case, with or without its hyphens.
fn code_hash(code: &str) -> String {
    let mut letters = code.to_uppercase().replace('O', "0").replace(['I', 'L'], "1");
    letters.retain(char::is_alphanumeric);
    sha256(letters.as_bytes())
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn same(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot get random bytes: {error}"))?;
    Ok(bytes)
}
