//! Running a command in the foreground of the terminal.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpgrp, kill_process_group, waitpid};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr, tcsetpgrp};

/// Runs a command in the foreground as a shell would, and gives its status as a shell would.
pub fn run_in_foreground(command: &mut Command) -> io::Result<i32> {
    let terminal = io::stdin();
    let modes = tcgetattr(&terminal);
    // The child takes the terminal itself, since a read before it has that may fail.
    let take_terminal = || {
        // SAFETY: standard input stays open, and the signal's handling is put back as it was.
        unsafe {
            let before = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
            _ = tcsetpgrp(std::os::fd::BorrowedFd::borrow_raw(0), getpgrp());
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
