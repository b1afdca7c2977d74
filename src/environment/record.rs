//! Writes an environment into a launch, with no secret in it.

use std::path::Path;

use super::classes::Classes;
use super::inherited::{SSH_AGENT, is_in, of_session, only};
use super::shells::{GIVEN, Shells};
use crate::agents::Description;
use crate::model::{Environment, Launch, Source, Stage, Variables};
use crate::store::Hasher;

/// Records every variable of a session: by value if that is plainly no secret, or else by hash.
pub fn record(launch: &mut Launch, description: &Description, env: Environment, hasher: &Hasher) {
    let classes = Classes::new(description, Vec::new());
    launch.variables = Variables { stage: Stage::Recorded, ..Variables::default() };
    (launch.env, launch.credentials) = Default::default();
    launch.variables.ssh_agent = only(SSH_AGENT, &env);
    for (name, value) in of_session(env) {
        if classes.is_plain(&name, &value) {
            launch.env.insert(name, value);
            continue;
        }
        if classes.is_key(&name) || classes.is_setting(&name) {
            launch.credentials.push(name.clone());
        }
        launch.variables.hashes.insert(name.clone(), hasher.hash(&name, &value));
    }
}

/// The agent's settings in an environment, without any that may hold a secret.
pub fn settings(description: &Description, env: &Environment) -> Environment {
    let classes = Classes::new(description, Vec::new());
    let mut env = env.clone();
    env.retain(|name, value| classes.is_setting(name) && classes.is_plain(name, value));
    env
}

/// The variables of another machine that may be set here: the agent's settings, and single words
/// that cannot make a program load or run anything.
pub fn importable(description: &Description, env: &Environment) -> Environment {
    const RUN_CODE: &str = "LD_* DYLD_* BASH_ENV ENV *PATH *_COMMAND *_OPTIONS *OPT *EDITOR *PAGER";
    let classes = Classes::new(description, Vec::new());
    let mut words = of_session(env.clone());
    words.retain(|name, value| {
        let is_word = !value.bytes().trim_ascii().iter().any(|byte| b"/ $`".contains(byte));
        is_word && !is_in(RUN_CODE, name) && classes.is_plain(name, value)
    });
    words.extend(settings(description, env));
    words
}

/// PATH, and the variables that say where the agent stores its conversations.
pub fn storage_and_path(description: &Description, env: &Environment) -> Environment {
    let (classes, mut env) = (Classes::new(description, Vec::new()), env.clone());
    env.retain(|name, _| name == "PATH" || classes.is_storage(name));
    env
}

/// Gives a launch the variables of a new pane in that directory, except those that say where its
/// conversation is stored.
pub fn refresh(launch: &mut Launch, description: &Description, directory: &Path, shells: &Shells) {
    let classes = Classes::new(description, Vec::new());
    let mut env = shells.pane_in(directory).env.clone();
    // With the old PATH as the shell's earlier one, the agent's program follows the new one too.
    env.retain(|name, _| name != "PATH" && !classes.is_storage(name) && !is_in(SSH_AGENT, name));
    env.extend(storage_and_path(description, &launch.env));
    record(launch, description, env, shells.hasher());
    launch.variables.shell_path = launch.env.get("PATH").cloned();
    launch.examined = false;
}

/// What another machine's variables become here, given the values that are imported. Its hashes
/// mean nothing here, and what its shell set is left to this machine's.
pub fn for_import(old: &Launch, imported: &Environment) -> Variables {
    let Variables { stage, sources, hashes, left_out, .. } = &old.variables;
    let mut variables = Variables { left_out: left_out.clone(), ..Variables::default() };
    for name in old.env.keys().chain(hashes.keys()).chain(sources.keys()) {
        let source = match sources.get(name) {
            _ if *stage == Stage::Partial || name == "PATH" || is_in(GIVEN, name) => continue,
            Some(source @ (Source::Directory | Source::NotImported)) => *source,
            _ if imported.contains_key(name) => continue,
            None if *stage != Stage::Recorded || !old.credentials.contains(name) => {
                Source::NotImported
            }
            _ => continue,
        };
        variables.sources.insert(name.clone(), source);
    }
    variables
}
