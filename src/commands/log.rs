use anyhow::Result;

use super::{Exit, completions};
use crate::keeper::Keeper;
use crate::model::Event;
use crate::report::table::{self, Cell};
use crate::report::{FAINT, local_time};

#[derive(clap::Args)]
pub struct Args {
    /// Only this session, under any name it has had
    #[arg(add = completions::sessions())]
    name: Option<String>,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let mut events = keeper.store.events();
    if let Some(name) = &args.name {
        let mut ids: Vec<_> = events
            .iter()
            .filter(|event| event.name == *name)
            .map(|event| event.id.clone())
            .collect();
        match keeper.store.read()?.named(name) {
            Ok(records) => ids.extend(records.iter().map(|record| record.id.clone())),
            Err(unknown) if ids.is_empty() => return Err(unknown),
            Err(_) => {}
        }
        events.retain(|event| ids.contains(&event.id));
    }
    let cells = |event: &Event| {
        vec![
            Cell::new(local_time(event.at), FAINT),
            Cell::plain(&event.name),
            Cell::plain(&event.what),
            Cell::plain(&event.why),
        ]
    };
    table::print(&events.iter().map(cells).collect::<Vec<_>>());
    if events.is_empty() {
        say!("nothing has happened yet");
    }
    Ok(Exit::Well)
}
