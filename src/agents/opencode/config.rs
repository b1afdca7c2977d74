//! The config files, in which `{env:NAME}` stands for a variable, most often a provider's key.

use std::fs;
use std::path::Path;

use crate::model::Environment;

/// The variables that the config files of a session name. `name` is `opencode`, or that of a fork.
pub fn variables(name: &str, env: &Environment, cwd: &Path) -> Vec<String> {
    let path = |variable: &str| Some(env.get(variable)?.path().to_owned());
    let own = |suffix| path(&format!("{}_{suffix}", name.to_uppercase()));
    let global = path("XDG_CONFIG_HOME").or_else(|| Some(path("HOME")?.join(".config")));
    let mut directories: Vec<_> = global.map(|base| base.join(name)).into_iter().collect();
    directories.extend(own("CONFIG_DIR"));
    for directory in cwd.ancestors() {
        directories.extend([directory.to_owned(), directory.join(format!(".{name}"))]);
    }
    let mut files: Vec<_> = own("CONFIG").into_iter().collect();
    for directory in directories {
        files.extend(["json", "jsonc"].map(|ending| directory.join(format!("{name}.{ending}"))));
    }

    let mut names = Vec::new();
    for text in files.iter().filter_map(|file| fs::read_to_string(cwd.join(file)).ok()) {
        let named = text.split("{env:").skip(1).filter_map(|rest| rest.split_once('}'));
        names.extend(named.map(|(name, _)| name.to_owned()));
    }
    names
}
