//! Gets a command into a pane without tmux or a shell reading it.
//!
//! The pane runs `okaeri exec PIPE`, and what to run comes down that named pipe. So no secret is on
//! disk or in an argument list, and if the sender has died, nothing is started.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::environment::{PANE_VARIABLES, belongs_to_login};
use crate::host::{self, login_shell, terminal, wait};
use crate::model::{Environment, OsText, WaitStatus};
use crate::store::{self, Store};

const DEADLINE: Duration = Duration::from_secs(20);
const CANNOT_RUN: i32 = 127;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExecRequest {
    /// Empty for a shell alone.
    pub argv: Vec<OsText>,
    pub cwd: OsText,
    pub env: Environment,
    pub umask: Option<u32>,
    pub nice: Option<i32>,
    pub oom_adjustment: Option<i32>,
    /// Printed first.
    pub banner: String,
    pub then: AfterExit,
    /// The shell that follows is no login shell, since that would reset a PATH that has a venv in it.
    pub keeps_path: bool,
    /// Where to write how the command ended, if a shell follows it.
    pub exit_file: Option<OsText>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum AfterExit {
    #[default]
    Exit,
    /// A shell, unless the sender still waits: a failed start has to end the pane, to be seen.
    ShellOnceStarted,
    Shell,
}

/// The sending end. Dropping it ends an `okaeri exec` that has had no request.
pub struct ExecPipe {
    path: PathBuf,
    pipe: File,
}

fn open(path: &Path, write: bool) -> io::Result<File> {
    File::options().read(true).write(write).custom_flags(libc::O_NONBLOCK).open(path)
}

impl ExecPipe {
    pub fn new(store: &Store) -> Result<Self> {
        let path =
            store.directory("pipes")?.join(format!("{}-{:08x}", process::id(), fastrand::u32(..)));
        let pipe = host::make_fifo(&path)
            .and_then(|()| open(&path, true))
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path, pipe })
    }

    /// Removes the pipes of senders that were killed.
    pub fn remove_stale(store: &Store) {
        for entry in fs::read_dir(store.root().join("pipes")).into_iter().flatten().flatten() {
            let modified = entry.metadata().and_then(|metadata| metadata.modified());
            let age = modified.ok().and_then(|time| time.elapsed().ok());
            if age > Some(Duration::from_hours(24)) {
                _ = fs::remove_file(entry.path());
            }
        }
    }

    /// What the pane is to run.
    pub fn command(&self) -> Result<Vec<OsText>> {
        Ok(vec![OsText::new(host::current_program()?), "exec".into(), OsText::new(&self.path)])
    }

    pub fn send(&self, request: &ExecRequest) -> Result<()> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        let mut rest = &line[..];
        let write = || loop {
            match (&self.pipe).write(rest) {
                Ok(written) if written == rest.len() => return Some(Ok(())),
                Ok(written) => rest = &rest[written..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
                Err(error) => return Some(Err(error)),
            }
        };
        Ok(wait::poll(DEADLINE, write).context("the pane did not take its command")??)
    }

    /// Waits until the pane has read the request, which would be lost if this end were closed first.
    pub fn wait_until_read(&self) {
        wait::until(DEADLINE, || matches!(rustix::io::ioctl_fionread(&self.pipe), Ok(0) | Err(_)));
    }
}

impl Drop for ExecPipe {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// Runs `okaeri exec`.
pub fn receive(path: &Path) -> ! {
    let Err(error) = exec(path);
    eprintln!("okaeri: {error:#}");
    process::exit(CANNOT_RUN)
}

fn exec(path: &Path) -> Result<Infallible> {
    let gone = "the okaeri that opened this pane is gone";
    let mut pipe = open(path, false).context(gone)?;
    rustix::io::ioctl_fionbio(&pipe, false)?;
    let mut line = Vec::new();
    BufReader::new(&pipe).read_until(b'\n', &mut line)?;
    let request: ExecRequest = serde_json::from_slice(&line).ok().context(gone)?;
    let ExecRequest { cwd, mut env, then, .. } = request;

    // Only the pane itself knows what tmux gives a new one.
    for (name, value) in host::own_environment() {
        if PANE_VARIABLES.contains(&&*name) || belongs_to_login(&name) && !env.contains_key(&name) {
            env.insert(name, value);
        }
    }
    terminal::specialise(&mut env);
    // A user service starts at 200, and may not go below its manager's 100.
    for value in request.oom_adjustment.into_iter().flat_map(|was| [was, was.max(100)]) {
        if fs::write("/proc/self/oom_score_adj", value.to_string()).is_ok() {
            break;
        }
    }
    std::env::set_current_dir(cwd.path()).with_context(|| format!("cannot enter {cwd}"))?;
    env.insert("PWD".into(), cwd);
    io::stdout().write_all(request.banner.as_bytes())?;
    io::stdout().flush()?;
    if let Some(umask) = request.umask {
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(umask as rustix::fs::RawMode));
    }

    if let Some((program, args)) = request.argv.split_first() {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(&env);
        if let Some(nice) = request.nice {
            let lower = move || {
                _ = rustix::process::setpriority_process(None, nice);
                Ok(())
            };
            // SAFETY: it makes one system call, and allocates nothing.
            unsafe { command.pre_exec(lower) };
        }
        let cannot_run = || format!("cannot run {program}");
        if then == AfterExit::Exit {
            return Err(command.exec()).with_context(cannot_run);
        }
        let status = terminal::run_in_foreground(&mut command).with_context(cannot_run);
        if let (Ok(code), Some(path)) = (&status, request.exit_file) {
            store::write_exit_status(path.path(), WaitStatus::Code(*code));
        }
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let sender_waits = pipe.read(&mut [0]).is_err();
        match status {
            _ if then == AfterExit::ShellOnceStarted && sender_waits => process::exit(status?),
            Err(error) => eprintln!("okaeri: {error:#}"),
            Ok(_) => {}
        }
    }
    Err(login_shell::exec(&env, !request.keeps_path)).context("cannot start a shell")
}
