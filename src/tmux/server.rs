//! Starting and ending a server.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;

use super::panes::{OPENING_DEADLINE, printed_pane, survive_unattached};
use super::{Call, Error, Opened, Pane, Tmux, listing};
use crate::model::OsText;

/// A server that has just been started.
pub struct Started {
    /// In a session of its own, which keeps the server up.
    pub holder: Pane,
    /// What tmux.conf has opened, if the listing was plain enough to read.
    pub panes: Option<Vec<Pane>>,
    pub has_resurrect: bool,
}

const HOLDER_PREFIX: &str = "okaeri-starting-";
const RESURRECT: &str = "#{?@resurrect-restore-script-path,resurrect,}";

impl Pane {
    /// Whether it only keeps a new server up.
    pub fn is_holder(&self) -> bool {
        self.session_name.starts_with(HOLDER_PREFIX)
    }
}

impl Tmux {
    /// `prefix` is a program that runs tmux. `how.env` becomes the server's global environment.
    pub fn start(
        &self,
        prefix: &[OsText],
        how: &Opened,
        read_config: bool,
    ) -> Result<Started, Error> {
        // /tmp is empty after a boot, and tmux makes only its own default directory.
        if let Some(directory) = self.socket.parent() {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(directory);
            made.map_err(|error| {
                Error::Failed(format!("cannot create {}: {error}", directory.display()))
            })?;
        }
        let name = format!("{HOLDER_PREFIX}{:06x}", fastrand::u32(..1 << 24));
        let config: &[&str] = if read_config { &[] } else { &["-f", "/dev/null"] };
        let call = Call::new(config)
            .and(["new-session", "-d", "-P", "-F", &listing::format(true), "-s", &name, "--"])
            .and(how.command);
        let call = survive_unattached(call, &format!("={name}:"))
            .then(["display-message", "-p", &format!("#{{exit-unattached}} {RESURRECT}")])
            .then(["list-panes", "-a", "-F", &listing::format(false)]);
        let start = || {
            self.finish(
                self.command(prefix, Some(how.env), &call).current_dir(how.cwd),
                OPENING_DEADLINE,
            )
        };
        let output = match start() {
            // The socket of a server that is just going down.
            Err(Error::Failed(why)) if why.ends_with("server exited unexpectedly") => start()?,
            started => started?,
        };
        let mut parts = output.splitn(3, |&byte| byte == b'\n');
        let (_, options, listed) = (parts.next(), parts.next().unwrap_or_default(), parts.next());
        if options.starts_with(b"1 ") || options.starts_with(b"on ") {
            return Err(Error::Failed(
                "tmux ends when nobody is attached; remove `exit-unattached on` from tmux.conf"
                    .into(),
            ));
        }
        Ok(Started {
            holder: printed_pane(&output)?,
            panes: listed.and_then(|listed| listing::parse(listed, false)),
            has_resurrect: options.ends_with(b"resurrect"),
        })
    }

    /// Whether the tmux-resurrect plugin is loaded.
    pub fn has_resurrect(&self) -> bool {
        self.run(Call::new(["display-message", "-p", RESURRECT]))
            .is_ok_and(|output| output.starts_with(b"resurrect"))
    }
}
