//! Opens many panes with one run of tmux.

use std::collections::HashMap;

use super::{OpenedPane, PaneAllocator};
use crate::model::{Session, SessionId};
use crate::tmux::{Layout, NewSession};
use crate::workspace::exec_pipe::ExecPipe;

impl PaneAllocator<'_> {
    /// Opens the panes of those records that have a tmux session to themselves, with one run of tmux.
    /// Each pane waits for its command.
    pub fn open_together(&self, sessions: &[&Session]) -> HashMap<SessionId, OpenedPane> {
        let (mut new, mut waiting, mut opened) = (Vec::new(), HashMap::new(), HashMap::new());
        if !*self.leaves_sessions_alone.get_or_init(|| self.tmux.leaves_new_sessions_alone()) {
            return opened;
        }
        for session in sessions.iter().filter(|session| self.is_alone(session)) {
            let workspace = self.sessions.get(&session.place.workspace);
            if let Some(unopened) = workspace.and_then(|id| id.try_lock()).filter(|id| id.is_none())
                && let Ok(pipe) = ExecPipe::new(&self.builder.context.store)
                && let Ok(words) = pipe.command()
                && self.names_in_use.lock().insert(session.name.clone())
            {
                let size = self.own_window(session).and_then(|own| Layout::size_of(&own.layout));
                new.push(NewSession { owner: session, size, words });
                waiting.insert(&session.id, (session, pipe, unopened));
            }
        }
        if new.is_empty() {
            return opened;
        }
        for pane in self.tmux.open_sessions(&new, &self.builder.env) {
            let its = pane.launched_for.as_ref().and_then(|id| waiting.remove(id));
            let Some((session, pipe, mut tmux_session)) = its else { continue };
            *tmux_session = Some(pane.session.clone());
            let notes = Vec::from_iter(self.restore_session(session, &pane));
            opened.insert(session.id.clone(), OpenedPane { pane, pipe, notes });
        }
        // This also releases their locks, which making links needs.
        for (session, ..) in waiting.into_values() {
            self.names_in_use.lock().remove(&session.name);
        }
        for session in sessions {
            opened.get(&session.id).inspect(|own| self.after_opening(session, &own.pane));
        }
        opened
    }
}
