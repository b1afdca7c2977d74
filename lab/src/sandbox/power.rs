//! The sandbox's processes, its service manager, and turning it off and on.

use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::process::{Pid, kill_process};

use super::Sandbox;
use crate::{programs, wait_until};

pub use rustix::process::Signal;

/// How long a shutdown waits before it kills what is left.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// A process never stops while it waits in `vfork` for a child that has stopped.
const FREEZE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Process {
    pub pid: u32,
    pub environment: HashMap<String, String>,
}

impl Sandbox {
    /// An orderly shutdown and a boot.
    pub fn reboot(&self) {
        self.shut_down();
        self.boot();
    }

    /// A power cut and a boot. The page cache survives, unlike in a real one.
    pub fn power_cycle(&self) {
        self.cut_power();
        self.boot();
    }

    /// Ends everything as systemd does: SIGTERM and SIGHUP, then SIGKILL for what lingers.
    pub fn shut_down(&self) {
        let state = self.read(self.root.join("system-state"));
        self.set_system_state("stopping");
        for process in self.processes() {
            send(process.pid, Signal::TERM);
            send(process.pid, Signal::HUP);
        }
        let start = Instant::now();
        wait_until("the shutdown", || {
            // A job is stopped if it reads its terminal as its shell is ending.
            self.pids().into_iter().for_each(|pid| send(pid, Signal::CONT));
            self.pids().is_empty() || start.elapsed() > STOP_TIMEOUT
        });
        self.cut_power();
        self.set_system_state(&state);
    }

    /// Kills everything at once. All are frozen first, so that none sees another die.
    pub fn cut_power(&self) {
        // A process shows no environment while it execs, so one empty look is not enough.
        let mut empty_looks = 0;
        wait_until("every process to die", || {
            self.pids().into_iter().for_each(|pid| send(pid, Signal::STOP));
            let (pids, start) = (self.pids(), Instant::now());
            wait_until("every thread to stop", || {
                // Again, since tmux wakes a pane that stopped before it did.
                let running: Vec<_> = pids.iter().filter(|pid| has_running_thread(**pid)).collect();
                running.iter().for_each(|pid| send(**pid, Signal::STOP));
                running.is_empty() || start.elapsed() > FREEZE_TIMEOUT
            });
            pids.iter().rev().for_each(|pid| send(*pid, Signal::KILL));
            wait_until("the killed to go", || !pids.iter().any(|pid| is_alive(*pid)));
            empty_looks = if pids.is_empty() { empty_looks + 1 } else { 0 };
            empty_looks == 2
        });
    }

    /// Takes a new boot id, and empties the temporary and runtime directories.
    pub fn boot(&self) {
        self.boots.fetch_add(1, Ordering::Relaxed);
        for name in ["tmp", "run"] {
            let _ = fs::remove_dir_all(self.root.join(name));
            DirBuilder::new().mode(0o700).create(self.root.join(name)).unwrap();
        }
    }

    pub(super) fn boot_id(&self) -> String {
        format!("boot-{}", self.boots.load(Ordering::Relaxed))
    }

    /// Signals one process, which must be the sandbox's own.
    #[track_caller]
    pub fn signal(&self, pid: u32, signal: Signal) {
        assert!(self.pids().contains(&pid), "process {pid} is not running in the sandbox");
        send(pid, signal);
    }

    /// Signals one process and waits until it is gone.
    #[track_caller]
    pub fn kill(&self, pid: u32, signal: Signal) {
        self.signal(pid, signal);
        wait_until(&format!("process {pid} to end"), || !is_alive(pid));
    }

    pub fn pids(&self) -> Vec<u32> {
        self.processes().iter().map(|process| process.pid).collect()
    }

    /// Those whose HOME is in the sandbox, parents first unless pids have wrapped.
    pub(super) fn processes(&self) -> Vec<Process> {
        let is_ours = |home: &String| Path::new(home).starts_with(&self.root);
        let mut processes: Vec<_> = programs::entries(Path::new("/proc"))
            .filter_map(|path| {
                let pid = path.file_name()?.to_str()?.parse().ok()?;
                let environment = environment(pid)?;
                environment.get("HOME").is_some_and(is_ours).then_some(Process { pid, environment })
            })
            .collect();
        processes.sort_by_key(|process| process.pid);
        processes
    }

    /// What `systemctl is-system-running` says. It starts as `offline`: no service manager.
    pub fn set_system_state(&self, state: &str) {
        self.write(self.root.join("system-state"), state);
    }

    /// Every call of `systemctl`, `loginctl` and `systemd-run` so far, one to a line.
    pub fn systemd_calls(&self) -> String {
        self.read(self.root.join("systemd-calls"))
    }

    /// The machine's own service manager is never reached.
    pub(super) fn shim_systemd(&self) {
        self.set_system_state("offline");
        let root = self.root.display();
        let prelude = format!(
            r#"echo "${{0##*/}} $*" >>{root}/systemd-calls
state=$(cat {root}/system-state)
case "$*" in *is-system-running*) echo "$state"; [ "$state" = running ]; exit ;; esac
[ "$state" != offline ] || {{ echo "System has not been booted with systemd" >&2; exit 1; }}"#
        );
        self.shim("systemctl", &prelude);
        self.shim("loginctl", &prelude);
        let run = r#"while [ "${1#-}" != "$1" ]; do shift; done; exec "$@""#;
        self.shim("systemd-run", &format!("{prelude}\n{run}"));
    }
}

/// The environment of a process or, if that shows no HOME, of its nearest ancestor that does. A
/// program that sets its own title overwrites its environment.
fn environment(pid: u32) -> Option<HashMap<String, String>> {
    let own: HashMap<_, _> = (words(pid, "environ").iter())
        .filter_map(|variable| variable.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    if own.contains_key("HOME") {
        return Some(own);
    }
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:\t"))?.parse().ok()?;
    environment(parent).filter(|_| is_alive(pid))
}

/// A zombie does not count, unless some of its threads are still on their way out.
pub fn is_alive(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/status"))
        .is_ok_and(|status| !status.contains("State:\tZ") || !status.contains("Threads:\t1\n"))
}

/// SIGSTOP goes to one thread, and the others run on until that one has been scheduled.
fn has_running_thread(pid: u32) -> bool {
    programs::entries(Path::new(&format!("/proc/{pid}/task"))).any(|thread| {
        let status = fs::read_to_string(thread.join("status")).unwrap_or_default();
        status.contains("State:\tR") || status.contains("State:\tS")
    })
}

/// The NUL-separated words of `/proc/PID/cmdline` or `environ`.
pub(super) fn words(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

pub fn send(pid: u32, signal: Signal) {
    // It may have ended by itself.
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).expect("a pid is positive"), signal);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wait_for;

    #[test]
    fn a_power_cut_ends_a_child_that_shows_no_environment() {
        let sandbox = Sandbox::new();
        let line = "env -i /bin/sh -c 'echo $$; exec /bin/sleep 600' & wait";
        let parent = sandbox.spawn(sandbox.command("sh").args(["-c", line]));
        let child = wait_for("its pid", || parent.stdout().strip_suffix('\n')?.parse().ok());
        sandbox.cut_power();
        assert!(!is_alive(child));
    }
}
