use anyhow::Result;

use super::Exit;
use crate::keeper::Keeper;
use crate::model::plan;
use crate::report::table::{self, Cell};
use crate::report::{FAINT, local_time};

pub fn run(keeper: &Keeper) -> Result<Exit> {
    let mut rows = vec![
        ["GENERATION", "SAVED", "BOOT", "SESSIONS"].map(|name| Cell::new(name, FAINT)).to_vec(),
    ];
    for generation in keeper.store.generations().iter().rev() {
        let mut row = vec![Cell::plain(generation.number.to_string())];
        match generation.read() {
            Ok(Some(ledger)) => {
                let names: Vec<_> = plan::due(&ledger, &keeper.machine, false)
                    .iter()
                    .map(|record| record.name.as_str())
                    .collect();
                let boot = if ledger.boot == crate::host::boot_id() {
                    "this".into()
                } else {
                    ledger.boot.chars().take(8).collect::<String>()
                };
                let sessions =
                    Cell::plain(format!("{}: {}", names.len(), names.join(" "))).within(100);
                row.extend([Cell::plain(local_time(ledger.saved)), Cell::plain(boot), sessions]);
            }
            _ => row.push(Cell::plain("unreadable")),
        }
        rows.push(row);
    }
    match rows.len() {
        1 => say!("nothing has been recorded yet"),
        _ => table::print(&rows),
    }
    Ok(Exit::Well)
}
