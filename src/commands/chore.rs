//! What the watcher, or a command run from inside a session, leaves to a process of its own.

use anyhow::Result;

use super::{Exit, restore};
use crate::keeper::chores::Chore;
use crate::keeper::{Keeper, Selection};
use crate::report::{notify, verdicts};

pub fn run(chore: Chore, keeper: &Keeper) -> Result<Exit> {
    let unasked = |names| {
        restore::restore(&Selection { names, unasked: true, ..Selection::default() }, false, keeper)
    };
    let all = match chore {
        Chore::Boot => unasked(Vec::new())?,
        Chore::Revive { ids } => unasked(ids)?,
        Chore::Relink { id } => vec![keeper.relink(&id).inspect(verdicts::print)?],
        Chore::Park { id } => keeper.park_if_still_idle(&id).map(|()| Vec::new())?,
        Chore::Later { halt, id } => keeper.halt_after_turn(halt, &id).map(|()| Vec::new())?,
        Chore::Deliver => notify::deliver(keeper).map(|()| Vec::new())?,
    };
    Ok(restore::exit_for(&all))
}
