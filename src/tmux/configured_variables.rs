//! The variables that the user's tmux.conf gives every pane.

use std::fs;

use crate::model::{Environment, OsText};

/// Returns those that are set to a plain value. Only a running server could work out the others.
pub fn configured_variables(env: &Environment) -> Environment {
    let home = env.get("HOME").cloned().unwrap_or_default();
    let config =
        env.get("XDG_CONFIG_HOME").map_or(home.path().join(".config"), |set| set.path().into());
    let mut variables = Environment::new();
    for file in [home.path().join(".tmux.conf"), config.join("tmux/tmux.conf")] {
        for line in fs::read_to_string(file).unwrap_or_default().lines() {
            if let Some([command, option, name, value]) = shlex::split(line).as_deref()
                && matches!((&**command, &**option), ("set-environment" | "setenv", "-g"))
                && !value.contains(['$', '~'])
            {
                variables.insert(name.clone(), OsText::new(value));
            }
        }
    }
    variables
}
