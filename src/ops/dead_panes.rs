//! Runs again the commands of a session's other panes, which a boot has ended.

use anyhow::Result;
use itertools::Itertools;

use crate::context::Context;
use crate::format::key;
use crate::model::{Notice, OsText, PaneId, ProblemKind, Session};
use crate::scan::Scan;
use crate::workspace::{DEAD_COMMAND, command_line};

/// The pane option with the shell that has been given its command again. The option outlives a boot.
const RAN_IN: &str = "@okaeri-ran-in";

pub struct DeadPane {
    id: PaneId,
    shell: OsText,
    command: String,
    /// The command, without what may be a secret.
    pub shown: String,
}

/// The panes beside a session that had a command, and whose shells are idle where that ran and
/// have not been given it again.
pub fn list(session: &Session, scan: &Scan) -> Vec<DeadPane> {
    let Some(run) = session.live_run() else { return Vec::new() };
    let panes = scan.server(&run.server).into_iter().flat_map(|server| server.listed());
    let dead = panes.filter(|pane| pane.session == run.session).filter_map(|pane| {
        let root = scan.processes.get(pane.pid);
        let shell = root.filter(|root| root.is_interactive_shell() && root.reads_its_terminal())?;
        let cwd = shell.cwd()?;
        shell.env().get("PWD").filter(|began| began.path() == cwd)?;
        let command = shell.env().get(DEAD_COMMAND)?.to_string();
        let words: Vec<_> = shlex::split(&command)?.into_iter().map(OsText::new).collect();
        let shell = OsText::new(key(&format!("{:?}", shell.id())));
        let options = scan.tmux(session)?.options(&[&pane.id]).ok()?;
        let has_run = options.values().any(|options| options.get(RAN_IN) == Some(&shell));
        let shown = command_line(&words, &cwd).0;
        (!has_run).then(|| DeadPane { id: pane.id.clone(), shell, shown, command })
    });
    dead.collect()
}

/// Types each command into its shell, and takes the notices about them away.
pub fn run(context: &Context, session: &Session, scan: &Scan, panes: &[DeadPane]) -> Result<()> {
    for (tmux, pane) in scan.tmux(session).into_iter().cartesian_product(panes) {
        tmux.set_options(&pane.id, &[(RAN_IN.into(), pane.shell.clone())].into())?;
        // Ctrl-E and Ctrl-U first, so that nothing that was typed there becomes part of the command.
        tmux.type_keys(&pane.id, "\x05\x15")?;
        tmux.paste(&pane.id, &pane.command)?;
        tmux.type_keys(&pane.id, "\r")?;
    }
    let has_run = |notice: &Notice| {
        notice.kind == ProblemKind::Pane && panes.iter().any(|pane| pane.shown == notice.detail)
    };
    context.store.change_session(&session.id, |stored| stored.notices.retain(|one| !has_run(one)))
}
