use std::io::{IsTerminal, Write, stdin};
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result, bail};

use super::{Exit, completions, restore, status};
use crate::keeper::{Keeper, Selection, Survey, paste};
use crate::model::{Record, State};
use crate::report::table::{self, Cell};
use crate::report::{FAINT, sessions};
use crate::tmux::Tmux;

#[derive(clap::Args)]
pub struct Args {
    /// Without a name, a list is offered
    #[arg(add = completions::sessions())]
    name: Option<String>,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let survey = keeper.preview(keeper.store.read()?)?;
    let name = args.name.map_or_else(|| choose(&survey, keeper), Ok)?;
    let named = survey.ledger.named(&name)?;
    // Agents that share a tmux session are all reached by it.
    let record = match named.iter().all(|record| record.place.workspace == named[0].place.workspace)
    {
        true => named
            .iter()
            .copied()
            .max_by_key(|record| (record.state.is_live(), record.last_used))
            .unwrap_or(named[0]),
        false => survey.ledger.one_named(&name)?,
    };
    match record.state {
        State::Running | State::Blocked if record.machine == keeper.machine => {
            enter(record, keeper)
        }
        State::Parked => {
            let selection = Selection { names: vec![record.id.clone()], ..Selection::default() };
            let woken = restore::restore(&selection, false, keeper)?
                .pop()
                .filter(|verdict| verdict.record.state.is_live());
            woken.map_or(Ok(Exit::Attention), |verdict| enter(&verdict.record, keeper))
        }
        state => bail!(
            "{name} is {}, not running here; `{}` brings it back",
            state.word(),
            paste::okaeri("restore", &name, &[])
        ),
    }
}

/// Becomes the tmux client.
pub fn enter(record: &Record, keeper: &Keeper) -> Result<Exit> {
    let run = record.run.as_ref().context("it is not running")?;
    let tmux = Tmux::new(&keeper.tmux_program(&keeper.store.read()?)?, record.place.socket.path());
    if !stdin().is_terminal() && !tmux.is_callers() {
        bail!("{} is running, but attaching needs a terminal", record.name);
    }
    Err(tmux.attach_command(&run.session, &run.pane).exec()).context("cannot run tmux")
}

fn choose(survey: &Survey, keeper: &Keeper) -> Result<String> {
    let mut rows = status::rows(survey, keeper, false);
    rows.retain(|row| row.record.machine == keeper.machine && !row.record.state.is_lost());
    if rows.is_empty() {
        bail!("no session is running or parked; `okaeri start` starts one");
    }
    let room = table::terminal_width().unwrap_or(usize::MAX);
    let cells = |(index, row): (usize, &sessions::Row)| {
        let state = Cell::new(row.record.state.word(), sessions::style_of(row.record.state));
        let title = Cell::new(row.record.title.as_deref().unwrap_or_default(), FAINT);
        vec![Cell::plain((index + 1).to_string()), Cell::plain(&row.label), state, title]
    };
    let list: Vec<_> = rows.iter().enumerate().map(cells).collect();
    let mut widths = table::widths(&list);
    widths[3] = widths[3].saturating_sub(table::total(&widths).saturating_sub(room)).max(1);
    list.iter().for_each(|row| say!("{}", table::line(row, &widths)));
    if !stdin().is_terminal() {
        bail!("say which session: okaeri attach NAME");
    }
    _ = write!(std::io::stderr(), "attach to (number or name): ");
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    let numbered =
        answer.trim().parse::<usize>().ok().and_then(|number| rows.get(number.checked_sub(1)?));
    match (numbered, answer.trim()) {
        (Some(row), _) => Ok(row.record.id.clone()),
        (None, "") => bail!("nothing was chosen"),
        (None, name) => Ok(name.into()),
    }
}
