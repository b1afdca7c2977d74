//! Waits that are long enough for these agents, which on a busy machine take a minute to start.

use std::thread;
use std::time::{Duration, Instant};

use crate::{Job, Output, Sandbox};

pub(super) const DEADLINE: Duration = Duration::from_secs(180);
const PAUSE: Duration = Duration::from_millis(250);

/// As [`crate::wait_for`].
#[track_caller]
pub fn wait_long<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "waited {DEADLINE:?} in vain for {what}");
        thread::sleep(PAUSE);
    }
}

impl Sandbox {
    /// As [`Sandbox::okaeri`], for a command that runs one of these agents.
    #[track_caller]
    pub fn okaeri_slowly(&self, arguments: &[&str]) -> Output {
        // From a login shell, which has the variables that some of them need.
        let mut shell = self.command("bash");
        shell.args(["-l", "-c", r#"exec okaeri "$@""#, "bash"]);
        finish(self.spawn(shell.args(arguments)))
    }

    /// As [`Sandbox::restore`].
    #[track_caller]
    pub fn restore_slowly(&self) -> Output {
        finish(self.spawn(self.service_command("okaeri").args(["restore", "--json"])))
    }
}

#[track_caller]
fn finish(mut job: Job) -> Output {
    wait_long("okaeri to end", || (!job.is_running()).then_some(()));
    job.wait()
}
