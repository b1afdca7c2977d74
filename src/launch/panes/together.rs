//! Opens many panes with one run of tmux.

use std::collections::HashMap;

use super::{OpenedPane, PaneAllocator};
use crate::model::{Environment, Session, SessionId};
use crate::store::Store;
use crate::tmux::NewSession;
use crate::workspace::exec_pipe::ExecPipe;
use crate::workspace::places;

impl PaneAllocator {
    /// Opens the panes of those records that have a tmux session to themselves, with one run of tmux.
    /// Each pane waits for its command.
    pub fn open_together(
        &self,
        sessions: &[&Session],
        store: &Store,
        env: &Environment,
    ) -> HashMap<SessionId, OpenedPane> {
        let (mut new, mut pipes, mut opened) = (Vec::new(), HashMap::new(), HashMap::new());
        let mut locks = HashMap::new();
        if !*self.leaves_sessions_alone.get_or_init(|| self.tmux.leaves_new_sessions_alone()) {
            return opened;
        }
        for session in sessions.iter().filter(|session| self.is_alone(session)) {
            let workspace = self.sessions.get(&session.place.workspace);
            if let Some(unopened) = workspace.and_then(|id| id.try_lock()).filter(|id| id.is_none())
                && let Ok(pipe) = ExecPipe::new(store)
                && let Ok(words) = pipe.command()
                && self.names_in_use.lock().insert(session.name.clone())
            {
                let (name, cwd, owner) =
                    (session.name.clone(), session.cwd.clone(), session.id.clone());
                let size = self.own_window(session).and_then(places::size);
                new.push(NewSession { name, size, cwd, words, owner });
                pipes.insert(&session.id, (session, pipe));
                locks.insert(&session.id, unopened);
            }
        }
        let panes = if new.is_empty() { Vec::new() } else { self.tmux.open_sessions(&new, env) };
        for pane in panes {
            let waiting = pane.launched_for.as_ref().and_then(|id| pipes.remove(id));
            let Some((session, pipe)) = waiting else { continue };
            locks.entry(&session.id).and_modify(|id| **id = Some(pane.session.clone()));
            let mut notes = Vec::new();
            self.restore_session(session, &pane, &mut notes);
            opened.insert(session.id.clone(), OpenedPane { pane, pipe, notes });
        }
        drop(locks);
        for (session, _) in pipes.values() {
            self.names_in_use.lock().remove(&session.name);
        }
        for session in sessions {
            opened.get(&session.id).inspect(|own| self.after_opening(session, &own.pane, env));
        }
        opened
    }
}
