//! A child that must not outlive this process.

use std::io;
use std::process::{Child, Command};

/// Has a child get SIGTERM when the calling thread ends, however that ends. Linux only.
pub fn end_with_us(command: &mut Command) -> &mut Command {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

        let parent = getpid();
        let tie = move || {
            set_parent_process_death_signal(Some(Signal::TERM))?;
            if getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
        };
        // SAFETY: the closure only makes system calls.
        unsafe { std::os::unix::process::CommandExt::pre_exec(command, tie) };
    }
    command
}

#[cfg(target_os = "linux")]
pub fn spawn_to_end_with_us(command: &mut Command) -> io::Result<Child> {
    end_with_us(command).spawn()
}

/// Starts a child that gets SIGTERM when this process ends, however that ends. macOS has no such
/// signal, so a shell sends it, once a pipe closes that only this process has open.
#[cfg(not(target_os = "linux"))]
pub fn spawn_to_end_with_us(command: &mut Command) -> io::Result<Child> {
    use std::process::Stdio;

    let mut child = command.spawn()?;
    let mut shell = Command::new("/bin/sh");
    // The pipe also closes when the child has been waited for, and its pid may be another's.
    let script =
        r#"exec 3<&0; (read line <&3; [ "$(ps -o comm= -p "$0")" = "$1" ] && kill "$0") &"#;
    shell.args(["-c", script]).arg(child.id().to_string()).arg(command.get_program());
    let mut shell = shell.stdin(Stdio::piped()).spawn()?;
    child.stdin = shell.stdin.take();
    shell.wait()?;
    Ok(child)
}
