//! Restoring tmux sessions that hold no agent, where the config asks for it.

use anyhow::Result;

use crate::keeper::Keeper;
use crate::keeper::launch::desk::Desk;
use crate::model::{Environment, Record, Workspace};

impl Keeper {
    /// Brings back the sessions that have no agent to do it for them.
    pub(in crate::keeper) fn restore_other_sessions(&self, env: &Environment) -> Result<()> {
        if !self.config.workspace.all_sessions {
            return Ok(());
        }
        let survey = self.record(&self.vantage())?;
        let is_due = |workspace: &&Workspace| {
            let sees_to_it = |record: &Record| {
                record.place.workspace == workspace.id
                    && (record.state.is_live() || record.state.is_lost())
            };
            self.went_down(workspace) && !survey.ledger.sessions.iter().any(sees_to_it)
        };
        let mut due: Vec<_> = survey.ledger.workspaces.iter().filter(is_due).collect();
        due.sort_by_key(|workspace| (&workspace.socket, &workspace.name));
        for on_socket in due.chunk_by(|a, b| a.socket == b.socket) {
            let desk = Desk::prepare(self, &survey, on_socket[0].socket.path(), env)?;
            for workspace in on_socket {
                // Under the lock, so that no look takes half of it for the whole.
                let mut edit = self.store.edit()?;
                let Some(stored) =
                    edit.ledger.workspaces.iter_mut().find(|stored| stored == workspace)
                else {
                    continue;
                };
                let mut notes = Vec::new();
                if let Some(session) = desk.furnish(workspace, env, &mut notes) {
                    log::info!("{}: the tmux session is back", workspace.name);
                    (stored.server, stored.session) = (desk.server.clone(), Some(session));
                    edit.commit(&[])?;
                }
                notes.iter().for_each(|note| log::warn!("{}: {note}", workspace.name));
            }
        }
        Ok(())
    }
}
