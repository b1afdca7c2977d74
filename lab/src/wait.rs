//! Waiting for a condition. A [`crate::Sandbox`] that is dropped by the panic prints its panes and logs.

use std::thread;
use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Generous, since only a failing test uses it up. `OKAERI_LAB_DEADLINE` gives it in seconds.
pub(crate) fn deadline() -> Duration {
    let seconds = std::env::var("OKAERI_LAB_DEADLINE").map(|seconds| seconds.parse().unwrap());
    Duration::from_secs(seconds.unwrap_or(120))
}

/// Returns what `look` finds, as soon as it finds something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let (start, deadline) = (Instant::now(), deadline());
    let mut pause = Duration::from_millis(2);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < deadline, "waited {deadline:?} in vain for {what}");
        thread::sleep(pause);
        pause = (pause * 3 / 2).min(LONGEST_PAUSE);
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
