//! Running a program that may hang.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// Like `Command::output`, but kills the program at the deadline (`ErrorKind::TimedOut`), and
/// does not wait for a daemon that has inherited its pipes.
pub fn output(command: &mut Command, limit: Duration) -> io::Result<Output> {
    collect(spawn(command, Stdio::null())?, limit)
}

/// Like [`output`], with `input` on the program's standard input.
pub fn output_with_input(
    command: &mut Command,
    input: Vec<u8>,
    limit: Duration,
) -> io::Result<Output> {
    let mut child = spawn(command, Stdio::piped())?;
    if let Some(mut stdin) = child.stdin.take() {
        std::thread::spawn(move || stdin.write_all(&input));
    }
    collect(child, limit)
}

/// The first thing that a failed program said, or else its exit status.
pub fn error_message(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let line = stderr.lines().map(str::trim).find(|line| !line.is_empty());
    line.map_or_else(|| output.status.to_string(), str::to_owned)
}

fn spawn(command: &mut Command, stdin: Stdio) -> io::Result<Child> {
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

fn collect(mut child: Child, limit: Duration) -> io::Result<Output> {
    let started = Instant::now();
    let mut stdout = Pipe::new(child.stdout.take())?;
    let mut stderr = Pipe::new(child.stderr.take())?;
    let mut pause = Duration::from_micros(20);
    loop {
        let status = child.try_wait()?;
        stdout.read();
        stderr.read();
        if let Some(status) = status {
            return Ok(Output { status, stdout: stdout.bytes, stderr: stderr.bytes });
        }
        if started.elapsed() > limit {
            child.kill()?;
            child.wait()?;
            let message = format!("no answer in {limit:?}");
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        let open = stdout.fd.iter().chain(&stderr.fd);
        let mut open: Vec<_> = open.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        // A pipe that has closed means that the exit is a moment away.
        pause = match open.len() {
            2 => Duration::from_micros(20),
            _ => (pause * 2).min(Duration::from_millis(20)),
        };
        let timeout = if open.len() == 2 { Duration::from_millis(20) } else { pause };
        _ = poll(&mut open, Timespec::try_from(timeout).ok().as_ref());
    }
}

struct Pipe {
    fd: Option<OwnedFd>,
    bytes: Vec<u8>,
}

impl Pipe {
    fn new(fd: Option<impl Into<OwnedFd>>) -> io::Result<Self> {
        let fd = fd.map(Into::into);
        if let Some(fd) = &fd {
            rustix::io::ioctl_fionbio(fd, true)?;
        }
        Ok(Self { fd, bytes: Vec::new() })
    }

    /// Takes what is there, up to a bound that lets the deadline be checked.
    fn read(&mut self) {
        let mut chunk = [0; 16 << 10];
        for _ in 0..64 {
            let Some(fd) = &self.fd else { return };
            match rustix::io::read(fd, &mut chunk) {
                Err(Errno::AGAIN | Errno::INTR) => return,
                Ok(0) | Err(_) => self.fd = None,
                Ok(length) => self.bytes.extend(&chunk[..length]),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn a_hung_program_is_given_up() {
        let error = output(&mut shell("exec sleep 60"), Duration::from_millis(50)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }

    #[test]
    fn more_than_a_pipe_holds_goes_in_and_comes_out() {
        let input = vec![b'x'; 3 << 20];
        let limit = Duration::from_secs(30);
        let output =
            output_with_input(&mut shell("cat; echo no >&2; exit 3"), input.clone(), limit)
                .unwrap();
        assert!(output.stdout == input);
        assert_eq!((error_message(&output).as_str(), output.status.code()), ("no", Some(3)));
    }
}
