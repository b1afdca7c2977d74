//! The actions that are under way or lately finished. They go on if the phone loses its connection.

use serde::Serialize;

use super::limits::MAX_RUNNING_TASKS;
use super::refusal::Refusal;
use crate::ui::dashboard::action::{Request, Verdict};

/// How many finished tasks are remembered.
const KEPT: usize = 20;

#[derive(Clone, Serialize)]
pub struct Task {
    pub id: String,
    /// The id of its session or repository.
    target: String,
    doing: &'static str,
    name: String,
    verdict: Option<Verdict>,
}

#[derive(Default, Serialize)]
pub struct Tasks(Vec<Task>);

impl Tasks {
    pub fn begin(&mut self, target: &str, request: &Request) -> Result<Task, Refusal> {
        if self.running().any(|task| task.target == target) {
            return Err(Refusal::Busy("it is busy with the last request; wait for its verdict"));
        }
        if self.running().count() >= MAX_RUNNING_TASKS {
            return Err(Refusal::Busy("too many actions are under way; wait for one to finish"));
        }
        let task = Task {
            id: uuid::Uuid::new_v4().to_string(),
            target: target.into(),
            doing: request.doing(),
            name: request.name().into(),
            verdict: None,
        };
        self.0.push(task.clone());
        Ok(task)
    }

    pub fn finish(&mut self, id: &str, verdict: Verdict) {
        if self.0.len() - self.running().count() >= KEPT
            && let Some(oldest) = self.0.iter().position(|task| task.verdict.is_some())
        {
            self.0.remove(oldest);
        }
        if let Some(task) = self.0.iter_mut().find(|task| task.id == id) {
            task.verdict = Some(verdict);
        }
    }

    pub fn running(&self) -> impl Iterator<Item = &Task> {
        self.0.iter().filter(|task| task.verdict.is_none())
    }
}
