//! Reads and writes one file of records, in any format that has been released.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::migration::migrate;
use crate::model::{Records, Session, is_valid_id};

pub(super) const FORMAT: u32 = 3;
const MAX_BYTES: u64 = 64 << 20;

pub(super) enum Loaded {
    Whole(Box<Records>),
    Absent,
    Damaged(String),
}

pub(super) fn load(path: &Path) -> Result<Loaded> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let shown = path.display();
    if fs::metadata(path).is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        bail!(
            "{shown} is over the limit of 64 MiB; move it away, and the last generation will be used"
        );
    }
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Loaded::Absent),
        read => read.with_context(|| format!("cannot read {shown}"))?,
    };
    // People edit this file by hand, and some editors add a byte order mark.
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let parsed = serde_json::from_slice::<Records>(json);
    let version = match &parsed {
        Ok(records) => records.version,
        Err(_) => serde_json::from_slice::<Versioned>(json).map_or(FORMAT, |file| file.version),
    };
    if version > FORMAT {
        bail!("{shown} has format {version}, from a newer okaeri; it is untouched: upgrade okaeri");
    }
    let parsed = if version < FORMAT { parse_earlier(json, version) } else { parsed };
    Ok(match parsed {
        Ok(records) if records.open_count() > Records::MAX_SESSIONS => {
            bail!("{shown} is over the limit of 2,000 sessions; remove some from it")
        }
        Ok(records) => match records.sessions.iter().find(|session| !has_plain_ids(session)) {
            Some(session) => Loaded::Damaged(format!("{} has an id that is not one", session.name)),
            None => Loaded::Whole(Box::new(records)),
        },
        Err(error) => Loaded::Damaged(error.to_string()),
    })
}

/// The result keeps its `version`, by which it is known to need cleaning.
fn parse_earlier(json: &[u8], format: u32) -> serde_json::Result<Records> {
    let mut file = serde_json::from_slice(json)?;
    migrate(&mut file, format);
    serde_json::from_value(file)
}

/// Whether its ids are safe as file names.
pub(super) fn has_plain_ids(session: &Session) -> bool {
    let conversations = session.conversations().map(|conversation| &*conversation.id);
    conversations.chain([&*session.id, &session.agent, &session.place.workspace]).all(is_valid_id)
}

pub(super) fn serialise(records: &Records) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(records)?;
    bytes.push(b'\n');
    if bytes.len() as u64 > MAX_BYTES {
        bail!("the records would be over the limit of 64 MiB; make room with `okaeri forget`");
    }
    Ok(bytes)
}
