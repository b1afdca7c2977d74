//! Works beside tmux-resurrect and tmux-continuum, which bring back sessions but no conversations.

use std::time::Duration;

use super::foreground;
use crate::host::{Process, Processes, wait};
use crate::model::{ProcessId, Session};
use crate::tmux::{self, Pane};

const DEADLINE: Duration = Duration::from_secs(60);
/// The plugin types commands into shells that are still starting, and does not wait for them.
const QUIET: Duration = Duration::from_millis(1500);
const QUIET_DEADLINE: Duration = Duration::from_secs(8);

fn is_restoring(process: &Process, server: &ProcessId) -> bool {
    let is_script = |word: &crate::model::OsText| {
        word.file_name() == "continuum_restore.sh" || word.path().ends_with("scripts/restore.sh")
    };
    let told = || tmux::parse_variable(process.env().get("TMUX")?);
    process.is_shell()
        && process.argv().iter().any(is_script)
        && told().is_some_and(|(_, pid)| pid == server.pid)
}

/// Waits until the plugins have done what they are doing on that server.
pub fn wait_until_done(server: &ProcessId) {
    let wait = |limit, is_over: &dyn Fn(&Processes) -> bool| {
        wait::until(limit, || Processes::all().is_ok_and(|all| is_over(&all)))
    };
    if !wait(DEADLINE, &|all| !all.iter().any(|process| is_restoring(process, server))) {
        log::warn!("tmux-resurrect is still restoring after 60 s; going on beside it");
    }
    wait(QUIET_DEADLINE, &|all| {
        let below = all.identified(server).map(|server| all.descendants(server));
        below.into_iter().flatten().all(|process| process.age() >= QUIET)
    });
}

/// The pane that the plugin has made in the place of a record's, if nobody can have used it.
pub fn old_pane<'a>(session: &Session, panes: &'a [Pane]) -> Option<&'a Pane> {
    let place = (&session.name, session.place.window, session.place.pane);
    let pane =
        panes.iter().find(|pane| (&pane.session_name, pane.window_index, pane.index) == place)?;
    let processes = Processes::below(pane.pid).ok()?;
    foreground::idle_shell(&processes, pane.pid)?;
    (!pane.session_ever_attached).then_some(pane)
}
