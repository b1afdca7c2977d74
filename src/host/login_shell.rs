//! The user's login shell, whose start-up files bring back keys and version managers.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use uzers::os::unix::UserExt;

use super::child;
use super::environment::{home, parse_environment};
use super::machine::clock;
use crate::model::{Environment, OsText};

const DEADLINE: Duration = Duration::from_secs(8);
/// For a project, whose hook may have much to load, and for a machine that is still booting.
const LONG_DEADLINE: Duration = Duration::from_secs(30);
const BOOT_MS: u64 = 5 * 60 * 1000;
/// The variable that gives the shell its directory, which its start-up files may leave.
const DIRECTORY: &str = "OKAERI_DIRECTORY";
const MARK: &[u8] = b"okaeri-environment";

pub fn program(env: &Environment) -> OsText {
    let chosen = env.get("SHELL").filter(|shell| shell.path().is_file()).cloned();
    chosen.or_else(|| Some(account()?.shell)).unwrap_or_else(|| "/bin/sh".into())
}

pub struct Account {
    pub name: String,
    pub shell: OsText,
}

/// The user's entry in the password database.
pub fn account() -> Option<Account> {
    let user = uzers::get_user_by_uid(uzers::get_current_uid())?;
    Some(Account { name: user.name().to_string_lossy().into(), shell: OsText::new(user.shell()) })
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

/// Returns the environment that a shell has made of `given` by the time of its first prompt.
pub fn environment(start: Start, given: &Environment) -> Result<Environment> {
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
    command.arg(format!("{hooks}printf '\\0okaeri-environment\\0'; exec /usr/bin/env -0"));
    let output = child::output_without_terminal(&mut command, deadline)?;
    let mut entries = output.stdout.split(|&byte| byte == 0);
    if entries.any(|entry| entry == MARK) {
        let mut env = parse_environment(entries);
        env.remove(DIRECTORY);
        return Ok(env);
    }
    match start {
        // An interactive shell that gives way to another program leaves the profile to ask.
        Start::Pane(None) => environment(Start::Profile, given),
        _ => bail!(child::error_message(&output)),
    }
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

/// Becomes an interactive login shell. Returns only if that fails.
pub fn exec(env: &Environment) -> std::io::Error {
    let shell = program(env);
    Command::new(&shell).arg0(format!("-{}", shell.file_name())).env_clear().envs(env).exec()
}
