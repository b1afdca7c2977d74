use anyhow::Result;

use super::{Exit, Names};
use crate::keeper::{Halt, Keeper};
use crate::model::State;
use crate::report::printable;

pub fn run(names: Names, keeper: &Keeper) -> Result<Exit> {
    names.for_each(keeper, |record, look| {
        let name = printable(&record.name);
        if record.state == State::Closed {
            say!("{name} is closed already");
        } else if look.is_caller(record) {
            keeper.defer(Halt::Stop, &record.id)?;
            say!("{name} will be stopped when this turn is over");
        } else {
            keeper.stop(&record.id)?;
            say!("stopped {name}");
        }
        Ok(())
    })
}
