//! What the panes without an agent have shown. Kept only if the config asks: it may hold secrets.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::model::{PaneContent, PaneId, ProcessId, Records, Workspace};
use crate::scan::Scan;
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
    panes: BTreeMap<PaneId, String>,
}

fn path(store: &Store, workspace: &Workspace) -> PathBuf {
    store.root().join(DIRECTORY).join(format!("{}.json", workspace.id))
}

/// Reads the saved text of each pane.
pub fn read(store: &Store, workspace: &Workspace) -> BTreeMap<PaneId, String> {
    let saved = files::read_json::<Saved>(&path(store, workspace));
    saved.filter(|saved| saved.server == workspace.server).unwrap_or_default().panes
}

fn save(store: &Store, workspace: &Workspace, tmux: &Tmux) -> Result<()> {
    let before = read(store, workspace);
    let mut panes = BTreeMap::new();
    for saved in workspace.panes().filter(|saved| !matches!(saved.holds, PaneContent::Agent(_))) {
        let captured = tmux.scrollback(&saved.id, MAX_LINES).ok();
        if let Some(text) = captured.as_ref().or(before.get(&saved.id)).map(|text| text.trim_end())
        {
            let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES));
            panes.insert(saved.id.clone(), text[start..].to_owned());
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

/// Erases what has no workspace any more, or is no longer asked for.
pub fn erase_unwanted(context: &Context, records: &Records) {
    // The key may be one of those that could not be read.
    let keeps_all = context.config.workspace.scrollback || !context.config.problems.is_empty();
    let erase = || -> io::Result<()> {
        let entries = fs::read_dir(context.store.root().join(DIRECTORY))?;
        let kept: HashSet<_> = (records.workspaces.iter())
            .filter(|workspace| keeps_all || workspace.machine != context.machine)
            .map(|workspace| path(&context.store, workspace))
            .collect();
        for entry in entries {
            let file = entry?.path();
            if !kept.contains(&file) {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    };
    if let Err(error) = files::if_found(erase()) {
        log::warn!("cannot erase the scrollback that is no longer wanted: {error}");
    }
}

/// Saves what was last saved `interval` ago or more. The caller holds the lock.
pub fn save_all(context: &Context, records: &Records, scan: &Scan, interval: Duration) {
    erase_unwanted(context, records);
    if !context.config.workspace.scrollback {
        return;
    }
    let has_text = |workspace: &&Workspace| {
        workspace.session.is_some() && workspace.agents().count() < workspace.panes().count()
    };
    for workspace in records.workspaces.iter().filter(has_text) {
        let saved = fs::metadata(path(&context.store, workspace)).and_then(|file| file.modified());
        let recent = saved.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < interval));
        if let Some(server) =
            scan.server(&workspace.server).filter(|server| !recent && server.panes.is_ok())
            && let Err(error) = save(&context.store, workspace, &server.tmux)
        {
            log::warn!("cannot save the scrollback of {}: {error:#}", workspace.name);
        }
    }
}
