//! Running a program that may hang, or print without end.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

use super::{terminal, wait};

/// A program that prints more than this is ended.
const MAX_STDOUT: usize = 16 << 20;
/// No more than this of its messages is kept.
const MAX_STDERR: usize = 64 << 10;

/// Like `Command::output`, but ends the program and its process group at the deadline
/// (`ErrorKind::TimedOut`) or past 16 MiB of output (`ErrorKind::FileTooLarge`). What a program
/// leaves running when it ends in time is neither ended nor waited for.
pub fn output(command: &mut Command, limit: Duration) -> io::Result<Output> {
    output_between(command, Stdio::null(), Stdio::piped(), limit)
}

/// Like [`output`], on a terminal of the program's own, all of which is returned as `stdout`.
/// Whatever reads from that is told that the input has ended.
pub fn output_on_terminal(command: &mut Command, limit: Duration) -> io::Result<Output> {
    let terminal = terminal::attach_new(command)?;
    // The leader of a session leads a process group too.
    let mut child = command.spawn()?;
    // The terminal closes with the program only if this process lets go of it.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    child.stdout = Some(terminal.try_clone()?.into());
    collect(child, Input::Terminal(terminal), limit)
}

/// Like [`output`], with these for its standard input and output.
pub fn output_between(
    command: &mut Command,
    stdin: Stdio,
    stdout: Stdio,
    limit: Duration,
) -> io::Result<Output> {
    collect(spawn(command, stdin, stdout)?, Input::None, limit)
}

/// Like [`output`], with `input` on the program's standard input.
pub fn output_with_input(
    command: &mut Command,
    input: Vec<u8>,
    limit: Duration,
) -> io::Result<Output> {
    let mut child = spawn(command, Stdio::piped(), Stdio::piped())?;
    let stdin = child.stdin.take().expect("its input is a pipe");
    rustix::io::ioctl_fionbio(&stdin, true)?;
    collect(child, Input::Pipe(stdin.into(), &input), limit)
}

/// The first thing that a failed program said, or else its exit status.
pub fn error_message(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let line = stderr.lines().map(str::trim).find(|line| !line.is_empty());
    line.map_or_else(|| output.status.to_string(), str::to_owned)
}

/// Gives a command a session of its own: it cannot take over the terminal, nor die with it.
pub fn setsid(command: &mut Command) -> &mut Command {
    // SAFETY: setsid is async-signal-safe, and the closure does nothing else.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
}

/// Starts a program as the leader of a process group.
fn spawn(command: &mut Command, stdin: Stdio, stdout: Stdio) -> io::Result<Child> {
    command.process_group(0).stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn()
}

enum Input<'a> {
    None,
    /// With what is still to be written.
    Pipe(OwnedFd, &'a [u8]),
    Terminal(OwnedFd),
}

fn collect(mut child: Child, mut input: Input, limit: Duration) -> io::Result<Output> {
    let started = Instant::now();
    let mut stdout = Pipe::new(child.stdout.take(), MAX_STDOUT + 1)?;
    let mut stderr = Pipe::new(child.stderr.take(), MAX_STDERR)?;
    let pipes = stdout.fd.iter().chain(&stderr.fd).count();
    let mut pause = Duration::from_micros(20);
    loop {
        match &mut input {
            Input::Pipe(fd, rest) => match rustix::io::write(fd, rest) {
                Ok(written) if written < rest.len() => *rest = &rest[written..],
                Err(Errno::AGAIN | Errno::INTR) => {}
                _ => input = Input::None,
            },
            // Ctrl-D again and again, since a prompt for a passphrase discards what came before it.
            Input::Terminal(fd) => _ = rustix::io::write(fd, b"\x04"),
            Input::None => {}
        }
        let status = child.try_wait()?;
        stdout.read();
        stderr.read();
        if stdout.bytes.len() > MAX_STDOUT {
            if status.is_none() {
                end_group(child);
            }
            return Err(io::Error::new(ErrorKind::FileTooLarge, "it printed more than 16 MiB"));
        }
        if let Some(status) = status {
            return Ok(Output { status, stdout: stdout.bytes, stderr: stderr.bytes });
        }
        if started.elapsed() > limit {
            end_group(child);
            return Err(io::Error::new(ErrorKind::TimedOut, format!("no answer in {limit:?}")));
        }
        let open = stdout.fd.iter().chain(&stderr.fd);
        let mut open: Vec<_> = open.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let mut timeout = Duration::from_millis(20);
        // A pipe that has closed means that the exit is a moment away.
        if open.len() < pipes {
            pause = (pause * 2).min(timeout);
            timeout = pause;
        }
        if let Input::Pipe(fd, _) = &input {
            open.push(PollFd::new(fd, PollFlags::OUT));
        }
        _ = poll(&mut open, Timespec::try_from(timeout).ok().as_ref());
    }
}

