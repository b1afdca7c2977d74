//! Runs commands on one tmux server.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fmt};

use anyhow::Result;

use super::escape;
use crate::host::child;
use crate::model::{Environment, OsText, PaneId, Problem, ProblemKind, TmuxSessionId};

const DEADLINE: Duration = Duration::from_secs(5);

/// One server, running or not.
#[derive(Clone, Debug)]
pub struct Tmux {
    program: PathBuf,
    socket: PathBuf,
}

#[derive(Clone, Debug, PartialEq, derive_more::Display, derive_more::Error)]
pub enum Error {
    /// Nothing listens on the socket. A server whose socket was deleted looks the same.
    #[display("no tmux server is running")]
    NoServer,
    #[display("another tmux session has that name")]
    NameTaken,
    #[display("the tmux server has no session")]
    Empty,
    /// The server on the socket was just going down.
    #[display("the tmux server exited unexpectedly")]
    Exiting,
    Failed(#[error(not(source))] String),
}

/// Finds tmux on PATH or, since a service's PATH is short, on those that the sessions had.
pub fn locate<'a>(other_paths: impl Iterator<Item = &'a OsText>) -> Result<PathBuf, Problem> {
    let mut paths =
        env::var_os("PATH").into_iter().chain(other_paths.map(|path| path.to_os_string()));
    paths.find_map(|path| which::which_in("tmux", Some(path), "/").ok()).ok_or_else(|| {
        Problem::new(ProblemKind::Tmux, "tmux is not on PATH", "install tmux 3.2 or later")
    })
}

/// The socket that a plain `tmux` would use.
pub fn default_socket() -> PathBuf {
    let inside = env::var_os("TMUX").and_then(|value| parse_variable(&OsText::new(value)));
    inside.map_or_else(standard_socket, |(socket, _)| socket)
}

/// The socket that a plain `tmux` would use outside tmux.
pub fn standard_socket() -> PathBuf {
    let base = env::var_os("TMUX_TMPDIR").and_then(|base| Path::new(&base).canonicalize().ok());
    let base = base.or_else(|| Path::new("/tmp").canonicalize().ok()).unwrap_or_default();
    base.join(format!("tmux-{}", rustix::process::getuid().as_raw())).join("default")
}

/// The socket and the server's pid in a pane's `TMUX` variable.
pub fn parse_variable(value: &OsText) -> Option<(PathBuf, u32)> {
    let mut fields = value.bytes().rsplitn(3, |&byte| byte == b',').skip(1);
    let pid = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
    Some((OsText::from_bytes(fields.next()?).path().into(), pid))
}

/// Commands that tmux runs one after another, stopping at the first that fails.
#[derive(Debug, Default)]
pub(super) struct Call {
    words: Vec<OsText>,
}

impl Call {
    pub(super) fn new<W: AsRef<OsStr>>(command: impl IntoIterator<Item = W>) -> Self {
        Self::default().then(command)
    }

    pub(super) fn then<W: AsRef<OsStr>>(mut self, command: impl IntoIterator<Item = W>) -> Self {
        if !self.words.is_empty() {
            self.words.push(";".into());
        }
        self.and(command)
    }

    /// The same commands as one line of a script. Nothing if a word cannot be written there.
    pub(super) fn script_line(&self) -> Option<String> {
        let quote = |word: &OsText| {
            let word = word.to_str().filter(|word| !word.contains('\n'))?;
            Some(match word.strip_suffix("\\;") {
                _ if word == ";" => word.to_owned(),
                Some(_) => return None,
                None => format!("'{}'", word.replace('\'', r"'\''")),
            })
        };
        Some(self.words.iter().map(quote).collect::<Option<Vec<_>>>()?.join(" ") + "\n")
    }

    /// More words for the last command.
    pub(super) fn and<W: AsRef<OsStr>>(mut self, words: impl IntoIterator<Item = W>) -> Self {
        self.words.extend(words.into_iter().map(|word| escape::argument(word.as_ref())));
        self
    }
}

impl Tmux {
    pub fn new(program: &Path, socket: &Path) -> Self {
        Self { program: program.into(), socket: socket.into() }
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// `prefix` is a program that runs tmux; `env` replaces okaeri's own environment.
    pub(super) fn command(
        &self,
        prefix: &[OsText],
        env: Option<&Environment>,
        call: &Call,
    ) -> Command {
        let words = [prefix, &[OsText::new(&self.program)]].concat();
        let mut command = Command::new(&words[0]);
        if let Some(env) = env {
            command.env_clear().envs(env);
        }
        // Without -u and a locale tmux prints tabs and Japanese as `_`. With TMUX set, a command
        // could reach the caller's own pane.
        command.args(&words[1..]).args(["-u", "-S"]).arg(&self.socket).args(&call.words);
        command.env_remove("TMUX").env_remove("TMUX_PANE");
        command
    }

    pub(super) fn run(&self, call: Call) -> Result<Vec<u8>, Error> {
        self.finish(&mut self.command(&[], None, &call), DEADLINE)
    }

    /// Runs lines in tmux's own language, of which there may be more than a call can hold.
    pub(super) fn run_script(&self, script: String) -> Result<Vec<u8>, Error> {
        self.run_with_input(&Call::new(["source-file", "-"]), script, DEADLINE)
    }

    pub(super) fn run_with_input(
        &self,
        call: &Call,
        input: String,
        deadline: Duration,
    ) -> Result<Vec<u8>, Error> {
        let mut command = self.command(&[], None, call);
        let output = child::output_with_input(&mut command, input.into(), deadline);
        match output.map_err(|error| self.failure(error))? {
            output if output.status.success() => Ok(output.stdout),
            output => Err(self.failure(child::error_message(&output))),
        }
    }

    fn failure(&self, why: impl fmt::Display) -> Error {
        Error::Failed(format!("tmux on {}: {why}", self.socket.display()))
    }

    pub(super) fn finish(
        &self,
        command: &mut Command,
        deadline: Duration,
    ) -> Result<Vec<u8>, Error> {
        let output = child::output(command, deadline).map_err(|error| self.failure(error))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = child::error_message(&output);
        // The socket may be there by now, if another program has started a server.
        let unconnected = message.starts_with("error connecting")
            && (message.ends_with("(No such file or directory)") || !self.socket.exists());
        Err(if unconnected || message.starts_with("no server running") {
            Error::NoServer
        } else if message.starts_with("duplicate session") {
            Error::NameTaken
        } else if message == "no current target" {
            Error::Empty
        } else if message == "server exited unexpectedly" {
            Error::Exiting
        } else {
            self.failure(message)
        })
    }

    /// Whether this command runs inside this server.
    pub fn is_callers(&self) -> bool {
        env::var_os("TMUX").is_some() && default_socket() == self.socket
    }

    /// What puts the user in front of a pane: from inside this server it switches the client.
    pub fn attach_command(&self, session: &TmuxSessionId, pane: &PaneId) -> Command {
        let inside = env::var_os("TMUX").filter(|_| self.is_callers());
        let verb = if inside.is_some() { "switch-client" } else { "attach-session" };
        let call = Call::new(["select-window", "-t", pane])
            .then(["select-pane", "-t", pane])
            .then([verb, "-t", session]);
        let mut command = self.command(&[], None, &call);
        if let Some(server) = inside {
            command.env("TMUX", server);
            command.envs(env::var_os("TMUX_PANE").map(|pane| ("TMUX_PANE", pane)));
        }
        command
    }
}
