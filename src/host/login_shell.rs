//! The user's login shell, whose start-up files bring back keys and version managers.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use uzers::os::unix::UserExt;

use super::environment::{home, own_environment};
use super::machine::clock;
use super::process_info::Process;
use super::process_tree::Processes;
use super::program::current_program;
use super::{child, terminal};
use crate::model::{Environment, OsText, ProcessId};

const DEADLINE: Duration = Duration::from_secs(8);
/// For a project, whose hook may have much to load, and for a machine that is still booting.
const LONG_DEADLINE: Duration = Duration::from_secs(30);
const BOOT_MS: u64 = 5 * 60 * 1000;
/// The variable that gives the shell its directory, which its start-up files may leave.
const DIRECTORY: &str = "OKAERI_DIRECTORY";
/// The variable that gives the shell okaeri's own path, whatever its rules for quoting are.
pub const PROGRAM: &str = "OKAERI_PROGRAM";
const MARK: &str = "okaeri-environment:";
/// The hidden command that the shell ends in.
pub const REPORT: &str = "report-shell";

/// What a shell has made of itself by the time of its first prompt.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub env: Environment,
    /// What its start-up files have left running.
    pub started: Vec<ProcessId>,
}

pub fn program(env: &Environment) -> OsText {
    let chosen = env.get("SHELL").filter(|shell| shell.path().is_file()).cloned();
    let of_account =
        || Some(OsText::new(uzers::get_user_by_uid(uzers::get_current_uid())?.shell()));
    chosen.or_else(of_account).unwrap_or_else(|| "/bin/sh".into())
}

/// Which of the user's shells to ask.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// That of a new tmux pane, in this directory or at home.
    Pane(Option<&'a Path>),
    /// A login shell that is not interactive, outside tmux.
    Profile,
    /// An interactive shell that is not a login shell.
    Interactive,
}

/// Runs a shell's start-up files on a terminal, since many test for one.
pub fn ask(start: Start, given: &Environment) -> Result<Report> {
    let shell = program(given);
    let mut command = Command::new(&shell);
    let home = home().ok().filter(|home| home.is_dir()).unwrap_or("/".into());
    let (directory, deadline) = match start {
        Start::Pane(Some(directory)) => (directory, LONG_DEADLINE),
        _ if clock().uptime_ms < BOOT_MS => (&*home, LONG_DEADLINE),
        _ => (&*home, DEADLINE),
    };
    command.env_clear().envs(given).current_dir(directory).env(DIRECTORY, directory);
    let (options, hooks): (&[&str], _) = match start {
        Start::Pane(_) => (&["-l", "-i", "-c"], prompt_hooks(&shell)),
        Start::Interactive => (&["-i", "-c"], ""),
        Start::Profile => (&["-l", "-c"], ""),
    };
    if !matches!(start, Start::Profile) {
        // Start-up files that enter tmux leave it alone when they are in it. No socket can be at
        // this path, so that their other tmux commands fail.
        command.env("TMUX", "/dev/null/none,0,0").env("TERM_PROGRAM", "tmux");
        command.env("TERM", "tmux-256color");
    }
    command.args(options);
    command.env(PROGRAM, current_program()?).arg(format!("{hooks}exec \"${PROGRAM}\" {REPORT}"));
    // A daemon that the start-up files leave becomes the shell's child, and so can be found.
    #[cfg(target_os = "linux")]
    // SAFETY: it makes only system calls, and allocates nothing.
    unsafe {
        command
            .pre_exec(|| Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?))
    };
    let output = child::output_on_terminal(&mut command, deadline)?;
    let printed = String::from_utf8_lossy(&output.stdout);
    match (printed.rsplit_once(MARK), start) {
        // The parser's own message could quote a value.
        (Some((_, report)), _) => serde_json::from_str(report.lines().next().unwrap_or_default())
            .map_err(|_| anyhow!("something else printed in the middle of its answer")),
        // An interactive shell that gives way to another program leaves the profile to ask.
        (None, Start::Pane(None)) => ask(Start::Profile, given),
        (None, _) => bail!("it ended with {}", output.status),
    }
}

/// Prints the [`Report`] of the shell that has become this process.
pub fn report() -> Result<()> {
    let (mut env, own) = (own_environment(), std::process::id());
    env.retain(|name, _| name != DIRECTORY && name != PROGRAM);
    terminal::generalise(&mut env);
    let processes = Processes::below(own)?;
    let shell = processes.get(own).context("cannot read this process")?;
    let mut started: Vec<_> = processes.children(shell).map(Process::id).collect();
    // Only Linux makes a daemon this process's child.
    let ssh_agent = env.get("SSH_AGENT_PID").and_then(|pid| pid.to_str()?.parse().ok());
    let is_its_daemon = |agent: &Process| agent.start > shell.start && agent.parent != own;
    started.extend(ssh_agent.and_then(Process::find).filter(is_its_daemon).map(|agent| agent.id()));
    let line = format!("{MARK}{}\n", serde_json::to_string(&Report { env, started })?);
    Ok(fs::write("/dev/tty", line)?)
}

/// The commands that run what a shell runs before each prompt, such as direnv's and mise's hooks.
fn prompt_hooks(shell: &OsText) -> &'static str {
    match shell.file_name() {
        "bash" => {
            r#"builtin cd "$OKAERI_DIRECTORY"; for okaeri_hook in "${PROMPT_COMMAND[@]}"; do eval "$okaeri_hook"; done; unset okaeri_hook; "#
        }
        "zsh" => {
            r#"builtin cd "$OKAERI_DIRECTORY"; for okaeri_hook in precmd $precmd_functions; do $okaeri_hook; done; unset okaeri_hook; "#
        }
        "fish" => r#"builtin cd "$OKAERI_DIRECTORY"; emit fish_prompt; "#,
        _ => "",
    }
}

/// Becomes an interactive shell. Returns only if that fails.
pub fn exec(env: &Environment, is_login: bool) -> std::io::Error {
    let shell = program(env);
    let name = format!("{}{}", if is_login { "-" } else { "" }, shell.file_name());
    Command::new(&shell).arg0(name).env_clear().envs(env).exec()
}
