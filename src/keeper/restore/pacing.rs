//! How many agents start at once.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::tally::{SAVE_INTERVAL, Tally};
use super::{Desks, Manner};
use crate::host;
use crate::keeper::Keeper;
use crate::keeper::launch::job::Job;
use crate::keeper::launch::recipe::Recipe;
use crate::model::{Cause, Record, State, plan};

/// A start that has taken this long no longer holds the others up.
const PATIENCE: Duration = Duration::from_secs(20);

impl Keeper {
    pub(super) fn launch_all(
        &self,
        mut queue: VecDeque<(Record, Recipe)>,
        desks: &Desks,
        manner: &Manner,
        tally: &mut Tally,
    ) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (sender, verdicts) = mpsc::channel();
        let mut starting: HashMap<String, Instant> = HashMap::new();
        // A login refreshes a token that works once, so one agent gets to do that before the rest.
        let mut tries_alone = 3;
        std::thread::scope(|scope| {
            while !queue.is_empty() || !starting.is_empty() {
                while let Some((_, recipe)) = queue.front() {
                    let pace = || {
                        plan::pace(
                            cores,
                            host::available_memory(),
                            recipe.agent.profile().memory_mb,
                        )
                    };
                    let busy = starting.values().filter(|since| since.elapsed() < PATIENCE).count();
                    if busy > 0 && (tries_alone > 0 || busy >= pace()) {
                        break;
                    }
                    let Some((record, recipe)) = queue.pop_front() else {
                        break;
                    };
                    tries_alone -= i32::from(busy < starting.len());
                    starting.insert(record.id.clone(), Instant::now());
                    let sender = sender.clone();
                    scope.spawn(move || {
                        _ = sender.send(match &desks[&record.place.socket] {
                            Ok(desk) => Job::new(self, desk, manner, recipe, record).run(),
                            Err(trouble) => self.refused(record, Cause::NoTmux, trouble.clone()),
                        });
                    });
                }
                tally.save_if_due(desks);
                if let Ok(verdict) = verdicts.recv_timeout(SAVE_INTERVAL) {
                    starting.remove(&verdict.record.id);
                    tries_alone =
                        if verdict.record.state == State::Running { 0 } else { tries_alone - 1 };
                    tally.add(verdict);
                }
            }
        });
    }
}
