//! Keeps a server running after its last session has been closed.
//!
//! tmux exits only when no client is connected, while `kill-server` and SIGTERM send every client
//! away. So a client that is attached to nothing, and only waits for its input, tells the two apart.

use std::io::Read;
use std::process::{Child, Stdio};
use std::time::Duration;

use super::client::{Call, Tmux};
use crate::host::wait;

/// The waiting client. It ends when this is dropped, or this process dies.
pub struct Hold(Child);

impl Tmux {
    /// Returns once the server is held. Nothing if there is none that answers.
    pub fn hold(&self) -> Option<Hold> {
        let call = Call::new(["display-message", "-p", "held"]).then(["source-file", "-"]);
        let mut command = self.command(&[], None, &call);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).current_dir("/");
        let mut hold = Hold(command.spawn().ok()?);
        let mut output = hold.0.stdout.take()?;
        rustix::io::ioctl_fionbio(&output, true).ok()?;
        let is_held = wait::poll(Duration::from_secs(5), || match output.read(&mut [0; 16]) {
            Ok(length) => Some(length > 0),
            Err(_) => (!hold.is_connected()).then_some(false),
        });
        is_held?.then_some(hold)
    }
}

impl Hold {
    pub fn is_connected(&mut self) -> bool {
        matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.stdin = None;
        if !wait::until(Duration::from_millis(500), || !self.is_connected()) {
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }
}
