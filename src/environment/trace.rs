//! Finds out which of a session's variables come from the user's shell.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::classes::Classes;
use super::inherited::{is_in, of_session};
use super::shells::{GIVEN, Shells};
use crate::agents::Agent;
use crate::host::child;
use crate::model::{Environment, Launch, OsText, Session, Source, Stage};

/// Whether a prompt hook may give a directory variables of its own.
pub fn has_project_file(directory: &Path) -> bool {
    let names = [".envrc", "mise.toml", ".mise.toml", ".tool-versions", ".nvmrc"];
    directory.ancestors().any(|above| names.iter().any(|name| above.join(name).exists()))
}

/// Whether direnv has found an `.envrc` for this environment, and is not allowed to load it.
pub fn is_blocked_by_direnv(env: &Environment) -> bool {
    // It puts a dash before the directory.
    let Some(directory) = env.get("DIRENV_DIR").and_then(|set| set.bytes().get(1..)) else {
        return false;
    };
    let mut direnv = Command::new("direnv");
    direnv.arg("status").env_clear().envs(env).current_dir(OsText::from_bytes(directory).path());
    let status = child::output(&mut direnv, Duration::from_secs(5)).map(|output| output.stdout);
    let status = String::from_utf8_lossy(status.as_deref().unwrap_or_default());
    // Newer releases print a number, of which 0 means allowed.
    let mut found = status.lines().filter_map(|line| line.strip_prefix("Found RC allowed "));
    found.any(|allowed| !matches!(allowed, "true" | "0"))
}

/// Whether a variable has the value in `env` that the session had, or is unset in both.
pub fn is_as_recorded(launch: &Launch, name: &str, env: &Environment, shells: &Shells) -> bool {
    match (launch.variables.hashes.get(name), env.get(name)) {
        (Some(hash), Some(value)) => *hash == shells.hasher().hash(name, value),
        (Some(_), None) => false,
        (None, value) => launch.env.get(name) == value,
    }
}

/// Returns the session's launch with a source for each variable that the shell sets. Nothing if the
/// shell does not answer.
pub fn trace(agent: &dyn Agent, session: &Session, shells: &Shells) -> Option<Launch> {
    let (pane, recorded) = (shells.pane(), &session.launch);
    if !pane.answered {
        return None;
    }
    let classes = Classes::of(agent, session);
    let mut launch = recorded.clone();
    // The shell only passes on what it is given, and PATH is followed entry by entry.
    let may_follow =
        |name: &&String| !classes.is_storage(name) && !is_in(GIVEN, name) && *name != "PATH";
    let stored = recorded.env.keys().filter(may_follow);
    let mut unexplained: Vec<_> = stored.chain(recorded.variables.hashes.keys()).collect();
    unexplained.retain(|name| !recorded.variables.sources.contains_key(*name));
    let mut explain = |unexplained: &mut Vec<&String>, source, test: &dyn Fn(&str) -> bool| {
        for name in unexplained.extract_if(.., |name| test(name)) {
            launch.variables.sources.insert(name.clone(), source);
            if !classes.is_compared(name) {
                launch.env.remove(name);
                launch.variables.hashes.remove(name);
            }
        }
    };
    let has = |env: &Environment, name: &str| is_as_recorded(recorded, name, env, shells);

    let cwd = session.cwd.path();
    let may_differ = has_project_file(cwd) || !unexplained.iter().all(|name| has(&pane.env, name));
    let base = if may_differ && cwd.is_dir() { shells.pane_in(cwd) } else { pane.clone() };
    if !base.answered {
        return None;
    }
    explain(&mut unexplained, Source::Shell, &|name| has(&pane.env, name) && has(&base.env, name));
    explain(&mut unexplained, Source::Directory, &|name| has(&base.env, name));
    let is_new_in_each_shell = |name: &str| {
        let differs = |first| shells.pane_again().env.get(name).is_some_and(|next| next != first);
        pane.env.get(name).is_some_and(differs)
    };
    explain(&mut unexplained, Source::Shell, &is_new_in_each_shell);
    let is_from_login = |name: &str| !base.env.contains_key(name) && has(&shells.login().env, name);
    explain(&mut unexplained, Source::Login, &is_from_login);

    for name in of_session(base.env.clone()).into_keys() {
        let had = recorded.env.contains_key(&name) || recorded.variables.hashes.contains_key(&name);
        if !had && !classes.is_storage(&name) {
            launch.variables.sources.entry(name).or_insert(Source::Unset);
        }
    }
    launch.variables.shell_path = base.env.get("PATH").cloned();
    launch.variables.stage = Stage::Sourced;
    Some(launch)
}
