use anyhow::Result;

use super::exit_code::ExitCode;
use super::output::FAINT;
use super::table::{self, Cell};
use crate::context::Context;
use crate::format::local_time;

pub fn run(context: &Context) -> Result<ExitCode> {
    let header = ["GENERATION", "SAVED", "BOOT", "SESSIONS"];
    let mut rows = vec![header.map(|name| Cell::new(name, FAINT)).to_vec()];
    for generation in context.store.generations().iter().rev() {
        let mut row = vec![Cell::plain(generation.number.to_string())];
        match generation.read() {
            Ok(Some(records)) => {
                let names: Vec<_> = records
                    .on(&context.machine)
                    .filter(|session| session.is_live() || session.is_down())
                    .map(|session| session.name.as_str())
                    .collect();
                let is_this_boot = records.boot == crate::host::boot_id();
                let boot = format!("{:.8}", if is_this_boot { "this" } else { &records.boot });
                let sessions =
                    Cell::plain(format!("{}: {}", names.len(), names.join(" "))).within(100);
                row.extend([Cell::plain(local_time(records.saved)), Cell::plain(boot), sessions]);
            }
            _ => row.push(Cell::plain("unreadable")),
        }
        rows.push(row);
    }
    match rows.len() {
        1 => say!("nothing has been recorded yet"),
        _ => table::print(&rows),
    }
    Ok(ExitCode::Success)
}
