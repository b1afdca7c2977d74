//! Finds out which of a session's variables come from the user's shell.

use super::classes::Classes;
use super::inherited::of_session;
use super::shells::Shells;
use crate::agents::Agent;
use crate::model::{Environment, Launch, OsText, Session, Source, Stage};

/// The classes of a session's variables.
pub fn classes_of<'a>(agent: &'a dyn Agent, session: &Session) -> Classes<'a> {
    let mut keys = agent.key_variables(session);
    keys.extend_from_slice(&session.launch.credentials);
    Classes::new(agent.description(), keys)
}

/// Whether a value is the one that the session had. Nothing stands for unset.
pub fn is_as_recorded(
    launch: &Launch,
    name: &str,
    value: Option<&OsText>,
    shells: &Shells,
) -> bool {
    match (launch.variables.hashes.get(name), value) {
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
    let classes = classes_of(agent, session);
    let mut launch = recorded.clone();
    let stored = recorded.env.keys().filter(|name| !classes.is_setting(name));
    let mut unexplained: Vec<_> = stored.chain(recorded.variables.hashes.keys()).collect();
    let mut explain = |unexplained: &mut Vec<&String>, source, test: &dyn Fn(&str) -> bool| {
        for name in unexplained.extract_if(.., |name| test(name)) {
            launch.variables.sources.insert(name.clone(), source);
            launch.env.remove(name);
            if !classes.is_key(name) {
                launch.variables.hashes.remove(name);
            }
        }
    };
    let has = |env: &Environment, name: &str| is_as_recorded(recorded, name, env.get(name), shells);

    explain(&mut unexplained, Source::Shell, &|name| has(&pane.env, name));
    let mut base = pane.clone();
    if !unexplained.is_empty() && session.cwd.path().is_dir() {
        let (there, count) = (shells.pane_in(session.cwd.path()), unexplained.len());
        explain(&mut unexplained, Source::Directory, &|name| has(&there.env, name));
        if unexplained.len() < count {
            base = there;
        }
    }
    let is_new_in_each_shell = |name: &str| {
        let differs = |first| shells.pane_again().env.get(name).is_some_and(|next| next != first);
        pane.env.get(name).is_some_and(differs)
    };
    explain(&mut unexplained, Source::Shell, &is_new_in_each_shell);
    let is_from_login =
        |name: &str| !recorded.env.contains_key(name) && has(&shells.login().env, name);
    explain(&mut unexplained, Source::Login, &is_from_login);

    for name in of_session(base.env.clone()).into_keys() {
        let had = recorded.env.contains_key(&name) || recorded.variables.hashes.contains_key(&name);
        if !had && !classes.is_setting(&name) && !classes.is_key(&name) {
            launch.variables.sources.insert(name, Source::Unset);
        }
    }
    launch.variables.shell_path = base.env.get("PATH").cloned();
    launch.variables.stage = Stage::Traced;
    Some(launch)
}
