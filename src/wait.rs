//! Waiting for what the kernel sends no event for.

use std::time::{Duration, Instant};

/// Asks until `ready` gives an answer or `limit` has passed: often at first, then less so.
pub fn for_answer<T>(limit: Duration, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        if let Some(answer) = ready() {
            return Some(answer);
        }
        let waited = started.elapsed();
        if waited >= limit {
            return None;
        }
        std::thread::sleep(
            (waited / 25).clamp(Duration::from_millis(1), Duration::from_millis(250)),
        );
    }
}

/// False if `limit` has passed first.
pub fn until(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    for_answer(limit, || holds().then_some(())).is_some()
}
