//! Opening, reading and closing panes.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;

use super::client::{Call, Error, Tmux};
use super::escape;
use super::layout::Cell;
use super::listing::{self, ScreenTexts, TAG, marker};
use super::pane::Pane;
use crate::host::{child, wait};
use crate::model::{
    DeadPane, Environment, OsText, PaneId, Session, SessionId, TmuxSessionId, WaitStatus,
};

/// Long, since opening a pane waits for tmux.conf and the user's hooks.
pub(super) const OPENING_DEADLINE: Duration = Duration::from_secs(60);

/// Where a command is to run.
pub enum Target<'a> {
    /// In a new session of this name.
    NewSession { name: String },
    /// In a session that is made again, with its width and height. It keeps no panes from hooks.
    OldSession { name: &'a str, size: Option<(u32, u32)> },
    /// In a new window of the session with this id.
    NewWindow(&'a TmuxSessionId),
    /// Next to a pane, in its window.
    Split { pane: &'a PaneId, before: bool },
    /// After a pane, whose window is then tiled: halving again and again soon leaves no room.
    Tiled(&'a PaneId),
    /// Above the window of this pane, which takes tmux 3.7.
    Floating(&'a PaneId, &'a Cell),
    /// In the place of whatever is in this pane.
    Respawn(&'a PaneId),
}

/// One of several sessions that are opened together, each with its record's name and directory.
pub struct NewSession<'a> {
    pub owner: &'a Session,
    pub size: Option<(u32, u32)>,
    pub words: Vec<OsText>,
}

/// How a pane is opened. It needs two words or more, or tmux gives it to a shell.
pub struct PaneCommand<'a> {
    pub words: &'a [OsText],
    pub cwd: &'a Path,
    /// tmux takes PATH and the like from its client.
    pub env: &'a Environment,
}

impl Target<'_> {
    /// The call that opens the pane and prints it, without selecting it. It also keeps the pane for
    /// `owner`, if the pane can be named beforehand.
    fn call(&self, how: &PaneCommand, owner: Option<&SessionId>) -> Call {
        let format = listing::format();
        let opening = |call: Call| call.and(["-d", "-P", "-F", &format, "--"]).and(how.words);
        let in_session = |name: &str, size| {
            let call = survive_unattached(opening(new_session(name, size)), name);
            // One call does it all, unless tmux rewrites the name.
            let Some((session, owner)) = escape::exact_target(name).zip(owner) else { return call };
            let list = ["list-panes", "-s", "-t", &session, "-F", &format];
            keep_for(call, &session, owner).then(list)
        };
        match *self {
            Self::NewSession { ref name } => in_session(name, None),
            Self::OldSession { name, size } => in_session(name, size),
            Self::NewWindow(session) => {
                opening(Call::new(["new-window", "-t", &format!("{session}:")]))
            }
            Self::Split { pane, before } => {
                opening(Call::new(["split-window", "-t", pane]).and(before.then_some("-b")))
            }
            Self::Tiled(pane) => {
                let split = opening(Call::new(["split-window", "-t", pane]));
                split.then(["select-layout", "-t", pane, "tiled"])
            }
            // These count the border, and a layout does not.
            Self::Floating(pane, cell) => opening(
                Call::new(["new-pane", "-t", pane])
                    .and(["-x", &cell.width.saturating_add(2).to_string()])
                    .and(["-y", &cell.height.saturating_add(2).to_string()])
                    .and(["-X", &(cell.x.max(1) - 1).to_string()])
                    .and(["-Y", &(cell.y.max(1) - 1).to_string()]),
            ),
            Self::Respawn(pane) => {
                let only_it = format!("#{{==:#D,{pane}}}");
                let kept = owner.map(|owner| keep_for(Call::default(), pane, owner));
                kept.unwrap_or_default()
                    .then(["clear-history", "-t", pane])
                    .then(["respawn-pane", "-k", "-t", pane, "--"])
                    .and(how.words)
                    // `display-message` would give a `%` in a name to strftime.
                    .then(["list-panes", "-t", pane, "-f", &only_it, "-F", &format])
            }
        }
    }
}

impl Tmux {
    /// Opens a pane for a record. It stays when its command dies, until it is released.
    pub fn open(
        &self,
        target: &Target,
        how: &PaneCommand,
        owner: &SessionId,
    ) -> Result<Pane, Error> {
        let output = self.run_opening(&target.call(how, Some(owner)), how)?;
        let pane = printed_pane(&output)?;
        let rows = output.split(|&byte| byte == b'\n').filter_map(listing::parse_line);
        let (own, from_hooks): (Vec<_>, Vec<_>) = rows.partition(|row| row.id == pane.id);
        if !own.iter().any(|row| row.launched_for.as_ref() == Some(owner)) {
            self.keep(&pane.id, owner)?;
        }
        for other in from_hooks {
            if matches!(target, Target::OldSession { .. }) {
                _ = self.close(&other.id);
            } else if other.launched_for.is_some() {
                // It was the session's active pane when the options were set.
                self.release(&[(other.id, DeadPane::Closes)]);
            }
        }
        Ok(pane)
    }

    /// Opens a pane that is no record's. What hooks add along with it is left to the caller.
    pub fn add_pane(&self, target: &Target, how: &PaneCommand) -> Result<Pane, Error> {
        printed_pane(&self.run_opening(&target.call(how, None), how)?)
    }

    /// Opens a session for each of several records, with one run of tmux. Those that are missing
    /// from the result have to be opened alone: the name is taken, or tmux would rewrite it.
    pub fn open_sessions(&self, all: &[NewSession], env: &Environment) -> Vec<Pane> {
        let line = |NewSession { owner, size, words }: &NewSession| {
            let session = escape::exact_target(&owner.name)?;
            let call = new_session(&owner.name, *size)
                .and(["-d", "-c", &escape::literal(owner.cwd.to_str()?), "--"])
                .and(words);
            keep_for(call, &session, &owner.id).script_line()
        };
        let script: String = all.iter().filter_map(line).collect();
        let mut command = self.command(&[], Some(env), &Call::new(["source-file", "-"]));
        // A name that is taken fails only its own line, and the listing shows which were opened.
        _ = child::output_with_input(&mut command, script.into(), OPENING_DEADLINE);
        let owners = all.iter().map(|new| &new.owner.id).join("|");
        let filter = format!("#{{m/r:^({owners})$,#{{{TAG}}}}}");
        self.list_with(&["-a", "-f", &filter]).unwrap_or_default()
    }

    /// Whether a new session is left as it is made: no hook adds to it, and nothing closes it.
    pub fn leaves_new_sessions_alone(&self) -> bool {
        let call =
            Call::new(["show-hooks", "-g"]).then(["show-options", "-g", "destroy-unattached"]);
        self.run(call).is_ok_and(|output| {
            let text = String::from_utf8_lossy(&output);
            // A hook that is not set is listed with no command.
            text.lines().all(|line| !line.contains(' ') || line == "destroy-unattached off")
        })
    }

    /// Makes a pane stay for a record when its command ends.
    pub fn keep(&self, pane: &PaneId, owner: &SessionId) -> Result<(), Error> {
        self.run(keep_for(Call::default(), pane, owner)).map(drop)
    }

    /// Runs a call that makes one pane and prints it. Its directory is the client's, because
    /// `-c` is expanded as a format and falls back to HOME without a word.
    fn run_opening(&self, call: &Call, how: &PaneCommand) -> Result<Vec<u8>, Error> {
        let mut command = self.command(&[], Some(how.env), call);
        self.finish(command.current_dir(how.cwd).env("PWD", how.cwd), OPENING_DEADLINE)
    }

    /// Makes panes ordinary ones, except in what becomes of each when its command ends.
    pub fn release(&self, panes: &[(PaneId, DeadPane)]) {
        let release = |call: Call, (pane, dead): &(PaneId, DeadPane)| {
            let call =
                call.then(["set", "-p", "-u", "-t", pane, TAG]).then(["set", "-p", "-t", pane]);
            call.and(match dead {
                DeadPane::Closes => ["-u", "remain-on-exit"],
                DeadPane::StaysIfFailed => ["remain-on-exit", "failed"],
                DeadPane::Stays => ["remain-on-exit", "on"],
            })
        };
        // tmux takes about 16 kB and 1,000 words at a time, and stops at a pane that has gone.
        for batch in panes.chunks(50) {
            if self.run(batch.iter().fold(Call::default(), release)).is_err() && batch.len() > 1 {
                batch.chunks(1).for_each(|pane| self.release(pane));
            }
        }
    }

    pub fn close(&self, pane: &PaneId) -> Result<(), Error> {
        self.run(Call::new(["kill-pane", "-t", pane])).map(drop)
    }

    pub fn close_session(&self, session: &TmuxSessionId) -> Result<(), Error> {
        self.run(Call::new(["kill-session", "-t", session])).map(drop)
    }

    pub fn screen(&self, pane: &PaneId) -> Result<String, Error> {
        self.capture(&["-J", "-t", pane])
    }

    /// The screen with its colours and attributes, as escape sequences.
    pub fn styled_screen(&self, pane: &PaneId) -> Result<String, Error> {
        self.capture(&["-e", "-t", pane])
    }

    /// The styled screens of many panes, in one call. It fails if any of them has gone.
    pub fn styled_screens(&self, panes: &[PaneId]) -> Result<ScreenTexts, Error> {
        let (end, mut script) = (marker(), String::new());
        for pane in panes {
            _ = write!(script, "capture-pane -p -e -t '{pane}'\ndisplay-message -p {end}");
        }
        let output = self.run_script(script)?;
        let output = String::from_utf8_lossy(&output);
        Ok(panes.iter().cloned().zip(output.split_terminator(&end).map(str::to_owned)).collect())
    }

    /// The screen, and up to `lines` lines that have scrolled off it.
    pub fn scrollback(&self, pane: &PaneId, lines: u32) -> Result<String, Error> {
        self.capture(&["-J", "-t", pane, "-S", &format!("-{lines}")])
    }

    fn capture(&self, args: &[&str]) -> Result<String, Error> {
        let output = self.run(Call::new(["capture-pane", "-p"]).and(args))?;
        Ok(String::from_utf8_lossy(&output).into())
    }

    /// Presses a key, by tmux's name for it.
    pub fn press(&self, pane: &PaneId, key: &str) -> Result<(), Error> {
        // In copy mode, or with tmux.conf's errors on show, the key would go to tmux.
        self.run(Call::new(["copy-mode", "-q", "-t", pane]).then(["send-keys", "-t", pane, key]))
            .map(drop)
    }

    /// How a pane's command has ended. tmux takes a moment to notice that it has.
    pub fn wait_status(&self, pane: &PaneId) -> Option<WaitStatus> {
        let mut reaped = false;
        let dead = wait::poll(Duration::from_secs(2), || match self.pane(pane) {
            Ok(pane) if !pane.dead => None,
            // Some builds before 3.6 miss a SIGCHLD, and collect their dead at the next one.
            Ok(pane) if pane.wait_status().is_none() && !reaped => {
                _ = self.run(Call::new(["run-shell", "true"]));
                reaped = true;
                None
            }
            found => Some(found.ok()),
        });
        dead??.wait_status()
    }
}

pub(super) fn new_session(name: &str, size: Option<(u32, u32)>) -> Call {
    let call = Call::new(["new-session", "-s", &escape::literal(name)]);
    match size {
        Some((width, height)) => call.and(["-x", &width.to_string(), "-y", &height.to_string()]),
        None => call,
    }
}

fn keep_for(call: Call, pane: &str, owner: &SessionId) -> Call {
    call.then(["set", "-p", "-t", pane, "remain-on-exit", "on"])
        .then(["set", "-p", "-t", pane, TAG, owner])
}

/// Keeps the new session of this name open with nobody attached, unless tmux rewrites the name.
pub(super) fn survive_unattached(call: Call, name: &str) -> Call {
    match escape::exact_target(name) {
        Some(session) => call.then(["set", "-t", &session, "destroy-unattached", "off"]),
        None => call,
    }
}

/// Finds the line of a new pane among what the user's hooks have printed.
pub(super) fn printed_pane(output: &[u8]) -> Result<Pane, Error> {
    let pane = output.split(|&byte| byte == b'\n').find_map(listing::parse_line);
    let problem = "tmux did not say which pane it opened; okaeri needs tmux 3.2 or later";
    pane.ok_or_else(|| Error::Failed(problem.into()))
}
