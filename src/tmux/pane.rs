//! What tmux says of a pane.

use crate::model::{DeadPane, PaneId, SessionId, TmuxSessionId, WaitStatus};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pane {
    pub id: PaneId,
    pub pid: u32,
    pub index: u32,
    pub active: bool,
    pub dead: bool,
    /// Of a dead pane. tmux gives none if a signal killed it, and sometimes loses it.
    pub exit_status: Option<i32>,
    /// Of a dead pane, from tmux 3.3 on: a number on Linux, a name elsewhere.
    pub exit_signal: String,
    pub dead_pane: DeadPane,
    pub launched_for: Option<SessionId>,
    pub title: String,
    pub window: String,
    pub window_index: u32,
    pub window_name: String,
    /// The name follows the running program.
    pub window_automatic: bool,
    pub window_active: bool,
    pub window_zoomed: bool,
    pub window_layout: String,
    /// When a pane of the window last printed anything, in seconds since the epoch.
    pub window_activity: i64,
    pub session: TmuxSessionId,
    pub session_name: String,
    /// Empty unless the session is in a group.
    pub session_group: String,
    /// tmux closes the session when it is detached.
    pub session_is_temporary: bool,
    /// Somebody is attached to a session that shows the window.
    pub session_attached: bool,
    pub session_ever_attached: bool,
    pub server_pid: u32,
    /// The other sessions that show the window.
    pub links: Vec<Link>,
}

impl Pane {
    /// Whether the keys of an attached client go to it.
    pub fn is_visible(&self) -> bool {
        self.session_attached && self.window_active && self.active
    }

    /// How the command of a dead pane ended.
    pub fn wait_status(&self) -> Option<WaitStatus> {
        let names = [
            "hup", "int", "quit", "ill", "trap", "abrt", "emt", "fpe", "kill", "bus", "segv",
            "sys", "pipe", "alrm", "term",
        ];
        let named = (1..).zip(names).find(|(_, name)| self.exit_signal == *name);
        let signal = self.exit_signal.parse().ok().or(named.map(|(number, _)| number));
        signal.map(WaitStatus::Signal).or(self.exit_status.map(WaitStatus::Code))
    }
}

/// A window's place in one of several sessions that show it.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub session: TmuxSessionId,
    pub session_name: String,
    pub session_is_temporary: bool,
    /// The oldest session of this one's group, if that is another.
    pub leader: Option<TmuxSessionId>,
    pub window_index: u32,
    pub window_active: bool,
}
