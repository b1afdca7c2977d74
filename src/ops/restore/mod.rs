//! Brings back the sessions that are waiting, or those that are named.

mod dry_run;
pub mod leftovers;
mod other_sessions;
mod selection;

use anyhow::Result;
pub use dry_run::{Action, dry_run};
pub use selection::Selection;

use crate::context::{Context, tmux_program};
use crate::copies;
use crate::environment::Shells;
use crate::launch::{self, LaunchOptions, Progress};
use crate::model::LaunchResult;
use crate::sync::claims::{self, IfUnsaved};

pub fn restore(
    context: &Context,
    selection: &Selection,
    progress: Progress,
) -> Result<Vec<LaunchResult>> {
    let selection = &selection.with_whole_conversation_id(context)?;
    if let Some(result) = selection::switch_conversation(context, selection)? {
        progress(None, 1);
        progress(Some(&result), 1);
        return Ok(vec![result]);
    }
    // Sessions matter more than their records, which a later snapshot can still bring up to date.
    let claimed = claims::claim(context, IfUnsaved::Warn, |records, scan, events| {
        tmux_program(records)?;
        selection::select(context, selection, records, scan, events)
    })?;
    copies::back_up_all(context, &claimed.snapshot.records);
    for problem in &claimed.snapshot.scan.problems {
        log::warn!("{problem}");
    }

    let options = LaunchOptions { shells: Shells::new(context), first_arguments: None };
    let mut results = launch::launch_all(context, claimed, &options, progress);
    if !selection.is_for_prompt {
        super::carry_on::unasked(context, &mut results);
    }
    if selection.names.is_empty()
        && let Err(error) = other_sessions::restore(context, &options.shells, selection.by_watcher)
    {
        log::warn!("cannot restore the tmux sessions without agents: {error:#}");
    }
    Ok(results)
}
