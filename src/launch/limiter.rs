//! Limits how many agents start at once.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::host;
use crate::model::SessionId;

/// A start that has taken this long no longer holds the others up.
const SLOW_START: Duration = Duration::from_secs(20);
/// After this many starts alone that did not come up, a login's others start together.
const TRIES_ALONE: u32 = 3;

/// How many agents of that size may be starting at once.
pub fn max_parallel_starts(memory_mb: u64) -> usize {
    // Asking reads several files, and a restore asks before each start.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    limit(*CORES, host::available_memory(), memory_mb)
}

fn limit(cores: usize, available_bytes: Option<u64>, memory_mb: u64) -> usize {
    let fit = available_bytes.map(|bytes| (bytes >> 20) / (2 * memory_mb.max(1)));
    // Claude Codes that start together wait for each other, with the cores idle.
    (cores * 2).min(fit.map_or(usize::MAX, |fit| fit as usize)).max(1)
}

/// A login refreshes a token that works once, so one agent of each login starts before its others.
/// A login is known by the agent's home.
#[derive(Default)]
pub struct StartLimiter {
    starting: HashMap<SessionId, (PathBuf, Instant)>,
    /// Those of `starting` that take prompts, and so no longer load the machine.
    up: HashSet<SessionId>,
    /// How many of each login have been started alone.
    tries: HashMap<PathBuf, u32>,
}

impl StartLimiter {
    pub fn is_idle(&self) -> bool {
        self.starting.is_empty()
    }

    fn busy(&self) -> impl Iterator<Item = (&SessionId, &PathBuf)> {
        let recent = self.starting.iter().filter(|(_, (_, since))| since.elapsed() < SLOW_START);
        recent.map(|(id, (login, _))| (id, login))
    }

    pub fn has_room(&self, memory_mb: u64) -> bool {
        self.busy().filter(|(id, _)| !self.up.contains(*id)).count()
            < max_parallel_starts(memory_mb)
    }

    /// Whether an agent of this login need not wait for another.
    pub fn allows(&self, login: &PathBuf) -> bool {
        self.tries.get(login).is_some_and(|&tries| tries > TRIES_ALONE)
            || !self.busy().any(|(_, busy)| busy == login)
    }

    pub fn start(&mut self, id: SessionId, login: PathBuf) {
        *self.tries.entry(login.clone()).or_default() += 1;
        self.starting.insert(id, (login, Instant::now()));
    }

    pub fn note_up(&mut self, id: SessionId) {
        self.up.insert(id);
    }

    pub fn finish(&mut self, id: &SessionId, came_up: bool) {
        self.up.remove(id);
        if let (Some((login, _)), true) = (self.starting.remove(id), came_up) {
            self.tries.insert(login, TRIES_ALONE + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn little_memory_slows_the_starts_but_never_stops_them() {
        assert_eq!(limit(2, None, 200), 4);
        assert_eq!(limit(2, Some(1300 << 20), 200), 3);
        assert_eq!(limit(2, Some(0), 200), 1);
    }

    #[test]
    fn one_agent_of_each_login_comes_up_before_its_others_start() {
        let (work, own) = (PathBuf::from("/work"), PathBuf::from("/own"));
        let mut limiter = StartLimiter::default();
        limiter.start("a".into(), work.clone());
        assert!(!limiter.allows(&work) && limiter.allows(&own));
        limiter.start("b".into(), own.clone());
        limiter.finish(&"a".into(), true);
        limiter.start("c".into(), work.clone());
        assert!(limiter.allows(&work) && !limiter.allows(&own));
        limiter.finish(&"b".into(), false);
        limiter.start("d".into(), own.clone());
        assert!(!limiter.allows(&own));
    }
}
