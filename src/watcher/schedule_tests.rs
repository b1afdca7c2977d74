//! The schedule, run through days of made-up needs.

use std::collections::HashMap;
use std::time::Duration;

use proptest::prelude::*;

use super::schedule::{Job, Need, Schedule};
use crate::model::lifecycle::Task;
use crate::model::samples::seeded;

const KINDS: [Task; 13] = [
    Task::Expire,
    Task::Finish,
    Task::Boot,
    Task::Deliver,
    Task::Examine,
    Task::Web,
    Task::Serve,
    Task::Revive,
    Task::Relink,
    Task::RelinkUsed,
    Task::Park,
    Task::Continue,
    Task::FreeMemory,
];
const STAGGERED: [Task; 3] = [Task::RelinkUsed, Task::Continue, Task::FreeMemory];
const HOUR: Duration = Duration::from_secs(3600);

/// Runs a schedule as the watcher does, and notes what it decides.
#[derive(Default)]
struct Simulation {
    schedule: Schedule,
    now: Duration,
    /// Each with the time at which it ends.
    running: Vec<(Job, Duration)>,
    starts: Vec<(Job, Duration)>,
    given_up: Vec<Job>,
    decisions: usize,
}

impl Simulation {
    /// Lets time pass, in which no attempt takes away a need. False if it ends with nothing to wait
    /// for.
    fn run(&mut self, needed: &[Job], length: Duration, task_time: Duration) -> bool {
        let end = self.now + length;
        let needs = needed.iter().map(|task| Need { job: task.clone(), wait: Duration::ZERO });
        let needs: Vec<_> = needs.collect();
        while self.now < end {
            for (task, _) in self.running.extract_if(.., |(_, ends)| *ends <= self.now) {
                self.schedule.ended(&task, self.now);
            }
            let decision = self.schedule.decide(&needs, self.now);
            self.decisions += 1;
            for (task, _) in decision.start {
                let clashes = |(other, _): &(Job, _)| {
                    *other == task || (task.session.is_some() && other.session == task.session)
                };
                assert!(!self.running.iter().any(clashes), "{task:?} beside {:?}", self.running);
                self.running.push((task.clone(), self.now + task_time));
                self.starts.push((task, self.now));
            }
            self.given_up.extend(decision.given_up.into_iter().map(|(task, _)| task));
            assert_ne!(decision.next, Some(Duration::ZERO), "it would never sleep");
            let ends = self.running.iter().map(|(_, ends)| *ends);
            let Some(next) = ends.chain(decision.next.map(|wait| self.now + wait)).min() else {
                self.now = end;
                return false;
            };
            self.now = next.min(end);
        }
        true
    }

    fn starts_of(&self, task: &Job) -> Vec<Duration> {
        self.starts.iter().filter(|(other, _)| other == task).map(|(_, at)| *at).collect()
    }
}

fn task(kind: Task, session: usize) -> Job {
    let has_session =
        !matches!(kind, Task::Boot | Task::Deliver | Task::Examine | Task::Expire | Task::Web);
    Job { task: kind, asked: None, session: has_session.then(|| format!("s{session}").into()) }
}

fn tasks() -> impl Strategy<Value = Vec<Job>> {
    let one = (0..KINDS.len(), 0..3usize).prop_map(|(kind, session)| task(KINDS[kind], session));
    proptest::collection::vec(one, 0..6)
}

fn never_gives_up(task: &Job) -> bool {
    matches!(task.task, Task::Web | Task::Serve)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn after_any_history_a_lasting_need_is_given_up_and_the_watcher_rests(
        history in proptest::collection::vec((tasks(), 1..2000u64), 0..8),
        lasting in tasks(),
        task_ms in 0..5000u64,
    ) {
        let (mut run, task_time) = (Simulation::default(), Duration::from_millis(task_ms));
        for (needed, seconds) in &history {
            run.run(needed, Duration::from_secs(*seconds), task_time);
        }
        let lasting: Vec<_> = lasting.into_iter().filter(|task| !never_gives_up(task)).collect();
        let before = (run.starts.len(), run.decisions);
        prop_assert!(!run.run(&lasting, 48 * HOUR, task_time), "it is still at work");
        prop_assert!(run.starts.len() - before.0 <= 20 * lasting.len());
        prop_assert!(run.decisions - before.1 <= 60 * lasting.len() + 2);
        for task in &lasting {
            prop_assert!(run.given_up.contains(task), "{:?} ended without a word", task);
        }

        let mut last = HashMap::new();
        for (task, at) in run.starts.iter().filter(|(task, _)| STAGGERED.contains(&task.task)) {
            if let Some(before) = last.insert(task.task, *at) {
                prop_assert!(*at - before >= Duration::from_secs(20));
            }
        }
    }

    #[test]
    fn a_need_that_each_attempt_removes_only_for_a_moment_is_no_quicker(
        kind in prop::sample::select(vec![Task::Revive, Task::Serve, Task::Relink, Task::Continue]),
        (needed_ms, relief_ms) in (1000..9000u64, 1..9000u64),
    ) {
        let (mut run, task) = (Simulation::default(), task(kind, 0));
        while run.now < HOUR {
            let attempts = run.starts.len();
            run.run(std::slice::from_ref(&task), Duration::from_millis(needed_ms), Duration::ZERO);
            if run.starts.len() > attempts && run.given_up.is_empty() {
                run.run(&[], Duration::from_millis(relief_ms), Duration::ZERO);
            }
        }
        let most = if never_gives_up(&task) { 66 } else { 20 };
        prop_assert!(run.starts.len() <= most);
    }
}

#[test]
fn a_server_is_tried_once_a_minute_for_ever() {
    for server in [task(Task::Web, 0), task(Task::Serve, 0)] {
        let mut run = Simulation::default();
        assert!(run.run(std::slice::from_ref(&server), HOUR, Duration::ZERO));
        let starts = run.starts_of(&server);
        let pauses: Vec<_> = starts.windows(2).map(|pair| (pair[1] - pair[0]).as_secs()).collect();
        assert_eq!(pauses[..6], [1, 2, 4, 8, 16, 32]);
        assert!(pauses[6..].iter().all(|&pause| pause == 60) && pauses.len() > 60);
    }
}

#[test]
fn a_task_that_was_given_up_is_tried_again_once_the_state_has_changed() {
    let (mut run, revive) = (Simulation::default(), [task(Task::Revive, 0)]);
    run.run(&revive, 48 * HOUR, Duration::ZERO);
    assert_eq!(run.starts.len(), 20);
    run.run(&[], Duration::from_secs(1), Duration::ZERO);
    run.run(&revive, Duration::from_millis(1), Duration::ZERO);
    assert_eq!(run.starts.len(), 21);
}
