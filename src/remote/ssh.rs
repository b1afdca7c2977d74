//! A connection to `okaeri remote` on another host, through the user's own ssh and its config.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::wire::{self, Call, GREETING, PROTOCOL};
use crate::host::{self, child, wait};
use crate::model::{Problem, ProblemKind, shell};

/// How long a host gets to greet, where nobody is in a hurry.
pub const GREETING_LIMIT: Duration = Duration::from_secs(15);
pub const WANTS_A_LOGIN: &str = "it wants a password, or does not take the key";
/// How much of what a host says on stderr is read.
const MAX_MESSAGES: u64 = 1 << 20;

/// The command that runs `okaeri remote` there. `request` is for one that has a terminal, and so
/// cannot be sent lines.
pub fn command(host: &str, request: Option<&[u8]>) -> Command {
    let mut ssh = Command::new("ssh");
    let options = "ConnectTimeout=10 ServerAliveInterval=5 ServerAliveCountMax=3 ClearAllForwardings=yes RemoteCommand=none";
    ssh.args(options.split(' ').map(|option| format!("-o{option}")));
    ssh.args(if request.is_some() { &["-t"][..] } else { &["-T", "-oBatchMode=yes"] });
    // The login shell has the user's PATH, and may say where the state directory is.
    let okaeri = r#"exec env PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin" okaeri remote"#;
    let request = request.map(hex::encode).unwrap_or_default();
    ssh.args(["--", host, &format!("exec $SHELL -lc '{okaeri} {request}'")]);
    ssh
}

/// An error of its methods is a [`Problem`] if the host was not heard, and else the host's refusal.
pub struct Connection {
    host: String,
    child: Child,
    pub input: Option<ChildStdin>,
    pub output: BufReader<Timed>,
    messages: Arc<Mutex<Messages>>,
    listener: JoinHandle<()>,
}

type Relay = Box<dyn Fn(&str) + Send>;

/// What comes on stderr.
#[derive(Default)]
struct Messages {
    text: String,
    relay: Option<Relay>,
}

/// The host's output, which fails at a deadline.
pub struct Timed(ChildStdout, Option<Instant>);

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(deadline) = self.1 {
            let left =
                deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
            let mut output = [PollFd::new(&self.0, PollFlags::IN)];
            if poll(&mut output, Timespec::try_from(left).ok().as_ref())? == 0 {
                return Err(ErrorKind::TimedOut.into());
            }
        }
        self.0.read(buffer)
    }
}

