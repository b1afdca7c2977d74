//! Running a command on a terminal, and the variables that name one.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{
    Pid, Signal, WaitOptions, getpgrp, ioctl_tiocsctty, kill_process_group, setsid, waitpid,
};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr, tcsetpgrp, ttyname};

use crate::model::{Environment, OsText};

/// Runs a command in the foreground as a shell would, and gives its status as a shell would.
pub fn run_in_foreground(command: &mut Command) -> io::Result<i32> {
    let terminal = io::stdin();
    let modes = tcgetattr(&terminal);
    // The child takes the terminal itself, since a read before it has that may fail.
    let take_terminal = || {
        // SAFETY: standard input stays open, and the signal's handling is put back as it was.
        unsafe {
            let before = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            _ = tcsetpgrp(BorrowedFd::borrow_raw(0), getpgrp());
            libc::signal(libc::SIGTTOU, before);
        }
        Ok(())
    };
    // SAFETY: it makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(take_terminal) };
    let child = Pid::from_child(&command.process_group(0).spawn()?);
    // Handing the terminal over, or taking it back, from the background would stop this process.
    // SAFETY: no handler is installed, and the default is put back below.
    unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
    _ = tcsetpgrp(&terminal, child);
    let status = loop {
        let status = match waitpid(Some(child), WaitOptions::UNTRACED) {
            Ok(Some((_, status))) => status,
            Ok(None) | Err(Errno::INTR) => continue,
            Err(error) => return Err(error.into()),
        };
        match (status.exit_status(), status.terminating_signal()) {
            (Some(code), _) => break code,
            (_, Some(signal)) => break 128 + signal,
            // There is no prompt to suspend it to, and it may have reached for the terminal early.
            _ if status.stopping_signal() != Some(libc::SIGSTOP) => {
                _ = kill_process_group(child, Signal::CONT)
            }
            _ => {}
        }
    };
    _ = tcsetpgrp(&terminal, getpgrp());
    _ = modes.and_then(|modes| tcsetattr(&terminal, OptionalActions::Now, &modes));
    // SAFETY: as above.
    unsafe { libc::signal(libc::SIGTTOU, libc::SIG_DFL) };
    Ok(status)
}

/// In a variable such as `GPG_TTY`, this stands for the terminal of whichever pane gets it.
const OWN_TERMINAL: &str = "/dev/tty";

/// Replaces the path of any one terminal among the values.
pub fn generalise(env: &mut Environment) {
    let is_terminal = |value: &&mut OsText| {
        ["/dev/pts/", "/dev/ttys"].iter().any(|start| value.bytes().starts_with(start.as_bytes()))
    };
    env.values_mut().filter(is_terminal).for_each(|value| *value = OWN_TERMINAL.into());
}

/// Leaves out the variables that stand for a terminal, for a program that has none.
pub fn without_own(mut env: Environment) -> Environment {
    env.retain(|_, value| value != OWN_TERMINAL);
    env
}

/// Undoes [`generalise`] for the terminal of this process.
pub fn specialise(env: &mut Environment) {
    for value in env.values_mut().filter(|value| *value == OWN_TERMINAL) {
        if let Ok(own) = ttyname(io::stdin(), Vec::new()) {
            *value = OsText::from_bytes(own.as_bytes());
        }
    }
}

/// Makes a new terminal the one of a command, and returns its other end.
pub fn attach_new(command: &mut Command) -> io::Result<OwnedFd> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&master, FdFlags::CLOEXEC)?;
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master))?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let own = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
    command.stdin(own.try_clone()?).stdout(own.try_clone()?).stderr(own);
    let take_terminal = || {
        setsid()?;
        // SAFETY: standard input is open.
        Ok(ioctl_tiocsctty(unsafe { BorrowedFd::borrow_raw(0) })?)
    };
    // SAFETY: it makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(take_terminal) };
    Ok(master)
}
