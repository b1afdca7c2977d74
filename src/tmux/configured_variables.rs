//! The variables that the user's tmux.conf gives every pane.

use std::fs;

use crate::model::{Environment, OsText};

/// Returns those that are set to a plain value, a path or other variables. Only a running server could work out the others.
pub fn configured_variables(env: &Environment) -> Environment {
    let home = env.get("HOME").cloned().unwrap_or_default();
    let xdg = env.get("XDG_CONFIG_HOME").map(OsText::path).filter(|path| path.is_absolute());
    // tmux reads all of these, in this order.
    let mut files = vec![home.path().join(".tmux.conf")];
    files.extend(xdg.map(|config| config.join("tmux/tmux.conf")));
    files.push(home.path().join(".config/tmux/tmux.conf"));
    files.dedup();
    let mut variables = Environment::new();
    for file in files {
        for line in fs::read_to_string(file).unwrap_or_default().lines() {
            if let Some([command, option, name, value]) = shlex::split(line).as_deref()
                && matches!((&**command, &**option), ("set-environment" | "setenv", "-g"))
            {
                let lookup =
                    |name: &str| variables.get(name).or(env.get(name)).map(OsText::to_string);
                let home = || Some(home.to_string());
                let value =
                    shellexpand::full_with_context_no_errors(value, home, lookup).into_owned();
                variables.extend(
                    (!value.contains(['$', '#'])).then(|| (name.clone(), OsText::new(value))),
                );
            }
        }
    }
    variables
}
