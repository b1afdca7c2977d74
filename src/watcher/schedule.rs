//! When the watcher starts the tasks that the state calls for. It does no I/O.
//!
//! Every start counts as an attempt, however the task ends, so no state can make a task repeat
//! quickly or without end: the pauses double, and after the last attempt the task is given up. Only
//! the two servers have no last attempt, and they are down to one attempt a minute.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::model::SessionId;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Restore all that is waiting, as the watcher starts.
    Boot,
    /// Send the notifications that are waiting.
    Deliver,
    /// Find out whether new sessions could come back.
    Examine,
    /// Run `okaeri web`.
    Web,
    /// Start a Remote Control server again that has ended.
    Serve,
    /// Start a session again that has crashed, or could not start.
    Revive,
    /// Restart a session that nobody has used, to regain its Remote Control link.
    Relink,
    /// The same for a session that has been used.
    RelinkUsed,
    Park,
    /// Prompt a session whose usage limit has ended.
    Continue,
    /// Restart a session that has grown past the memory limit.
    FreeMemory,
}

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

impl Kind {
    /// What it does, for the log.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Boot => "restoring what is waiting",
            Self::Deliver => "sending notifications",
            Self::Examine => "examining new sessions",
            Self::Web => "starting the web server",
            Self::Serve | Self::Revive => "starting it again",
            Self::Relink | Self::RelinkUsed => "restarting it for its link",
            Self::Park => "parking it",
            Self::Continue => "continuing it after its limit",
            Self::FreeMemory => "restarting it to free memory",
        }
    }

    fn limits(self) -> Limits {
        let (attempts, first_pause, longest_pause, forget_after, stagger) = match self {
            Self::Boot => (5, 3 * SECOND, MINUTE, MINUTE, None),
            Self::Deliver => (12, SECOND, 5 * MINUTE, Duration::ZERO, None),
            Self::Examine => (8, SECOND, 5 * MINUTE, Duration::ZERO, None),
            Self::Web | Self::Serve => (u32::MAX, SECOND, MINUTE, 10 * MINUTE, None),
            Self::Revive => (20, SECOND, 5 * MINUTE, 10 * MINUTE, None),
            Self::Relink => (10, SECOND, 30 * MINUTE, 60 * MINUTE, None),
            // Each may be what keeps another from being the last that a phone can reach.
            Self::Park => (10, MINUTE, 60 * MINUTE, Duration::ZERO, Some(Duration::ZERO)),
            Self::RelinkUsed | Self::Continue | Self::FreeMemory => {
                (3, 10 * MINUTE, 60 * MINUTE, 240 * MINUTE, Some(20 * SECOND))
            }
        };
        Limits { attempts, first_pause, longest_pause, forget_after, stagger }
    }
}

/// One piece of work, about one session or about none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    pub kind: Kind,
    pub session: Option<SessionId>,
}

/// A task that the state calls for, now or after a wait.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub task: Task,
    pub wait: Duration,
}

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// The tasks to start, each with the number of the attempt.
    pub start: Vec<(Task, u32)>,
    /// The tasks that are given up just now, each with the number of attempts made.
    pub given_up: Vec<(Task, u32)>,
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
    state: State,
}

enum State {
    Running,
    /// It ended at this time, and has been needed ever since.
    Ended(Duration),
    Unneeded {
        ended: Duration,
        since: Duration,
    },
    GivenUp,
}

/// The attempts so far. Times are counted from any fixed moment, on a clock that is never set.
#[derive(Default)]
pub struct Schedule {
    attempts: HashMap<Task, Attempts>,
    last_start: HashMap<Kind, Duration>,
}

impl Schedule {
    /// Picks the tasks to start. They count as running until [`Self::ended`] is called.
    pub fn decide(&mut self, needs: &[Need], now: Duration) -> Decision {
        self.forget_unneeded(needs, now);
        let mut decision = Decision::default();
        for Need { task, wait } in needs {
            if !wait.is_zero() {
                decision.again_in(*wait);
                continue;
            }
            let limits = task.kind.limits();
            let (count, mut earliest) = match self.attempts.get_mut(task) {
                None => (0, now),
                Some(Attempts { state: State::Running | State::GivenUp, .. }) => continue,
                Some(Attempts { count, state }) if *count >= limits.attempts => {
                    *state = State::GivenUp;
                    decision.given_up.push((task.clone(), *count));
                    continue;
                }
                Some(Attempts {
                    count,
                    state: State::Ended(ended) | State::Unneeded { ended, .. },
                }) => (*count, *ended + doubled(limits.first_pause, *count, limits.longest_pause)),
            };
            if self.has_to_wait_for_another(task) {
                continue;
            }
            if let (Some(stagger), Some(last)) = (limits.stagger, self.last_start.get(&task.kind)) {
                earliest = earliest.max(*last + stagger);
            }
            if earliest > now {
                decision.again_in(earliest - now);
                continue;
            }
            self.attempts
                .insert(task.clone(), Attempts { count: count + 1, state: State::Running });
            self.last_start.insert(task.kind, now);
            decision.start.push((task.clone(), count + 1));
        }
        decision
    }

    /// Notes that a task has ended, or could not be started.
    pub fn ended(&mut self, task: &Task, now: Duration) {
        let Some(attempts) = self.attempts.get_mut(task) else { return };
        attempts.state = State::Ended(now);
        // The web server is always needed, so it is a long run that shows it to be sound.
        let limits = task.kind.limits();
        if task.kind == Kind::Web && now >= self.last_start[&task.kind] + limits.forget_after {
            attempts.count = 1;
        }
    }

    /// Starts the count of a task again, since the user has changed what it depends on.
    pub fn reset(&mut self, task: &Task) {
        self.attempts.remove(task);
    }

    fn has_to_wait_for_another(&self, task: &Task) -> bool {
        let one_at_a_time = task.kind.limits().stagger.is_some();
        self.attempts.iter().any(|(other, attempts)| {
            let same_session = task.session.is_some() && other.session == task.session;
            matches!(attempts.state, State::Running)
                && (same_session || (one_at_a_time && other.kind == task.kind))
        })
    }

    fn forget_unneeded(&mut self, needs: &[Need], now: Duration) {
        let due = needs.iter().filter(|need| need.wait.is_zero());
        let due: HashSet<_> = due.map(|need| &need.task).collect();
        self.attempts.retain(|task, attempts| {
            let needed = due.contains(task);
            let forget_after = task.kind.limits().forget_after;
            match attempts.state {
                State::Running => true,
                // No attempt has done this, so somebody else has changed the state.
                State::GivenUp => needed,
                State::Ended(_) if needed => true,
                State::Ended(ended) => {
                    attempts.state = State::Unneeded { ended, since: now };
                    !forget_after.is_zero()
                }
                State::Unneeded { since, .. } if now >= since + forget_after => false,
                State::Unneeded { ended, .. } => {
                    if needed {
                        attempts.state = State::Ended(ended);
                    }
                    true
                }
            }
        });
    }
}

/// The pause after that many attempts: `first`, doubled for each further one, up to `longest`.
pub fn doubled(first: Duration, attempts: u32, longest: Duration) -> Duration {
    first.saturating_mul(1 << attempts.saturating_sub(1).min(20)).min(longest)
}
