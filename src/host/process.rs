//! One process: reading it and ending it. Each system's `processes.rs` has more methods.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use super::machine::boot_id;
use super::os::processes as os;
use super::process_info::{Process, wait_status};
use super::wait;
use crate::model::{Environment, OsText, ProcessId, WaitStatus};

/// How long a process gets to end after each signal.
const GRACE: Duration = Duration::from_secs(10);

impl Process {
    /// The process that `id` names, and not a later one with the same pid.
    pub fn identified(id: &ProcessId) -> Option<Self> {
        if id.boot != boot_id() {
            return None;
        }
        Self::find(id.pid).filter(|found| found.start == id.start)
    }

    /// How a process ended that its parent has not yet waited for. Linux only.
    pub fn unreaped_status(id: &ProcessId) -> Option<WaitStatus> {
        os::zombie_status(id).filter(|_| id.boot == boot_id()).map(wait_status)
    }

    pub fn id(&self) -> ProcessId {
        ProcessId { boot: boot_id().into(), pid: self.pid, start: self.start }
    }

    pub fn argv(&self) -> &[OsText] {
        self.argv.get_or_init(|| os::argv(self.pid))
    }

    /// The environment that it was started with.
    pub fn env(&self) -> &Environment {
        self.env.get_or_init(|| os::env(self.pid))
    }

    /// When it started, by the clock as it is set now. If the clock has been set since, this differs
    /// from the times that the process wrote, so prefer a start time that was recorded earlier.
    pub fn started(&self) -> Timestamp {
        Timestamp::now() - self.age()
    }

    /// How much likelier than others it is to be ended for want of memory. Linux only.
    pub fn oom_adjustment(&self) -> Option<i32> {
        let text = std::fs::read_to_string(format!("/proc/{}/oom_score_adj", self.pid)).ok()?;
        text.trim().parse().ok()
    }

    pub fn has_our_uid(&self) -> bool {
        os::owner(self.pid) == Some(rustix::process::getuid().as_raw())
    }

    /// The pid that it knows itself by, which differs inside a sandbox.
    pub fn inner_pid(&self) -> u32 {
        *self.inner_pid.get_or_init(|| os::inner_pid(self.pid).unwrap_or(self.pid))
    }

    /// Signals the process, unless it has gone.
    pub fn signal(id: &ProcessId, signal: Signal) -> Result<()> {
        let Some(pid) = Pid::from_raw(id.pid as i32) else { return Ok(()) };
        // Made before the check, so that on Linux it cannot come to mean another process after it.
        let send = os::signal_sender(pid);
        match Self::identified(id).map(|_| send(signal)) {
            None | Some(Err(Errno::SRCH)) => Ok(()),
            Some(sent) => sent.with_context(|| format!("cannot signal process {}", id.pid)),
        }
    }

    /// Ends processes: SIGTERM, and SIGKILL for those that are still there ten seconds later.
    pub fn end(processes: &[ProcessId]) -> Result<()> {
        let survivor = || processes.iter().find(|id| Self::identified(id).is_some());
        for signal in [Signal::TERM, Signal::KILL] {
            // All are signalled, even if one refuses.
            processes.iter().map(|id| Self::signal(id, signal)).fold(Ok(()), Result::and)?;
            // One that is suspended acts on SIGTERM only once it runs.
            processes.iter().for_each(|id| _ = Self::signal(id, Signal::CONT));
            wait::until(GRACE, || survivor().is_none());
        }
        match survivor() {
            Some(id) => bail!("process {} will not end; is it stuck on a disk or a mount?", id.pid),
            None => Ok(()),
        }
    }

    /// Whether keys on its terminal go to it.
    pub fn reads_its_terminal(&self) -> bool {
        let is_behind =
            self.has_terminal && self.foreground.is_some_and(|group| group != self.group);
        !self.is_stopped && !is_behind
    }

    pub fn is_shell(&self) -> bool {
        const SHELLS: &[&str] = &[
            "sh", "ash", "dash", "bash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu",
            "xonsh", "elvish", "pwsh",
        ];
        let program = self.argv().first().map(OsText::file_name).unwrap_or_default();
        SHELLS.contains(&program.trim_start_matches('-'))
    }

    /// Whether it is a shell that reads what a person types, not a script or a `-c` command.
    pub fn is_interactive_shell(&self) -> bool {
        let mut words = self.argv().iter().skip(1);
        while let Some(word) = words.next() {
            match word.bytes() {
                b"--rcfile" | b"--init-file" | b"--init-command" | b"-C" | b"-o" => {
                    _ = words.next()
                }
                [b'-', b'-', ..] => {}
                [b'-', letters @ ..] if !letters.contains(&b'c') => {}
                _ => return false,
            }
        }
        self.is_shell()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn identity_and_memory_are_those_that_the_process_sees() {
        // `script` gives the shell a terminal, and `read` keeps it there until its input closes.
        let shell = "umask 027; echo $$ $(id -u) $(id -g); read line";
        let mut command = Command::new("script");
        command.args(["-qc", shell, "/dev/null"]).env("SHELL", "/bin/sh");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        let said: Vec<_> = line.split_whitespace().collect();

        let process = Process::find(said[0].parse().unwrap()).unwrap();
        let identity = process.identity().unwrap();
        assert_eq!([identity.uid.to_string(), identity.gid.to_string()], said[1..3]);
        assert_eq!(identity.umask, Some(0o027));
        let own_groups = rustix::process::getgroups().unwrap();
        assert_eq!(identity.groups.len(), own_groups.len());
        assert!(process.has_terminal);
        assert!((100_000..100_000_000).contains(&process.resident_bytes().unwrap()));

        Process::signal(&process.id(), Signal::KILL).unwrap();
        child.wait().unwrap();
        assert_eq!(process.identity(), None);
    }
}
