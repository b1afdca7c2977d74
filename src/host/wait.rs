//! Waiting for a condition that the kernel sends no event for.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_micros(700);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// How many threads are waiting. The more there are, the less often each checks.
static WAITING: AtomicU32 = AtomicU32::new(0);

/// Calls `ready` until it gives a value or `limit` has passed: often at first, then less so.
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
        std::thread::sleep((waited / 50).max(SHORTEST_PAUSE * waiting).min(LONGEST_PAUSE));
        WAITING.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Waits until a condition holds. False if `limit` passes first.
pub fn until(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    poll(limit, || holds().then_some(())).is_some()
}
