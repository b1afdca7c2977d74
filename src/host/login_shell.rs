//! The user's login shell, whose start-up files bring back keys and version managers.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use uzers::os::unix::UserExt;

use super::environment::{home, parse_environment};
use crate::child;
use crate::model::{Environment, OsText};

const DEADLINE: Duration = Duration::from_secs(8);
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

/// The environment that a login shell makes of `base`, or `base` itself if it will not say.
pub fn environment(mut base: Environment) -> Environment {
    let shell = program(&base);
    base.insert("SHELL".into(), shell.clone());
    // Most rc files do nothing unless the shell is interactive. Some then start tmux and never
    // get to the command, which leaves the profile alone to ask.
    let asked = ask(&shell, &["-l", "-i", "-c"], &base).or_else(|error| {
        match error.is::<std::io::Error>() {
            true => Err(error),
            false => ask(&shell, &["-l", "-c"], &base),
        }
    });
    asked.unwrap_or_else(|error| {
        log::warn!("the login shell {shell} gave no environment ({error:#}); keys set in its start-up files will be missing");
        base
    })
}

fn ask(shell: &OsText, options: &[&str], base: &Environment) -> Result<Environment> {
    let mut command = Command::new(shell);
    command.args(options).arg("printf '\\0okaeri-environment\\0'; exec /usr/bin/env -0");
    command
        .env_clear()
        .envs(base)
        .current_dir(home().ok().filter(|home| home.is_dir()).unwrap_or("/".into()));
    super::terminal::setsid(&mut command);
    let output = child::output(&mut command, DEADLINE)?;
    let mut entries = output.stdout.split(|&byte| byte == 0);
    entries.find(|entry| *entry == MARK).with_context(|| child::error_message(&output))?;
    Ok(parse_environment(entries))
}

/// Becomes an interactive login shell. Returns only if that fails.
pub fn exec(env: &Environment) -> std::io::Error {
    let shell = program(env);
    Command::new(&shell).arg0(format!("-{}", shell.file_name())).env_clear().envs(env).exec()
}
