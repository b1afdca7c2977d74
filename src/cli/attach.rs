use std::io::{IsTerminal, stdin};
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};

use super::exit_code::ExitCode;
use super::forward::CommandLine;
use super::output::FAINT;
use super::table::{self, Cell};
use super::{completions, restore, session_list};
use crate::context::{Context, tmux_program};
use crate::model::{Session, SessionId, State, names, shell};
use crate::ops::restore::Selection;
use crate::sync::snapshot;
use crate::tmux::Tmux;
use crate::ui::tui::event_loop::{self, OnChoice};
use crate::ui::{hosts, view};

#[derive(clap::Args)]
pub struct Args {
    /// Without a name, a list is offered
    #[arg(add = completions::sessions())]
    pub name: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let name = match args.name {
        Some(name) => name,
        None if event_loop::has_terminal() => return choose_and_enter(context, false),
        None => return ask_for_name(context),
    };
    let snapshot = snapshot::preview(context)?;
    let named = names::find(&snapshot.records, &name)?;
    // Agents that share a tmux session are all reached by it.
    let are_together =
        named.iter().all(|session| session.place.workspace == named[0].place.workspace);
    let session = match named.iter().max_by_key(|session| (session.is_live(), session.last_used)) {
        Some(latest) if are_together => *latest,
        _ => names::find_one(&snapshot.records, &name)?,
    };
    match session.state() {
        State::Running | State::Blocked if session.machine == context.machine => {
            enter(session, context)
        }
        State::Parked => {
            let woken = restore::restore(&Selection::only([&session.id]), false, context)?.pop();
            let woken = woken.filter(|result| result.session.is_live());
            woken.map_or(Ok(ExitCode::Attention), |result| enter(&result.session, context))
        }
        state => {
            let restore = shell::okaeri("restore", &name, &[]);
            bail!("{name} is {}, not running here; `{restore}` brings it back", state.word())
        }
    }
}

/// Becomes the tmux client.
pub fn enter(session: &Session, context: &Context) -> Result<ExitCode> {
    Err(tmux_command(session, context)?.exec()).context("cannot run tmux")
}

/// Shows the dashboard's list, and goes to the session that is chosen in it.
pub fn choose_and_enter(context: &Context, is_local: bool) -> Result<ExitCode> {
    match event_loop::run(OnChoice::Leave, is_local)? {
        Some(id) => Err(command_for(&id, context)?.exec()).context("cannot run tmux"),
        None => Ok(ExitCode::Success),
    }
}

/// The command that goes to the session with this id.
pub fn command_for(id: &SessionId, context: &Context) -> Result<Command> {
    if let Some((host, id)) = hosts::split(&context.config, id) {
        let args = ["okaeri", "attach", "NAME"].map(Into::into).into();
        return CommandLine { args, names: vec![id.into()] }.on_terminal(host);
    }
    let snapshot = snapshot::preview(context)?;
    tmux_command(snapshot.records.require(id)?, context)
}

fn tmux_command(session: &Session, context: &Context) -> Result<Command> {
    let label = session.label();
    let run = session.live_run().filter(|_| session.machine == context.machine);
    let run = run.with_context(|| format!("{label} is not running here"))?;
    session.ensure_in_tmux().map_err(|why| anyhow::anyhow!("{label}: {why}"))?;
    let tmux = Tmux::new(&tmux_program(&context.store.read()?)?, session.place.socket.path());
    let has_terminal = stdin().is_terminal() || tmux.is_callers();
    ensure!(has_terminal, "{label} is running, but attaching needs a terminal");
    Ok(tmux.attach_command(&run.session, &run.pane))
}

/// Prints the sessions that could have been named, and fails.
fn ask_for_name(context: &Context) -> Result<ExitCode> {
    let mut rows = Vec::new();
    for view in view::list(context, &snapshot::preview(context)?, false) {
        if view.on_this_machine && !matches!(view.state, State::Waiting | State::Failed) {
            let state = Cell::new(view.state.word(), session_list::style_of(view.state));
            let title = Cell::new(view.title.unwrap_or_default(), FAINT);
            rows.push(vec![Cell::plain(view.label), state, title]);
        }
    }
    ensure!(!rows.is_empty(), "no session is running or parked; `okaeri start` starts one");
    table::print(&rows);
    bail!("say which session: okaeri attach NAME")
}
