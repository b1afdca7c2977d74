//! The machine: processes, kernel events, the login shell and the service manager.

#[cfg(target_os = "linux")]
mod linux;
pub mod login_shell;
#[cfg(target_os = "macos")]
mod macos;
mod process;
pub mod service;
pub mod terminal;

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use jiff::Timestamp;
#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;
pub use os::events::Events;
pub use os::{available_memory, has_default_route};
pub use process::{Process, Processes};

use crate::model::{Clock, Environment, OsText, ProcessId};

/// What a watcher wants to be woken by.
#[derive(Debug, Default, PartialEq)]
pub struct WatchList {
    /// Exits.
    pub processes: Vec<ProcessId>,
    /// Files and directories whose contents change. A missing one is waited for.
    pub changes: Vec<PathBuf>,
    /// Paths that do not exist yet.
    pub arrivals: Vec<PathBuf>,
    /// Programs that are run and terminals that are typed on.
    pub uses: Vec<PathBuf>,
}

/// Why a watcher woke up. Neither flag is set when its time was up.
#[derive(Debug, Default)]
pub struct Wakeup {
    pub changed: bool,
    pub used: bool,
}

pub fn boot_id() -> &'static str {
    static BOOT: LazyLock<String> =
        LazyLock::new(|| env::var("OKAERI_BOOT_ID").unwrap_or_else(|_| os::boot_id()));
    &BOOT
}

pub fn machine_id() -> String {
    os::machine_id().unwrap_or_else(hostname)
}

pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

pub fn clock() -> Clock {
    Clock {
        now: Timestamp::now(),
        boot: boot_id().into(),
        uptime_ms: os::uptime().as_millis() as u64,
    }
}

pub fn home() -> Result<PathBuf> {
    env::home_dir().context("cannot tell the home directory; set HOME")
}

pub fn own_environment() -> Environment {
    let named = |(name, value): (std::ffi::OsString, _)| {
        Some((name.into_string().ok()?, OsText::new(value)))
    };
    env::vars_os().filter_map(named).collect()
}

/// `NAME=value` entries, as a process or `env` lists them.
fn parse_environment<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Environment {
    let variable = |entry: &[u8]| {
        let equals = entry.iter().position(|&byte| byte == b'=')?;
        let name = str::from_utf8(&entry[..equals]).ok()?;
        Some((name.to_owned(), OsText::from_bytes(&entry[equals + 1..])))
    };
    entries.filter_map(variable).collect()
}

/// This program's path, which still holds after an upgrade has replaced the file.
pub fn current_program() -> Result<PathBuf> {
    let path = env::current_exe().context("cannot tell where okaeri is installed")?;
    Ok(without_deleted_mark(path))
}

fn without_deleted_mark(path: PathBuf) -> PathBuf {
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    replaced.map(PathBuf::from).unwrap_or(path)
}
