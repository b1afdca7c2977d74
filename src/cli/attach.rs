use std::io::{IsTerminal, Write, stdin};
use std::os::unix::process::CommandExt;

use anyhow::{Context as _, Result, bail};

use super::exit_code::ExitCode;
use super::output::FAINT;
use super::table::{self, Cell};
use super::{completions, restore, session_list};
use crate::context::Context;
use crate::context::tmux_program;
use crate::model::{Session, State, names, shell};
use crate::ops::restore::Selection;
use crate::snapshot::{self, Snapshot};
use crate::tmux::Tmux;
use crate::view::{self, SessionView};

#[derive(clap::Args)]
pub struct Args {
    /// Without a name, a list is offered
    #[arg(add = completions::sessions())]
    name: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let snapshot = snapshot::preview(context)?;
    let name = args.name.map_or_else(|| choose(&snapshot, context), Ok)?;
    let named = names::find(&snapshot.records, &name)?;
    // Agents that share a tmux session are all reached by it.
    let session =
        match named.iter().all(|session| session.place.workspace == named[0].place.workspace) {
            true => named
                .iter()
                .copied()
                .max_by_key(|session| (session.is_live(), session.last_used))
                .unwrap_or(named[0]),
            false => names::find_one(&snapshot.records, &name)?,
        };
    match session.state() {
        State::Running | State::Blocked if session.machine == context.machine => {
            enter(session, context)
        }
        State::Parked => {
            let selection = Selection::only(std::slice::from_ref(&session.id));
            let woken = restore::restore(&selection, false, context)?
                .pop()
                .filter(|result| result.session.is_live());
            woken.map_or(Ok(ExitCode::Attention), |result| enter(&result.session, context))
        }
        state => bail!(
            "{name} is {}, not running here; `{}` brings it back",
            state.word(),
            shell::okaeri("restore", &name, &[])
        ),
    }
}

/// Becomes the tmux client.
pub fn enter(session: &Session, context: &Context) -> Result<ExitCode> {
    let run = session.run().context("it is not running")?;
    let tmux = Tmux::new(&tmux_program(&context.store.read()?)?, session.place.socket.path());
    if !stdin().is_terminal() && !tmux.is_callers() {
        bail!("{} is running, but attaching needs a terminal", session.name);
    }
    Err(tmux.attach_command(&run.session, &run.pane).exec()).context("cannot run tmux")
}

fn choose(snapshot: &Snapshot, context: &Context) -> Result<String> {
    let mut rows = view::list(context, snapshot, false);
    rows.retain(|row| row.on_this_machine && !matches!(row.state, State::Waiting | State::Failed));
    if rows.is_empty() {
        bail!("no session is running or parked; `okaeri start` starts one");
    }
    let room = table::terminal_width().unwrap_or(usize::MAX);
    let cells = |(index, row): (usize, &SessionView)| {
        let state = Cell::new(row.state.word(), session_list::style_of(row.state));
        let title = Cell::new(row.title.as_deref().unwrap_or_default(), FAINT);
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
        (Some(row), _) => Ok(row.id.to_string()),
        (None, "") => bail!("nothing was chosen"),
        (None, name) => Ok(name.into()),
    }
}
