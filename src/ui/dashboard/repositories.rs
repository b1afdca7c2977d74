//! The repositories that a session can be started in.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use crate::context::Context;
use crate::environment::Shells;
use crate::format::short_path;
use crate::model::{Launch, OsText, Session};
use crate::{agents, ops};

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

/// For each, whether a new session would stop at the trust dialog.
pub fn untrusted(repositories: &[Repository]) -> Result<Vec<bool>> {
    let context = Context::open()?;
    let (agent, now) = (agents::named(&context.config.default_agent)?, Timestamp::now());
    let (name, env) = (&agent.description().name, Shells::at_boot(&context).pane().env.clone());
    let would_ask = |repository: &Repository| {
        let directory = OsText::new(&repository.path);
        let launch = Launch { directory, env: env.clone(), ..Launch::default() };
        agent.will_ask_for_trust(&Session::new("".into(), "", name.clone(), launch, now))
    };
    Ok(repositories.iter().map(would_ask).collect())
}
