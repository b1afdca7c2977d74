//! How many agents start at once.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use super::tally::{SAVE_INTERVAL, Tally};
use super::{Desks, Manner};
use crate::host;
use crate::keeper::Keeper;
use crate::keeper::launch::job::Job;
use crate::keeper::launch::recipe::Recipe;
use crate::model::{Cause, LaunchResult, Record, State, plan};

/// A start that has taken this long no longer holds the others up.
const PATIENCE: Duration = Duration::from_secs(20);

/// The jobs that are under way, by record id.
struct Field {
    /// Each gets its pane ready, and starts its agent once its sender is dropped.
    held: VecDeque<(String, Sender<()>)>,
    starting: HashMap<String, Instant>,
    /// A login refreshes a token that works once, so one agent gets to do that before the rest.
    tries_alone: i32,
}

impl Field {
    fn busy(&self) -> usize {
        self.starting.values().filter(|since| since.elapsed() < PATIENCE).count()
    }

    fn let_start(&mut self) {
        while (self.tries_alone <= 0 || self.busy() == 0)
            && let Some((id, _hold)) = self.held.pop_front()
        {
            self.tries_alone -= i32::from(self.busy() < self.starting.len());
            self.starting.insert(id, Instant::now());
        }
    }

    fn finish(&mut self, verdict: &LaunchResult) {
        self.held.retain(|(id, _)| *id != verdict.record.id);
        if self.starting.remove(&verdict.record.id).is_some() {
            let came_up = verdict.record.state == State::Running;
            self.tries_alone = if came_up { 0 } else { self.tries_alone - 1 };
        }
    }
}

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
        let mut field = Field { held: VecDeque::new(), starting: HashMap::new(), tries_alone: 3 };
        std::thread::scope(|scope| {
            while !(queue.is_empty() && field.held.is_empty() && field.starting.is_empty()) {
                field.let_start();
                let memory = host::available_memory();
                while let Some((record, recipe)) = queue.pop_front_if(|(_, recipe)| {
                    let pace = plan::pace(cores, memory, recipe.agent.profile().memory_mb);
                    field.held.len() + field.busy() < pace
                }) {
                    let (hold, turn) = mpsc::channel();
                    field.held.push_back((record.id.clone(), hold));
                    field.let_start();
                    let sender = sender.clone();
                    scope.spawn(move || {
                        _ = sender.send(match &desks[&record.place.socket] {
                            Ok(desk) => Job::new(self, desk, manner, recipe, record, turn).run(),
                            Err(trouble) => self.refused(record, Cause::NoTmux, trouble.clone()),
                        });
                    });
                }
                tally.save_if_due(desks);
                if let Ok(verdict) = verdicts.recv_timeout(SAVE_INTERVAL) {
                    field.finish(&verdict);
                    tally.add(verdict);
                }
            }
        });
    }
}
