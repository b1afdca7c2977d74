use anyhow::Result;

use super::{Exit, Names};
use crate::keeper::Keeper;
use crate::report::printable;

pub fn run(names: Names, keeper: &Keeper) -> Result<Exit> {
    names.for_each(keeper, |record, _| {
        keeper.forget(&record.id)?;
        let still = if record.state.is_live() { "; it runs on, and will not be kept" } else { "" };
        say!("forgot {}{still}", printable(&record.name));
        Ok(())
    })
}
