//! Brings back the sessions that are waiting, or those that are named.

mod dry_run;
pub mod leftovers;
mod selection;

use anyhow::Result;
pub use dry_run::{Action, dry_run};
pub use selection::Selection;

use crate::context::{Context, tmux_program};
use crate::environment::Shells;
use crate::host;
use crate::launch::{self, LaunchOptions, PaneAllocator, Progress};
use crate::model::{LaunchResult, Session, Workspace};
use crate::sync::claims::{self, IfUnsaved};
use crate::sync::snapshot;
use crate::{copies, workspace};

pub fn restore(
    context: &Context,
    selection: &Selection,
    progress: Progress,
) -> Result<Vec<LaunchResult>> {
    let selection = &selection.with_whole_conversation_id(context)?;
    if let Some(result) = selection.switch_conversation(context)? {
        progress(None, 1);
        progress(Some(&result), 1);
        return Ok(vec![result]);
    }
    // Sessions matter more than their records, which a later snapshot can still bring up to date.
    let claimed = claims::claim(context, IfUnsaved::Warn, |records, scan, events| {
        tmux_program(records)?;
        selection::select(context, selection, records, scan, events)
    })?;
    copies::back_up_all(context, &claimed.snapshot.records);
    for problem in &claimed.snapshot.scan.problems {
        log::warn!("{problem}");
    }

    let options = LaunchOptions { shells: Shells::new(context), first_arguments: None };
    let mut results = launch::launch_all(context, claimed, &options, progress);
    if !selection.is_for_prompt {
        super::carry_on::unasked(context, &mut results);
    }
    if selection.names.is_empty()
        && let Err(error) = restore_others(context, &options.shells, selection.by_watcher)
    {
        log::warn!("cannot restore the tmux sessions without agents: {error:#}");
    }
    Ok(results)
}

/// Brings back the tmux sessions that have no agent to do it for them, if the config says to.
fn restore_others(context: &Context, shells: &Shells, by_watcher: bool) -> Result<()> {
    if !context.config.workspace.all_sessions {
        return Ok(());
    }
    let snapshot = snapshot::save(context)?;
    let is_due = |workspace: &&Workspace| {
        let brings_it_back = |session: &Session| {
            session.place.workspace == workspace.id && (session.is_live() || session.is_down())
        };
        // A person may have ended its server, so the watcher waits for a boot.
        (!by_watcher || host::has_booted_since(&workspace.server))
            && workspace::went_down(context, workspace)
            && !snapshot.records.sessions.iter().any(brings_it_back)
    };
    let mut due: Vec<_> = snapshot.records.workspaces.iter().filter(is_due).collect();
    due.sort_by_key(|workspace| (&workspace.socket, &workspace.name));
    for on_socket in due.chunk_by(|a, b| a.socket == b.socket) {
        let env = &shells.pane().env;
        let panes = PaneAllocator::prepare(context, &snapshot, on_socket[0].socket.path(), env)?;
        for workspace in on_socket {
            // Under the lock, so that no scan takes half of it for the whole.
            let mut edit = context.store.edit()?;
            let stored = edit.records.workspaces.iter_mut().find(|stored| stored == workspace);
            let Some(stored) = stored else { continue };
            let mut notes = Vec::new();
            if let Some(session) = panes.rebuild_workspace(workspace, &mut notes) {
                log::info!("{}: the tmux session is back", workspace.name);
                (stored.server, stored.session) = (panes.server.clone(), Some(session));
                edit.commit(&[])?;
            }
            notes.iter().for_each(|note| log::warn!("{}: {note}", workspace.name));
        }
    }
    Ok(())
}
