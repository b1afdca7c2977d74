//! When one kind of work is done next.

use std::time::{Duration, Instant};

/// Gathers requests for some work, and keeps a pause between two runs of it.
#[derive(Default)]
pub struct Pace {
    requested: Option<Instant>,
    paused_until: Option<Instant>,
}

impl Pace {
    /// Asks for a run after `wait`, unless an earlier one has been asked for.
    pub fn request(&mut self, wait: Duration) {
        let at = Instant::now() + wait;
        self.requested = Some(self.requested.map_or(at, |requested| requested.min(at)));
    }

    pub fn cancel(&mut self) {
        self.requested = None;
    }

    /// Allows no run for this long.
    pub fn pause(&mut self, pause: Duration) {
        self.paused_until = Some(Instant::now() + pause);
    }

    pub fn due_in(&self) -> Option<Duration> {
        let at = self.requested?.max(self.paused_until.unwrap_or(self.requested?));
        Some(at.saturating_duration_since(Instant::now()))
    }

    /// Whether a run is due, which then meets every request so far.
    pub fn take(&mut self) -> bool {
        let is_due = self.due_in() == Some(Duration::ZERO);
        if is_due {
            self.cancel();
        }
        is_due
    }
}

/// The CPU time that this process has used.
pub fn cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    Duration::try_from(time).unwrap_or_default()
}
