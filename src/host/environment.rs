//! Environment variables, of this process and as others list them.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::model::{Environment, OsText};

/// The user's home directory.
pub fn home() -> Result<PathBuf> {
    env::home_dir().context("cannot tell the home directory; set HOME")
}

/// This process's variables, without those whose name is not UTF-8.
pub fn own_environment() -> Environment {
    let named = |(name, value): (OsString, _)| Some((name.into_string().ok()?, OsText::new(value)));
    env::vars_os().filter_map(named).collect()
}

/// Parses `NAME=value` entries, as a process or `env` lists them.
pub fn parse_environment<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Environment {
    let variable = |entry: &[u8]| {
        let equals = entry.iter().position(|&byte| byte == b'=')?;
        let name = str::from_utf8(&entry[..equals]).ok()?;
        Some((name.to_owned(), OsText::from_bytes(&entry[equals + 1..])))
    };
    entries.filter_map(variable).collect()
}
