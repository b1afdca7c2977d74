//! Opening, reading and closing panes.

use std::path::Path;
use std::time::Duration;

use super::client::{Call, Error, Tmux};
use super::escape;
use super::listing::{self, Pane, TAG};
use crate::model::{Environment, OsText, PaneId, SessionId, TmuxSessionId};

/// Long, since opening a pane waits for tmux.conf and the user's hooks.
pub(super) const OPENING_DEADLINE: Duration = Duration::from_secs(60);

/// Where a command is to run.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    NewSession {
        name: String,
    },
    NewWindow {
        session: TmuxSessionId,
    },
    /// Takes the place of whatever is in that pane.
    Respawn {
        pane: PaneId,
    },
}

/// How a pane is opened. It needs two words or more, or tmux gives it to a shell.
pub struct PaneCommand<'a> {
    pub words: &'a [OsText],
    pub cwd: &'a Path,
    /// tmux takes PATH and the like from its client.
    pub env: &'a Environment,
}

/// What becomes of a pane whose command has ended.
#[derive(Clone, Copy)]
pub enum DeadPane {
    AsConfigured,
    StaysIfFailed,
    Stays,
}

impl Tmux {
    /// Opens a pane for a record. It stays when its command dies, until it is released.
    pub fn open(
        &self,
        target: &Target,
        how: &PaneCommand,
        owner: &SessionId,
    ) -> Result<Pane, Error> {
        let format = listing::format();
        let (call, kept) = match target {
            Target::NewSession { name } => {
                (new_session(name, how.words, owner), escape::exact_target(name).is_some())
            }
            Target::NewWindow { session } => {
                let target = format!("{session}:");
                (
                    Call::new(["new-window", "-d", "-P", "-F", &format, "-t", &target, "--"])
                        .and(how.words),
                    false,
                )
            }
            Target::Respawn { pane } => {
                let call = keep_for(Call::default(), pane, owner)
                    .then(["clear-history", "-t", pane])
                    .then(["respawn-pane", "-k", "-t", pane, "--"])
                    .and(how.words);
                (call.then(["display-message", "-p", "-t", pane, &format]), true)
            }
        };
        let pane = self.create(call, how)?;
        if !kept {
            self.keep(&pane.id, owner)?;
        }
        Ok(pane)
    }

    /// Makes a pane stay for a record when its command ends.
    pub fn keep(&self, pane: &PaneId, owner: &SessionId) -> Result<(), Error> {
        self.run(keep_for(Call::default(), pane, owner)).map(drop)
    }

    /// Runs a call that makes one pane and prints it. Its directory is the client's, because
    /// `-c` is expanded as a format and falls back to HOME without a word.
    pub(super) fn create(&self, call: Call, how: &PaneCommand) -> Result<Pane, Error> {
        let mut command = self.command(&[], Some(how.env), &call);
        let output =
            self.finish(command.current_dir(how.cwd).env("PWD", how.cwd), OPENING_DEADLINE)?;
        printed_pane(&output)
    }

    /// Makes panes ordinary ones, except in what becomes of each when its command ends.
    pub fn release(&self, panes: &[(PaneId, DeadPane)]) {
        let release = |call: Call, (pane, dead): &(PaneId, DeadPane)| {
            let call =
                call.then(["set", "-p", "-u", "-t", pane, TAG]).then(["set", "-p", "-t", pane]);
            call.and(match dead {
                DeadPane::AsConfigured => ["-u", "remain-on-exit"],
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

    pub fn screen(&self, pane: &PaneId) -> Result<String, Error> {
        self.capture(&["-J", "-t", pane])
    }

    /// The screen with its colours and attributes, as escape sequences.
    pub fn styled_screen(&self, pane: &PaneId) -> Result<String, Error> {
        self.capture(&["-e", "-t", pane])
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

    /// Makes a server that has missed a SIGCHLD, as some builds before 3.6 do, collect its dead.
    pub fn reap(&self) {
        _ = self.run(Call::new(["run-shell", "true"]));
    }
}

/// The pane is kept for the record only if tmux leaves the name as it is.
fn new_session(name: &str, command: &[OsText], owner: &SessionId) -> Call {
    let call = Call::new(["new-session", "-d", "-P", "-F", &listing::format()])
        .and(["-s", &escape::literal(name), "--"])
        .and(command);
    match escape::exact_target(name) {
        Some(target) => keep_for(survive_unattached(call, &target), &target, owner),
        None => call,
    }
}

fn keep_for(call: Call, pane: &str, owner: &SessionId) -> Call {
    call.then(["set", "-p", "-t", pane, "remain-on-exit", "on"])
        .then(["set", "-p", "-t", pane, TAG, owner])
}

pub(super) fn survive_unattached(call: Call, session: &str) -> Call {
    call.then(["set", "-t", session, "destroy-unattached", "off"])
}

/// Finds the line of a new pane among what the user's hooks have printed.
pub(super) fn printed_pane(output: &[u8]) -> Result<Pane, Error> {
    output.split(|&byte| byte == b'\n').find_map(listing::parse_line).ok_or_else(|| {
        Error::Failed(
            "tmux did not say which pane it opened; okaeri needs tmux 3.2 or later".into(),
        )
    })
}
