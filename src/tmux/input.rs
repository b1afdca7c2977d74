//! Gives tmux a user's text: a prompt for a pane, or a name for a session.

use std::time::Duration;

use super::client::{Call, Error, Tmux};
use super::escape;
use crate::model::{PaneId, TmuxSessionId};

const DEADLINE: Duration = Duration::from_secs(10);

impl Tmux {
    /// Pastes text as a terminal does, so that a program does not take its newlines for Enter.
    pub fn paste(&self, pane: &PaneId, text: &str) -> Result<(), Error> {
        self.write(pane, text, &["-p"])
    }

    /// Types keys into one pane. `send-keys` would reach all of them under `synchronize-panes`.
    pub fn type_keys(&self, pane: &PaneId, keys: &str) -> Result<(), Error> {
        self.write(pane, keys, &[])
    }

    /// The text goes through standard input, since any user can read a command line.
    fn write(&self, pane: &PaneId, text: &str, options: &[&str]) -> Result<(), Error> {
        let buffer = format!("okaeri-{:016x}", fastrand::u64(..));
        // In copy mode, tmux would leave out the marks around a paste.
        let call = Call::new(["load-buffer", "-b", &buffer, "-"])
            .then(["copy-mode", "-q", "-t", pane])
            .then(["paste-buffer", "-d", "-r", "-b", &buffer, "-t", pane])
            .and(options);
        let written = self.run_with_input(&call, text.into(), DEADLINE);
        if written.is_err() {
            _ = self.run(Call::new(["delete-buffer", "-b", &buffer]));
        }
        written.map(drop)
    }

    pub fn rename_session(&self, session: &TmuxSessionId, name: &str) -> Result<(), Error> {
        let name = escape::literal(name);
        self.run(Call::new(["rename-session", "-t", session, "--", &name])).map(drop)
    }
}
