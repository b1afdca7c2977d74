use std::env;

use anyhow::{Result, ensure};

use super::attach;
use super::exit_code::ExitCode;
use super::names::Scope;
use crate::context::Context;
use crate::ui::tui::event_loop::{self, OnChoice};

pub fn run(scope: Scope, context: &Context) -> Result<ExitCode> {
    ensure!(
        event_loop::has_terminal(),
        "`okaeri top` needs a terminal; `okaeri status` prints the list"
    );
    // A popup would stay open in front of the session. Its program has no pane of its own.
    let is_popup = env::var_os("TMUX").is_some() && env::var_os("TMUX_PANE").is_none();
    if is_popup {
        return attach::choose_and_enter(context, scope.local);
    }
    event_loop::run(OnChoice::Attach(&|id| attach::command_for(id, context)), scope.local)?;
    Ok(ExitCode::Success)
}
