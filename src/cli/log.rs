use anyhow::Result;

use super::completions;
use super::exit_code::ExitCode;
use super::output::FAINT;
use super::table::{self, Cell};
use crate::context::Context;
use crate::format::local_time;
use crate::model::{Event, names};

#[derive(clap::Args)]
pub struct Args {
    /// Only this session, under any name it has had
    #[arg(add = completions::sessions())]
    pub name: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let mut events = context.store.events();
    if let Some(name) = &args.name {
        let named = events.iter().filter(|event| event.name == *name);
        let mut ids: Vec<_> = named.map(|event| event.id.clone()).collect();
        match names::find(&context.store.read()?, name) {
            Ok(records) => ids.extend(records.iter().map(|session| session.id.clone())),
            Err(unknown) if ids.is_empty() => return Err(unknown),
            Err(_) => {}
        }
        events.retain(|event| ids.contains(&event.id));
    }
    let cells = |event: &Event| {
        vec![
            Cell::new(local_time(event.at), FAINT),
            Cell::plain(&event.name),
            Cell::plain(event.what.to_string()),
            Cell::plain(&event.why),
        ]
    };
    table::print(&events.iter().map(cells).collect::<Vec<_>>());
    if events.is_empty() {
        say!("nothing has happened yet");
    }
    Ok(ExitCode::Success)
}
