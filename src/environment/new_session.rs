//! The environment of a session that okaeri starts.

use std::collections::BTreeSet;
use std::path::Path;

use super::inherited::current;
use super::path::{replace_shells_part, with_projects_part};
use super::shells::Shells;
use crate::host;
use crate::model::Environment;

/// Returns the caller's environment as it would be after a `cd` to the directory and a new prompt.
/// A caller with no terminal, such as a service or cron, gets the shell's variables too.
pub fn for_new_session(directory: &Path, shells: &Shells) -> Environment {
    let (home, mut env) = (shells.pane(), current());
    if host::own_environment().get("TERM").is_none_or(|term| term == "dumb") && home.answered {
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
        env.remove(name);
        env.extend(value.map(|value| (name.clone(), value)));
    }
    env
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
        env.remove(name);
        env.extend(value.map(|value| (name.clone(), value)));
    }
}

fn differing<'a>(one: &'a Environment, other: &'a Environment) -> BTreeSet<&'a String> {
    one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name)).collect()
}
