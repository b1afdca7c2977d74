//! When the watcher starts the tasks that the state calls for. It does no I/O.
//!
//! Every start counts as an attempt, however the task ends, so no state can make a task repeat
//! quickly or without end: the pauses double, and after the last attempt the task is given up. Only
//! the two servers, the backup and the heartbeat have no last attempt, and they are down to one a minute.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::model::SessionId;
use crate::model::lifecycle::Task;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// How often, and how far apart, the tasks of one kind may start.
struct Limits {
    attempts: u32,
    first_pause: Duration,
    longest_pause: Duration,
    /// The count starts again once the task has not been needed for this long.
    forget_after: Duration,
    /// If set, one task of this kind runs at a time, and they start at least this far apart.
    stagger: Option<Duration>,
}

fn limits(task: Task) -> Limits {
    let (attempts, first_pause, longest_pause, forget_after, stagger) = match task {
        Task::Boot => (5, 3 * SECOND, MINUTE, MINUTE, None),
        Task::Deliver => (12, SECOND, 5 * MINUTE, Duration::ZERO, None),
        Task::Examine | Task::Expire => (8, SECOND, 5 * MINUTE, Duration::ZERO, None),
        Task::Web | Task::Serve => (u32::MAX, SECOND, MINUTE, 10 * MINUTE, None),
        Task::Backup | Task::Heartbeat => (u32::MAX, SECOND, MINUTE, Duration::ZERO, None),
        Task::Revive | Task::Finish => (20, SECOND, 5 * MINUTE, 10 * MINUTE, None),
        Task::Relink => (10, SECOND, 30 * MINUTE, 60 * MINUTE, None),
        // Park one at a time, so that the last session with a link is never parked.
        Task::Park => (10, MINUTE, 60 * MINUTE, Duration::ZERO, Some(Duration::ZERO)),
        Task::Retry => (6, MINUTE, 30 * MINUTE, 60 * MINUTE, None),
        Task::RelinkUsed | Task::Continue | Task::FreeMemory => {
            (3, 10 * MINUTE, 60 * MINUTE, 240 * MINUTE, Some(20 * SECOND))
        }
    };
    Limits { attempts, first_pause, longest_pause, forget_after, stagger }
}

/// One piece of work, about one session or about none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    pub task: Task,
    pub session: Option<SessionId>,
    /// When the request was made that it serves, in ms since boot. Each has attempts of its own.
    pub asked: Option<u64>,
}

impl Job {
    /// A job that is about no one session.
    pub const fn new(task: Task) -> Self {
        Self { task, session: None, asked: None }
    }
}

/// A job that the state calls for, now or after a wait.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub job: Job,
    pub wait: Duration,
}

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// The jobs to start, each with the number of the attempt.
    pub start: Vec<(Job, u32)>,
    /// The jobs that are given up just now, each with the number of attempts made.
    pub given_up: Vec<(Job, u32)>,
    /// How soon to decide again if nothing happens.
    pub next: Option<Duration>,
}

impl Decision {
    fn again_in(&mut self, wait: Duration) {
        self.next = Some(self.next.map_or(wait, |next| next.min(wait)));
    }
}

struct Attempts {
    count: u32,
    state: Progress,
}

enum Progress {
    Running,
    Ended {
        at: Duration,
        /// Nothing while it is needed.
        unneeded_since: Option<Duration>,
    },
    GivenUp,
}

/// The attempts so far. Times are counted from any fixed moment, on a clock that is never set.
#[derive(Default)]
pub struct Schedule {
    attempts: HashMap<Job, Attempts>,
    last_start: HashMap<Task, Duration>,
}

impl Schedule {
    /// Picks the jobs to start. They count as running until [`Self::ended`] is called.
    pub fn decide(&mut self, needs: &[Need], now: Duration) -> Decision {
        self.forget_unneeded(needs, now);
        let mut decision = Decision::default();
        for Need { job, wait } in needs {
            if !wait.is_zero() {
                decision.again_in(*wait);
                continue;
            }
            let limits = self::limits(job.task);
            let (count, mut earliest) = match self.attempts.get_mut(job) {
                None => (0, now),
                Some(Attempts { state: Progress::Running | Progress::GivenUp, .. }) => continue,
                Some(Attempts { count, state }) if *count >= limits.attempts => {
                    *state = Progress::GivenUp;
                    decision.given_up.push((job.clone(), *count));
                    continue;
                }
                Some(Attempts { count, state: Progress::Ended { at, .. } }) => {
                    (*count, *at + doubled(limits.first_pause, *count, limits.longest_pause))
                }
            };
            if self.has_to_wait_for_another(job) {
                continue;
            }
            if let (Some(stagger), Some(last)) = (limits.stagger, self.last_start.get(&job.task)) {
                earliest = earliest.max(*last + stagger);
            }
            if earliest > now {
                decision.again_in(earliest - now);
                continue;
            }
            self.attempts
                .insert(job.clone(), Attempts { count: count + 1, state: Progress::Running });
            self.last_start.insert(job.task, now);
            decision.start.push((job.clone(), count + 1));
        }
        decision
    }

    /// Notes that a job has ended, or could not be started.
    pub fn ended(&mut self, job: &Job, now: Duration) {
        let Some(attempts) = self.attempts.get_mut(job) else { return };
        attempts.state = Progress::Ended { at: now, unneeded_since: None };
        // The web server is always needed, so it is a long run that shows it to be sound.
        let limits = self::limits(job.task);
        if job.task == Task::Web && now >= self.last_start[&job.task] + limits.forget_after {
            attempts.count = 1;
        }
    }

    /// Starts the count of a job again, since the user has changed what it depends on.
    pub fn reset(&mut self, job: &Job) {
        self.attempts.remove(job);
    }

    fn has_to_wait_for_another(&self, job: &Job) -> bool {
        let one_at_a_time = limits(job.task).stagger.is_some();
        self.attempts.iter().any(|(other, attempts)| {
            let same_session = job.session.is_some() && other.session == job.session;
            matches!(attempts.state, Progress::Running)
                && (same_session || (one_at_a_time && other.task == job.task))
        })
    }

    fn forget_unneeded(&mut self, needs: &[Need], now: Duration) {
        let due = needs.iter().filter(|need| need.wait.is_zero());
        let due: HashSet<_> = due.map(|need| &need.job).collect();
        self.attempts.retain(|job, attempts| {
            let needed = due.contains(job);
            let forget_after = limits(job.task).forget_after;
            match &mut attempts.state {
                Progress::Running => true,
                // No attempt has done this, so somebody else has changed the state.
                Progress::GivenUp => needed,
                Progress::Ended { unneeded_since, .. } => {
                    let is_forgotten =
                        unneeded_since.is_some_and(|since| now >= since + forget_after);
                    *unneeded_since = if needed { None } else { unneeded_since.or(Some(now)) };
                    !is_forgotten && (needed || !forget_after.is_zero())
                }
            }
        });
    }
}

/// The pause after that many attempts: `first`, doubled for each further one, up to `longest`.
pub fn doubled(first: Duration, attempts: u32, longest: Duration) -> Duration {
    first.saturating_mul(1 << attempts.saturating_sub(1).min(20)).min(longest)
}
