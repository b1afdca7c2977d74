//! How much the server takes: sizes, times, connections and rates.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::AbortHandle;

pub const MAX_BODY_BYTES: usize = 1024;
/// Cookies ignore ports, so those of other servers on the host count too.
pub const MAX_HEADER_BYTES: usize = 32 * 1024;
const MAX_CONNECTIONS: usize = 128;
/// Further actions wait for their turn.
pub const MAX_RUNNING_TASKS: usize = 4;
/// For a request's headers, for its body, and for an idle connection.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);

// The rates of paired devices. Strangers have none: behind a proxy it would be the owner's too,
// and neither a token nor a code can be guessed at any rate.
pub static READ_RATE: Rate = Rate::new(200, Duration::from_millis(20));
pub static ACTION_RATE: Rate = Rate::new(30, Duration::from_secs(2));

/// A token bucket: a burst of requests at once, and then one in each interval.
pub struct Rate {
    burst: u32,
    interval: Duration,
    /// When the bucket will be full again. Nothing before the first request.
    full_at: Mutex<Option<Instant>>,
}

impl Rate {
    const fn new(burst: u32, interval: Duration) -> Self {
        Self { burst, interval, full_at: Mutex::new(None) }
    }

    /// Counts a request, unless it is one too many.
    pub fn allows(&self, now: Instant) -> bool {
        let mut full_at = self.full_at.lock();
        let later = now.max(full_at.unwrap_or(now)) + self.interval;
        let is_allowed = later - now <= self.interval * self.burst;
        if is_allowed {
            *full_at = Some(later);
        }
        is_allowed
    }
}

/// Set once a connection has carried a paired device's token.
#[derive(Clone, Default)]
pub struct Paired(Arc<AtomicBool>);

impl Paired {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The open connections, oldest first. When there are too many, a stranger's makes room for the next.
#[derive(Default)]
pub struct Connections(Vec<(AbortHandle, Paired)>);

impl Connections {
    pub fn add(&mut self, task: AbortHandle, paired: Paired) {
        self.0.retain(|(task, _)| !task.is_finished());
        if self.0.len() >= MAX_CONNECTIONS {
            let stranger = self.0.iter().position(|(_, paired)| !paired.0.load(Ordering::Relaxed));
            self.0.remove(stranger.unwrap_or_default()).0.abort();
        }
        self.0.push((task, paired));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_allows_a_burst_and_then_one_in_each_interval() {
        let rate = Rate::new(3, Duration::from_secs(10));
        let start = Instant::now();
        let allowed_at =
            |second| (0..9).filter(|_| rate.allows(start + Duration::from_secs(second))).count();
        assert_eq!([0, 9, 10, 30, 1000].map(allowed_at), [3, 0, 1, 2, 3]);
    }
}
