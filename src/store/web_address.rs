//! Where `okaeri web` listens, noted in a file so that `okaeri web pair` can link to it.

use std::fs::{self, File};
use std::io::Write;
use std::net::SocketAddr;

use anyhow::{Context, Result};

use super::directory::{Store, is_locked};
use super::files;

const FILE: &str = "address";

/// Notes the address for as long as the file is kept open. Of two servers, the first is noted.
pub fn announce(store: &Store, address: SocketAddr) -> Result<File> {
    let path = store.directory("web")?.join(FILE);
    let write = || -> std::io::Result<File> {
        let mut file = files::private().write(true).create(true).open(&path)?;
        if file.try_lock().is_ok() {
            file.set_len(0)?;
            write!(file, "{address}")?;
        }
        Ok(file)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The address of the server that is running, if one is.
pub fn of_running_server(store: &Store) -> Option<SocketAddr> {
    let path = store.root().join("web").join(FILE);
    is_locked(&path).then(|| fs::read_to_string(&path).ok()?.parse().ok())?
}
