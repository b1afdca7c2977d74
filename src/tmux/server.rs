//! Starts a server.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;

use super::client::{Call, Error, Tmux};
use super::listing;
use super::pane::Pane;
use super::panes::{OPENING_DEADLINE, PaneCommand, printed_pane, survive_unattached};
use crate::model::OsText;

const PLACEHOLDER_PREFIX: &str = "okaeri-starting-";
const RESURRECT: &str = "#{?@resurrect-restore-script-path,resurrect,}";

impl Pane {
    /// Whether it only keeps a new server up.
    pub fn is_placeholder(&self) -> bool {
        self.session_name.starts_with(PLACEHOLDER_PREFIX)
    }
}

impl Tmux {
    /// Starts the server, and returns the pane that keeps it up.
    /// `prefix` is a program that runs tmux. `how.env` becomes the server's global environment.
    /// It reads the config `files`, or the usual ones if there are none.
    pub fn start(
        &self,
        prefix: &[OsText],
        how: &PaneCommand,
        files: &[OsText],
    ) -> Result<Pane, Error> {
        // /tmp is empty after a boot, and tmux makes only its own default directory.
        if let Some(directory) = self.socket().parent() {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(directory);
            made.map_err(|error| {
                Error::Failed(format!("cannot create {}: {error}", directory.display()))
            })?;
        }
        let name = format!("{PLACEHOLDER_PREFIX}{:06x}", fastrand::u32(..1 << 24));
        let config = files.iter().flat_map(|file| ["-f".into(), file.clone()]);
        let call = Call::new(config)
            .and(["new-session", "-d", "-P", "-F", &listing::format(), "-s", &name, "--"])
            .and(how.words);
        let call = survive_unattached(call, &name);
        let call = call.then(["display-message", "-p", "exit-unattached=#{exit-unattached}"]);
        let start = || {
            let mut command = self.command(prefix, Some(how.env), &call);
            self.finish(command.current_dir(how.cwd), OPENING_DEADLINE)
        };
        let output = match start() {
            Err(Error::Exiting) => start()?,
            started => started?,
        };
        let is_on = |line: &[u8]| line == b"exit-unattached=1" || line == b"exit-unattached=on";
        if output.split(|&byte| byte == b'\n').any(is_on) {
            let problem =
                "tmux ends when nobody is attached; remove `exit-unattached on` from tmux.conf";
            return Err(Error::Failed(problem.into()));
        }
        printed_pane(&output)
    }

    /// Whether the tmux-resurrect plugin is loaded.
    pub fn has_resurrect(&self) -> bool {
        self.run(Call::new(["display-message", "-p", RESURRECT]))
            .is_ok_and(|output| output.starts_with(b"resurrect"))
    }
}
