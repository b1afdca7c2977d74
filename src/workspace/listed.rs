//! Sorts a server's panes into its sessions.

use crate::model::TmuxSessionId;
use crate::scan::tmux_servers::TmuxServer;
use crate::tmux::{Link, Pane};

/// A tmux session as it is listed.
pub struct Listed<'a> {
    pub id: &'a TmuxSessionId,
    pub name: &'a str,
    /// The panes of its own windows.
    pub panes: &'a [Pane],
    /// The windows of other sessions that it shows: a pane of each, and where it is here.
    pub links: Vec<(&'a Pane, &'a Link)>,
}

/// The sessions of a server. One without windows of its own that ends when it is detached is left out.
pub fn sessions(server: &TmuxServer) -> Vec<Listed<'_>> {
    let mut sessions = Vec::new();
    for panes in server.listed().chunk_by(|a, b| a.session == b.session) {
        let (id, name) = (&panes[0].session, &*panes[0].session_name);
        sessions.push(Listed { id, name, panes, links: Vec::new() });
    }
    for window in server.listed().chunk_by(|a, b| a.window == b.window) {
        for link in &window[0].links {
            let shown = (&window[0], link);
            match sessions.iter_mut().find(|listed| *listed.id == link.session) {
                Some(listed) => listed.links.push(shown),
                None if link.session_is_temporary => {}
                None => {
                    let (id, name) = (&link.session, &*link.session_name);
                    sessions.push(Listed { id, name, panes: &[], links: vec![shown] });
                }
            }
        }
    }
    sessions
}
