//! When each kind of work is done next.

use std::time::{Duration, Instant};

/// Events come in bursts, and one piece of work serves a whole burst.
pub const BURST: Duration = Duration::from_millis(30);
/// The longest pause that still puts a new agent on record within a second.
pub const LONGEST_PAUSE: Duration = Duration::from_millis(600);
/// Between two listings of the panes, while tmux is in use. A rename is on record within five seconds.
pub const LISTING_INTERVAL: Duration = Duration::from_secs(4);
/// Between two searches for a new agent in the pane that is typed in.
pub const SEARCH_INTERVAL: Duration = Duration::from_millis(500);
/// How long a program that has just started is waited for, to show that it is an agent.
pub const START_UP: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Next {
    pub scan: Pace,
    /// A scan for the sake of a task or a notification that will be due by then.
    pub plan: Pace,
    /// A scan after which every conversation is compared with its copy.
    pub full_copy: Pace,
    /// Copying and reading the agents' files that have changed.
    pub files: Pace,
    /// A search for a new agent in the panes that are typed in.
    pub search: Pace,
    /// A listing of the panes.
    pub listing: Pace,
    /// A listing once the keys have stopped, since one of them may have narrowed a mode.
    pub after_keys: Pace,
    /// A check that the commands which hold claims still run.
    pub claims: Pace,
}

impl Next {
    /// The time until any work is due.
    pub fn due_in(&self) -> Option<Duration> {
        let Self { scan, plan, full_copy, files, search, listing, after_keys, claims } = self;
        let all = [scan, plan, full_copy, files, search, listing, after_keys, claims];
        all.into_iter().filter_map(Pace::due_in).min()
    }
}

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
