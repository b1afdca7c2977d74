//! `okaeri chore`: carries out one of the watcher's tasks.

use anyhow::{Context as _, Result};

use super::exit_code::ExitCode;
use super::{backup, restore, results, web};
use crate::context::Context;
use crate::model::SessionId;
use crate::model::lifecycle::Task;
use crate::notify::heartbeat;
use crate::ops::requests::{self, Done};
use crate::ops::restore::Selection;
use crate::sync::expiry;
use crate::{notify, watcher};

#[derive(clap::Args)]
pub struct Args {
    task: Task,
    ids: Vec<SessionId>,
}

pub fn run(Args { task, ids }: Args, context: &Context) -> Result<ExitCode> {
    let id = || ids.first().context("this task needs the id of a session");
    let done = match task {
        Task::Boot | Task::Revive | Task::Serve => {
            let selection = Selection { by_watcher: true, ..Selection::only(&ids) };
            return Ok(restore::exit_for(&restore::restore(&selection, false, context)?));
        }
        Task::Web => return web::run(web::Args::default(), context),
        Task::Backup => {
            _ = rustix::process::setpriority_process(None, 19);
            return backup::run(backup::Args::default(), context);
        }
        Task::Heartbeat => heartbeat::send(context, heartbeat::Occasion::Timer).map(|()| None),
        Task::Deliver => notify::deliver(context).map(|()| None),
        Task::Examine => watcher::examine(context).map(|()| None),
        Task::Expire => {
            // Any write moves the older closed sessions out of the records.
            context.store.edit()?.commit(&[])?;
            expiry::erase_expired(context, &mut Default::default()).map(|()| None)
        }
        Task::Finish => requests::carry_out(context, id()?).map(Some),
        Task::Relink
        | Task::RelinkUsed
        | Task::Park
        | Task::Continue
        | Task::Retry
        | Task::FreeMemory => watcher::act_if_still_due(context, task, id()?),
    };
    let Some(Done::Restarted(result)) = done? else { return Ok(ExitCode::Success) };
    results::print(&result);
    Ok(ExitCode::attention_if(result.outcome.is_failure()))
}