impl Connection {
    /// Waits for the greeting. `limit` holds for all that is read until [`Self::set_limit`]. With no
    /// host, the other side is this machine.
    pub fn open(host: Option<&str>, limit: Duration) -> Result<Self> {
        let mut command = match host {
            Some(host) => command(host, None),
            None => Command::new(host::current_program()?),
        };
        if host.is_some() {
            // BatchMode does not reach the ssh of a jump host, which would ask on the terminal.
            child::setsid(&mut command).env("SSH_ASKPASS_REQUIRE", "never");
        }
        command.args(host.is_none().then_some("remote")).env_remove("SSH_ORIGINAL_COMMAND");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let cannot_run =
            |error| problem(&format!("cannot run ssh: {error}"), "install OpenSSH's client");
        let mut child = host::end_with_us(&mut command).spawn().map_err(cannot_run)?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).expect("both are pipes");
        let messages = Arc::new(Mutex::new(Messages::default()));
        let shared = messages.clone();
        let listener = std::thread::spawn(move || {
            for line in BufReader::new(stderr.take(MAX_MESSAGES)).split(b'\n').map_while(Result::ok)
            {
                let (line, mut messages) = (String::from_utf8_lossy(&line), shared.lock());
                messages.relay.iter().for_each(|relay| relay(line.trim_end()));
                messages.text += &format!("{}\n", line.trim());
            }
        });
        let output =
            BufReader::with_capacity(1 << 18, Timed(stdout, Instant::now().checked_add(limit)));
        let (host, input) = (host.unwrap_or("localhost").into(), child.stdin.take());
        let mut connection = Self { host, child, input, output, messages, listener };
        // Start-up files may print anything before it.
        loop {
            let line = wire::read_line(&mut connection.output).map_err(|error| {
                if error.kind() == ErrorKind::TimedOut {
                    // The ssh of a jump host would outlive this one. No pid is reused before a wait.
                    _ = kill_process_group(Pid::from_child(&connection.child), Signal::KILL);
                }
                connection.problem(&error)
            })?;
            match String::from_utf8_lossy(&line).split_whitespace().collect::<Vec<_>>()[..] {
                [GREETING, PROTOCOL, _] => return Ok(connection),
                [GREETING, _, version] => {
                    return Err(incompatible(&format!(" ({version:.20})")).into());
                }
                _ => {}
            }
        }
    }

    pub fn set_limit(&mut self, limit: Duration) {
        self.output.get_mut().1 = Instant::now().checked_add(limit);
    }

    /// Passes on each line that the host prints on stderr from now on.
    pub fn relay_messages(&self, relay: impl Fn(&str) + Send + 'static) {
        self.messages.lock().relay = Some(Box::new(relay));
    }

    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let written = self.input.as_mut().map_or(Ok(()), |input| wire::write(input, message));
        Ok(written.map_err(|error| self.problem(&error))?)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let line = wire::read_line(&mut self.output).map_err(|error| self.problem(&error))?;
        let answer: Result<T, String> =
            serde_json::from_slice(&line).map_err(|_| incompatible(""))?;
        answer.map_err(|refusal| anyhow!("{refusal:.4000}"))
    }

    pub fn ask<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<T> {
        self.send(message)?;
        self.receive()
    }

    /// Makes a call that has one answer, which may take that long.
    pub fn call<T: DeserializeOwned>(
        host: &str,
        call: Call,
        arguments: &impl Serialize,
        limit: Duration,
    ) -> Result<T> {
        let (started, mut connection) =
            (Instant::now(), Self::open(Some(host), limit.min(GREETING_LIMIT))?);
        connection.set_limit(limit.saturating_sub(started.elapsed()));
        connection.send(&call)?;
        connection.ask(arguments)
    }

    /// The exit code, and all of stderr, once the output has ended.
    pub fn wait(&mut self) -> (Option<i32>, String) {
        let status = wait::poll(Duration::from_secs(1), || self.child.try_wait().ok().flatten());
        // A shared connection may outlive ssh, and hold its stderr open.
        wait::until(Duration::from_millis(200), || self.listener.is_finished());
        (status.and_then(|status| status.code()), self.messages.lock().text.clone())
    }

    /// Why the host was not heard, and what to do about that.
    pub fn problem(&mut self, error: &io::Error) -> Problem {
        let ssh = shell::line(["ssh", &self.host]);
        if !matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe) {
            let fix = format!("try `{ssh}`; if a shared connection hangs, `{ssh} -O exit` ends it");
            return match error.kind() {
                ErrorKind::TimedOut => problem("it does not answer", fix),
                _ => problem(&error.to_string(), fix),
            };
        }
        let (code, said) = self.wait();
        let last =
            said.lines().rfind(|line| !line.is_empty()).unwrap_or("the connection was closed");
        let refuses_login =
            said.contains("Permission denied (") || said.contains("authentication failures");
        match code {
            Some(127) => {
                problem("it has no okaeri", "install okaeri there, on the login shell's PATH")
            }
            Some(2) if said.contains("unrecognized subcommand") => incompatible(""),
            _ if said.contains("HOST IDENTIFICATION HAS CHANGED") => {
                problem("its host key has changed", format!("`{ssh}` says more"))
            }
            _ if said.contains("Host key verification failed") => {
                problem("its host key is not known", format!("run `{ssh}` once, and check the key"))
            }
            _ if refuses_login => {
                let copy = shell::line(["ssh-copy-id", &self.host]);
                let fix = format!("`ssh-add` unlocks your key, and `{copy}` installs it");
                problem(WANTS_A_LOGIN, fix)
            }
            _ => problem(&format!("it cannot be reached: {last:.300}"), format!("try `{ssh}`")),
        }
    }
}

/// The problem with a host whose okaeri is not understood. `version` is empty, or like " (0.1.0)".
pub fn incompatible(version: &str) -> Problem {
    let own = env!("CARGO_PKG_VERSION");
    let what = format!("its okaeri{version} does not work with this one ({own})");
    problem(&what, "install the same version on both")
}

fn problem(what: &str, fix: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::Host, what, fix)
}

impl Drop for Connection {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
