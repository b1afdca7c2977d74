//! The repositories that a session can be started in.

use std::path::PathBuf;

use anyhow::Result;

use crate::context::Context;
use crate::format::short_path;
use crate::ops;

#[derive(Clone, PartialEq)]
pub struct Repository {
    pub path: PathBuf,
    pub name: String,
    /// From `~`.
    pub directory: String,
}

/// Those under `roots`, in alphabetical order.
pub fn list() -> Result<Vec<Repository>> {
    let mut all = Vec::new();
    for path in ops::repositories::list(&Context::open()?.config.roots) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            all.push(Repository { name, directory: short_path(&path), path });
        }
    }
    all.sort_by_cached_key(|repository| repository.directory.to_lowercase());
    all.dedup();
    Ok(all)
}
