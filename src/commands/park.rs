use anyhow::{Result, bail};

use super::{Exit, Names, restore};
use crate::keeper::{Halt, Keeper, Selection};
use crate::model::State;
use crate::report::printable;

pub fn run(names: Names, keeper: &Keeper) -> Result<Exit> {
    names.for_each(keeper, |record, look| {
        let name = printable(&record.name);
        if record.state == State::Parked {
            say!("{name} is parked already");
        } else if look.is_caller(record) {
            keeper.defer(Halt::Park, &record.id)?;
            say!("{name} will be parked when this turn is over");
        } else {
            keeper.park(&record.id, "it was parked")?;
            say!("parked {name}");
        }
        Ok(())
    })
}

pub fn wake(names: Names, keeper: &Keeper) -> Result<Exit> {
    let mut selection = Selection::default();
    let named = names.for_each(keeper, |record, _| {
        if record.state == State::Closed {
            bail!("it is closed, not parked; `okaeri restore` with its name reopens it");
        }
        selection.names.push(record.id.clone());
        Ok(())
    })?;
    let failed = !selection.names.is_empty()
        && restore::exit_for(&restore::restore(&selection, false, keeper)?) != Exit::Well;
    Ok(if failed { Exit::Attention } else { named })
}
