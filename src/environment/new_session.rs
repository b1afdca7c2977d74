//! The environment of a session that okaeri starts.

use std::collections::BTreeSet;
use std::path::Path;

use super::inherited::{current, set, without_markers};
use super::path::{replace_shells_part, with_projects_part};
use super::shells::Shells;
use crate::agents::{self, Recognition};
use crate::host::{self, Process, Processes};
use crate::model::Environment;

/// Returns the caller's environment as it would be after a `cd` to the directory and a new prompt.
/// A caller that was not typed into a shell here, such as a service, cron or another host, gets
/// the shell's variables too.
pub fn for_new_session(directory: &Path, shells: &Shells, is_for_other_host: bool) -> Environment {
    let (home, mut env) = (shells.pane(), current());
    leave_agent(&mut env);
    let has_terminal = host::own_environment().get("TERM").is_some_and(|term| term != "dumb");
    if (is_for_other_host || !has_terminal) && home.answered {
        let caller = std::mem::replace(&mut env, home.env.clone());
        env.extend(caller.into_iter().filter(|(name, _)| name != "PATH"));
    }
    let is_in_a_project = ["DIRENV_DIR", "__MISE_DIFF"].iter().any(|name| env.contains_key(*name));
    if is_in_a_project && let Ok(here) = std::env::current_dir() {
        leave_project(&mut env, &shells.pane_in(&here).env, &home.env);
    }
    let project = shells.pane_in(directory);
    for name in differing(&project.env, &home.env) {
        let value = match (env.get(name), home.env.get(name), project.env.get(name)) {
            (Some(path), Some(home), Some(project)) if name == "PATH" => {
                Some(with_projects_part(path, home, project))
            }
            (.., value) => value.cloned(),
        };
        set(&mut env, name, value);
    }
    env
}

/// Undoes what an agent that runs this command has set for its tools, such as the `env` of its
/// project's settings. What the command line itself sets is kept.
fn leave_agent(env: &mut Environment) {
    let (Ok(processes), kinds) = (Processes::all(), agents::all()) else { return };
    let Some(own) = processes.get(std::process::id()) else { return };
    let is_agent = |process: &Process| {
        kinds.iter().any(|kind| !matches!(kind.recognise(process, &processes), Recognition::No))
    };
    let ancestors: Vec<_> = processes.ancestors(own).collect();
    let Some(&[tool, agent]) = ancestors.windows(2).find(|pair| is_agent(pair[1])) else { return };
    // A program that has taken the place of the tool's shell has the command line's variables too.
    let is_tools_shell =
        tool.is_shell() && tool.argv().iter().any(|word| word == "-c" || word == "-lc");
    if !is_tools_shell || agent.env().is_empty() {
        return;
    }
    let before = without_markers(agent.env().clone());
    for (name, value) in tool.env() {
        if env.get(name) == Some(value) {
            set(env, name, before.get(name).cloned());
        }
    }
}

/// Undoes what the prompt hooks did in the caller's own directory.
fn leave_project(env: &mut Environment, project: &Environment, home: &Environment) {
    for name in differing(project, home) {
        let value = match (env.get(name), project.get(name), home.get(name)) {
            (Some(path), Some(project), Some(home)) if name == "PATH" => {
                Some(replace_shells_part(path, project, home))
            }
            (own, projects, value) if own == projects || name.starts_with("DIRENV_") => {
                value.cloned()
            }
            _ => continue,
        };
        set(env, name, value);
    }
}

fn differing<'a>(one: &'a Environment, other: &'a Environment) -> BTreeSet<&'a String> {
    one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name)).collect()
}
