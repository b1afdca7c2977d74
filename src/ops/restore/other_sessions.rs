//! Restores tmux sessions that hold no agent, where the config asks for it.

use anyhow::Result;

use crate::context::Context;
use crate::environment::Shells;
use crate::launch::PaneAllocator;
use crate::model::{Session, Workspace};
use crate::sync::snapshot;
use crate::{host, workspace};

/// Brings back the sessions that have no agent to do it for them.
pub fn restore(context: &Context, shells: &Shells, by_watcher: bool) -> Result<()> {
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
            let Some(stored) =
                edit.records.workspaces.iter_mut().find(|stored| stored == workspace)
            else {
                continue;
            };
            let mut notes = Vec::new();
            if let Some(session) = panes.rebuild_workspace(workspace, env, &mut notes) {
                log::info!("{}: the tmux session is back", workspace.name);
                (stored.server, stored.session) = (panes.server.clone(), Some(session));
                edit.commit(&[])?;
            }
            notes.iter().for_each(|note| log::warn!("{}: {note}", workspace.name));
        }
    }
    Ok(())
}
