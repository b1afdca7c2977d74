//! What the panes without an agent have shown. Kept only if the config asks: it may hold secrets.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::keeper::{Keeper, Look};
use crate::model::{PaneContent, ProcessId, Records, Workspace};
use crate::store::{Store, files};
use crate::tmux::Tmux;

const DIRECTORY: &str = "scrollback";
const MAX_LINES: u32 = 2000;
const MAX_BYTES: usize = 256 << 10;

/// One file for each workspace.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Saved {
    /// Pane ids mean something on this server only.
    server: ProcessId,
    panes: BTreeMap<String, String>,
}

fn path(store: &Store, workspace: &Workspace) -> PathBuf {
    store.root().join(DIRECTORY).join(format!("{}.json", workspace.id))
}

/// By pane id.
pub fn read(store: &Store, workspace: &Workspace) -> BTreeMap<String, String> {
    let bytes = fs::read(path(store, workspace)).unwrap_or_default();
    let saved = serde_json::from_slice::<Saved>(&bytes).ok();
    saved.filter(|saved| saved.server == workspace.server).unwrap_or_default().panes
}

fn save(store: &Store, workspace: &Workspace, tmux: &Tmux) -> Result<()> {
    let before = read(store, workspace);
    let mut panes = BTreeMap::new();
    for tile in workspace.tiles().filter(|tile| !matches!(tile.holds, PaneContent::Agent(_))) {
        let captured = tmux.scrollback(&tile.id, MAX_LINES).ok();
        if let Some(text) = captured.as_ref().or(before.get(&tile.id)).map(|text| text.trim_end()) {
            let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES));
            panes.insert(tile.id.clone(), text[start..].to_owned());
        }
    }
    let path = path(store, workspace);
    if panes == before && path.exists() {
        return Ok(File::open(&path)?.set_modified(SystemTime::now())?);
    }
    store.directory(DIRECTORY)?;
    let server = workspace.server.clone();
    Ok(files::replace(&path, &serde_json::to_vec(&Saved { server, panes })?)?)
}

impl Keeper {
    fn with_scrollback<'a>(&self, ledger: &'a Records) -> impl Iterator<Item = &'a Workspace> {
        let is_kept = |workspace: &&Workspace| {
            self.config.workspace.scrollback || workspace.machine != self.machine
        };
        ledger.workspaces.iter().filter(is_kept)
    }

    /// Erases what has no workspace any more, or is no longer asked for.
    pub(in crate::keeper) fn erase_stray_scrollback(&self, ledger: &Records) {
        for entry in fs::read_dir(self.store.root().join(DIRECTORY)).into_iter().flatten().flatten()
        {
            if !self
                .with_scrollback(ledger)
                .any(|workspace| path(&self.store, workspace) == entry.path())
            {
                _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Saves what was last saved `interval` ago or more. The caller holds the lock.
    pub(in crate::keeper) fn keep_scrollback(
        &self,
        ledger: &Records,
        look: &Look,
        interval: Duration,
    ) {
        self.erase_stray_scrollback(ledger);
        for workspace in
            self.with_scrollback(ledger).filter(|workspace| workspace.session.is_some())
        {
            let saved = fs::metadata(path(&self.store, workspace)).and_then(|file| file.modified());
            let recent = saved.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < interval));
            if let Some(server) =
                look.server(&workspace.server).filter(|server| !recent && server.panes.is_ok())
                && let Err(error) = save(&self.store, workspace, &server.tmux)
            {
                log::warn!("cannot save the scrollback of {}: {error:#}", workspace.name);
            }
        }
    }
}
