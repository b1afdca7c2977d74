//! Writes an environment into a launch, with no secret in it.

use super::classes::Classes;
use super::inherited::of_session;
use crate::agents::Description;
use crate::model::{Environment, Launch, Source, Stage, Variables};
use crate::store::Hasher;

/// Records every variable of a session: by value if that is plainly no secret, or else by hash.
pub fn record(launch: &mut Launch, description: &Description, env: Environment, hasher: &Hasher) {
    let classes = Classes::new(description, Vec::new());
    launch.variables = Variables { stage: Stage::Recorded, ..Variables::default() };
    (launch.env, launch.credentials) = Default::default();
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

/// The variables of an environment that are part of a session, whether by value or by hash.
pub fn recordable(env: &Environment) -> Environment {
    of_session(env.clone())
}

/// The agent's settings in an environment, without any that may hold a secret.
pub fn settings(description: &Description, env: &Environment) -> Environment {
    let classes = Classes::new(description, Vec::new());
    let mut env = env.clone();
    env.retain(|name, value| classes.is_setting(name) && classes.is_plain(name, value));
    env
}

/// What another machine's variables become here, given the values that are imported. Its hashes
/// mean nothing here, and what its shell set is left to this machine's.
pub fn for_import(old: &Launch, imported: &Environment) -> Variables {
    let Variables { stage, sources, hashes, left_out, .. } = &old.variables;
    let mut variables = Variables { left_out: left_out.clone(), ..Variables::default() };
    for name in old.env.keys().chain(hashes.keys()).chain(sources.keys()) {
        let source = match sources.get(name) {
            _ if *stage == Stage::Partial || name == "PATH" || imported.contains_key(name) => {
                continue;
            }
            Some(source @ (Source::Directory | Source::NotImported)) => *source,
            None if *stage == Stage::Traced || !old.credentials.contains(name) => {
                Source::NotImported
            }
            _ => continue,
        };
        variables.sources.insert(name.clone(), source);
    }
    variables
}
