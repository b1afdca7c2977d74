//! `okaeri chore`: runs a background task.

use anyhow::Result;

use super::exit_code::ExitCode;
use super::{restore, results};
use crate::background_task::{BackgroundTask, IdleAction};
use crate::context::Context;
use crate::ops::restore::Selection;
use crate::{notify, ops, watcher};

pub fn run(task: BackgroundTask, context: &Context) -> Result<ExitCode> {
    let restore = |ids: &[_]| {
        restore::restore(&Selection { by_watcher: true, ..Selection::only(ids) }, false, context)
    };
    let act = |action, id| watcher::act_if_still_due(context, action, &id);
    let mut launched = Vec::new();
    match task {
        BackgroundTask::Boot => launched = restore(&[])?,
        BackgroundTask::Revive { ids } => launched = restore(&ids)?,
        BackgroundTask::Relink { id } => {
            launched.push(ops::restart::relink(context, &id).inspect(results::print)?)
        }
        BackgroundTask::Park { id } => launched.extend(act(IdleAction::Park, id)?),
        BackgroundTask::Continue { id } => launched.extend(act(IdleAction::Continue, id)?),
        BackgroundTask::RelinkUsed { id } => {
            launched.extend(act(IdleAction::RelinkUsed, id)?.inspect(results::print))
        }
        BackgroundTask::FreeMemory { id } => {
            launched.extend(act(IdleAction::FreeMemory, id)?.inspect(results::print))
        }
        BackgroundTask::Later { action, id } => ops::after_turn::run(context, action, &id)?,
        BackgroundTask::Deliver => notify::deliver(context)?,
        BackgroundTask::Examine => notify::examine_new_sessions(context)?,
    }
    Ok(restore::exit_for(&launched))
}