/// Kills a program and its process group. It must not have been waited for, so that its pid names
/// no other group. A tmux server is never in the group, since it starts a session of its own.
fn end_group(mut child: Child) {
    _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    _ = child.kill();
    // One that is stuck in the kernel, as on a dead mount, must not hold up the caller.
    wait::poll(Duration::from_secs(1), || child.try_wait().transpose());
}

/// One of a program's outputs, and what has been read of it.
struct Pipe {
    fd: Option<OwnedFd>,
    bytes: Vec<u8>,
    /// What comes after this many bytes is read and dropped.
    capacity: usize,
}

impl Pipe {
    fn new(fd: Option<impl Into<OwnedFd>>, capacity: usize) -> io::Result<Self> {
        let fd = fd.map(Into::into);
        if let Some(fd) = &fd {
            rustix::io::ioctl_fionbio(fd, true)?;
        }
        Ok(Self { fd, bytes: Vec::new(), capacity })
    }

    /// Takes what is there, up to a bound that lets the deadline be checked.
    fn read(&mut self) {
        let mut chunk = [0; 16 << 10];
        for _ in 0..64 {
            let Some(fd) = &self.fd else { return };
            match rustix::io::read(fd, &mut chunk) {
                Err(Errno::AGAIN | Errno::INTR) => return,
                Ok(0) | Err(_) => self.fd = None,
                Ok(length) => {
                    self.bytes.extend(&chunk[..length.min(self.capacity - self.bytes.len())]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Read;

    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    /// A script that first starts a helper, which holds a lock on `file` for as long as it lives.
    fn with_helper(file: &File, script: &str) -> Child {
        file.lock().unwrap();
        let mut command = shell(&format!("exec 3<&0; sleep 120 & echo $! >&2; {script}"));
        spawn(&mut command, file.try_clone().unwrap().into(), Stdio::piped()).unwrap()
    }

    #[test]
    fn a_program_that_hangs_or_prints_without_end_is_ended_with_its_group() {
        for (script, limit, kind) in [
            ("wait", Duration::ZERO, ErrorKind::TimedOut),
            ("yes", Duration::from_secs(600), ErrorKind::FileTooLarge),
        ] {
            let (file, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
            let mut child = with_helper(&file, script);
            drop(file);
            // The helper has been started once its pid is printed.
            child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            assert_eq!(collect(child, Input::None, limit).unwrap_err().kind(), kind);
            let file = File::open(&path).unwrap();
            assert!(wait::poll(Duration::from_secs(60), || file.try_lock().ok()).is_some());
        }
    }

    #[test]
    fn what_a_program_leaves_when_it_ends_in_time_lives_on() {
        let (file, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
        let child = with_helper(&file, "true");
        let output = collect(child, Input::None, Duration::from_secs(60)).unwrap();
        drop(file);
        let is_alive = File::open(&path).unwrap().try_lock().is_err();
        let helper = Pid::from_raw(error_message(&output).parse().unwrap()).unwrap();
        rustix::process::kill_process(helper, Signal::KILL).unwrap();
        assert!(is_alive);
    }

    #[test]
    fn only_the_start_of_many_messages_is_kept() {
        let mut command = shell("yes no | head -c 3000000 >&2; echo done");
        let output = output(&mut command, Duration::from_secs(60)).unwrap();
        assert_eq!((output.stderr.len(), &output.stdout[..]), (MAX_STDERR, &b"done\n"[..]));
    }

    #[test]
    fn more_than_a_pipe_holds_goes_in_and_comes_out() {
        let input = vec![b'x'; 3 << 20];
        let limit = Duration::from_secs(30);
        let mut command = shell("cat; echo no >&2; exit 3");
        let output = output_with_input(&mut command, input.clone(), limit).unwrap();
        assert!(output.stdout == input);
        assert_eq!((error_message(&output).as_str(), output.status.code()), ("no", Some(3)));
    }
}
