//! Reads the options that the user has set on sessions, windows and panes.

use std::collections::HashMap;

use super::listed::Listed;
use crate::model::TmuxOptions;
use crate::store::harmless::has_secret_name;
use crate::tmux::Tmux;

/// tmux takes a command for each session, window and pane, and a command costs it more the more
/// sessions it has: reading all of 800 sessions takes 30 times as long as listing them.
const READ_AGAIN: usize = 16;
const SESSIONS_PER_CALL: usize = 100;

/// The sessions whose options are due: all that are new, and some of the others, attached ones first.
pub fn due<'a, 'b>(
    sessions: &[&'a Listed<'b>],
    is_stored: impl Fn(&Listed) -> bool,
) -> Vec<&'a Listed<'b>> {
    let (mut due, new): (Vec<&Listed>, Vec<_>) =
        sessions.iter().partition(|listed| is_stored(listed));
    fastrand::shuffle(&mut due);
    due.sort_by_key(|listed| !listed.panes.iter().any(|pane| pane.session_attached));
    due.truncate(READ_AGAIN);
    due.extend(new);
    due
}

/// The options of these sessions and of all that is in them, by id. Any that could not be read are missing.
pub fn read<'a>(tmux: &Tmux, sessions: &[&Listed<'a>]) -> HashMap<&'a str, TmuxOptions> {
    let mut all = HashMap::new();
    for batch in sessions.chunks(SESSIONS_PER_CALL) {
        let mut ids: Vec<&str> = Vec::new();
        for listed in batch {
            ids.push(listed.id);
            for window in listed.panes.chunk_by(|a, b| a.window == b.window) {
                ids.push(&window[0].window);
                ids.extend(window.iter().map(|pane| &*pane.id));
            }
        }
        match tmux.options(&ids) {
            Ok(mut found) => {
                all.extend(ids.into_iter().map(|id| (id, found.remove(id).unwrap_or_default())));
            }
            Err(error) => log::debug!("the options of some tmux sessions are not known: {error}"),
        }
    }
    for options in all.values_mut() {
        options.retain(|name, _| !(name.starts_with('@') && has_secret_name(name)));
    }
    all
}
