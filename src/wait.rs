//! Waiting for what the kernel sends no event for.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_micros(400);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// The more threads wait, the less often each asks, so that asking does not slow what they wait for.
static WAITING: AtomicU32 = AtomicU32::new(0);

/// Asks until `ready` gives an answer or `limit` has passed: often at first, then less so.
pub fn poll<T>(limit: Duration, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        if let Some(answer) = ready() {
            return Some(answer);
        }
        let waited = started.elapsed();
        if waited >= limit {
            return None;
        }
        let waiting = WAITING.fetch_add(1, Ordering::Relaxed) + 1;
        std::thread::sleep((waited / 25).max(SHORTEST_PAUSE * waiting).min(LONGEST_PAUSE));
        WAITING.fetch_sub(1, Ordering::Relaxed);
    }
}

/// False if `limit` has passed first.
pub fn until(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    poll(limit, || holds().then_some(())).is_some()
}
