//! The actions that are under way or lately finished. They go on if the phone loses its connection.

use jiff::Timestamp;
use serde::Serialize;

use super::refusal::Refusal;
use crate::ui::dashboard::action::{Request, Verdict};
use crate::ui::dashboard::entry::Tone;

/// How many finished tasks are remembered. Successes are forgotten first.
const KEPT: usize = 50;

#[derive(Clone, Serialize)]
pub struct Task {
    pub id: String,
    /// The id of its session or repository.
    target: String,
    doing: &'static str,
    name: String,
    verdict: Option<Verdict>,
    finished: Option<Timestamp>,
}

#[derive(Default, Serialize)]
pub struct Tasks(Vec<Task>);

impl Tasks {
    pub fn begin(&mut self, target: &str, request: &Request) -> Result<Task, Refusal> {
        if self.running().any(|task| task.target == target) {
            return Err(Refusal::Busy("it is busy with the last request; wait for its verdict"));
        }
        // This task's verdict takes the place of an earlier failure with the same session.
        self.0.retain(|task| {
            let failure = task.verdict.as_ref().filter(|verdict| verdict.tone == Tone::Bad);
            failure.is_none_or(|failure| {
                task.target != target && failure.live_session.as_deref() != Some(target)
            })
        });
        let task = Task {
            id: uuid::Uuid::new_v4().to_string(),
            target: target.into(),
            doing: request.doing(),
            name: request.name().into(),
            verdict: None,
            finished: None,
        };
        self.0.push(task.clone());
        Ok(task)
    }

    pub fn finish(&mut self, id: &str, verdict: Verdict) {
        let finished = self.0.iter().filter_map(|task| {
            Some((task.verdict.as_ref()?.tone != Tone::Good, task.finished, &task.id))
        });
        if let Some((.., oldest)) = finished.clone().min().filter(|_| finished.count() >= KEPT) {
            self.dismiss(&oldest.clone());
        }
        if let Some(task) = self.0.iter_mut().find(|task| task.id == id) {
            (task.verdict, task.finished) = (Some(verdict), Some(Timestamp::now()));
        }
    }

    /// Forgets a task that has finished.
    pub fn dismiss(&mut self, id: &str) {
        self.0.retain(|task| task.id != id || task.verdict.is_none());
    }

    pub fn running(&self) -> impl Iterator<Item = &Task> {
        self.0.iter().filter(|task| task.verdict.is_none())
    }
}
