//! Builds the environment for a launch, and says what it lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::classes::Classes;
use super::path::replace_shells_part;
use super::shells::{Answer, Shells};
use super::trace::{classes_of, is_as_recorded};
use crate::agents::Agent;
use crate::host::parallel;
use crate::model::{
    Difference, Environment, Launch, OsText, ProblemKind, Session, Source, Stage, shell,
};

/// How many shells are asked at once.
const PARALLEL_SHELLS: usize = 8;

#[derive(Clone, Default)]
pub struct Rebuilt {
    pub env: Environment,
    pub differences: Vec<Difference>,
    /// The variables that the session had and `env` has not.
    pub left_out: BTreeSet<String>,
    /// The hashes of what it is given, since a key may have been rotated.
    pub new_hashes: BTreeMap<String, String>,
    /// The shell's PATH, if that has changed and the session's has followed it.
    pub new_shell_path: Option<OsText>,
}

/// Why a variable cannot come back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lack {
    NotStored,
    NotInShell,
    NotInDirectory,
    NotImported,
    OtherAddress,
}

/// Asks the shell in the directory of each session that needs it, several at a time.
pub fn ask_directories<'a>(sessions: impl IntoIterator<Item = &'a Session>, shells: &Shells) {
    let needing = sessions.into_iter().filter(|session| needs_directory(session, shells));
    let directories = Vec::from_iter(BTreeSet::from_iter(needing.map(|s| s.cwd.path())));
    for some in directories.chunks(PARALLEL_SHELLS) {
        parallel::map(some, |directory| shells.pane_in(directory));
    }
}

fn needs_directory(session: &Session, shells: &Shells) -> bool {
    let (launch, variables) = (&session.launch, &session.launch.variables);
    let is_not_found = |(name, hash): (&String, &String)| {
        !variables.sources.contains_key(name)
            && shells.kept(hash).is_none()
            && !is_as_recorded(launch, name, shells.pane().env.get(name), shells)
    };
    session.cwd.path().is_dir()
        && (variables.sources.values().any(|source| *source == Source::Directory)
            || variables.hashes.iter().any(is_not_found))
}

/// Returns what a new pane in the session's directory would have, under the session's own values.
/// The variables in `set_later` are left to a launcher.
pub fn rebuild(
    agent: &dyn Agent,
    session: &Session,
    shells: &Shells,
    set_later: &[String],
) -> Rebuilt {
    let (launch, variables) = (&session.launch, &session.launch.variables);
    let classes = classes_of(agent, session);
    let base = match needs_directory(session, shells) {
        true => shells.pane_in(session.cwd.path()),
        false => shells.pane(),
    };
    let mut rebuilt = Rebuilt { env: base.env.clone(), ..Rebuilt::default() };
    // What was unset stays unset: a key that the session did not have would replace its login.
    rebuilt.env.retain(|name, _| {
        matches!(name.as_str(), "HOME" | "PATH")
            || !(classes.is_setting(name) || classes.is_key(name))
    });
    for (name, value) in &launch.env {
        if classes.is_setting(name) || !set_later.contains(name) {
            rebuilt.env.insert(name.clone(), value.clone());
        }
    }

    let dropped = agent.dropped_variables(session);
    let names = variables.sources.keys().chain(variables.hashes.keys()).chain(&launch.credentials);
    let mut lacking: BTreeMap<(bool, Lack), Vec<&str>> = BTreeMap::new();
    for name in BTreeSet::from_iter(names) {
        let found = match variables.sources.get(name) {
            Some(Source::Unset) => {
                rebuilt.env.remove(name);
                continue;
            }
            _ => find_value(launch, name, &base, &classes, shells),
        };
        match found {
            Ok(value) => {
                if variables.hashes.contains_key(name) {
                    rebuilt.new_hashes.insert(name.clone(), shells.hasher().hash(name, &value));
                }
                rebuilt.env.insert(name.clone(), value);
            }
            Err(_) if set_later.contains(name) || dropped.contains(name) => {}
            Err(lack) => {
                // Another value must never take its place.
                rebuilt.env.remove(name);
                rebuilt.left_out.insert(name.clone());
                if !variables.left_out.contains(name) {
                    lacking.entry((!classes.is_key(name), lack)).or_default().push(name);
                }
            }
        }
    }
    rebuilt.env.retain(|name, _| !dropped.contains(name));
    for ((is_harmless, lack), names) in lacking {
        let (what, fix) = describe(lack, &names, session);
        rebuilt.differences.push(match is_harmless {
            true => Difference::named(what, fix),
            false => Difference::stopping(ProblemKind::Credential, what, fix),
        });
    }

    if let (Some(path), Some(then), Some(now)) =
        (launch.env.get("PATH"), &variables.shell_path, base.env.get("PATH"))
        && base.answered
        && now != then
    {
        rebuilt.env.insert("PATH".into(), replace_shells_part(path, then, now));
        rebuilt.new_shell_path = Some(now.clone());
    }
    rebuilt
}

fn find_value(
    launch: &Launch,
    name: &str,
    base: &Answer,
    classes: &Classes,
    shells: &Shells,
) -> Result<OsText, Lack> {
    let variables = &launch.variables;
    let hash = variables.hashes.get(name);
    let same_in = |env: &Environment| {
        let is_same = hash.is_some() && is_as_recorded(launch, name, env.get(name), shells);
        env.get(name).filter(|_| is_same).cloned()
    };
    let follow = |env: &Environment, lack: Lack| {
        let value = env.get(name).ok_or(lack)?;
        // A new key may be for the shell's new address, and the session keeps its old one.
        if classes.is_key(name)
            && same_in(env).is_none()
            && !has_same_addresses(launch, env, classes, shells)
        {
            return Err(Lack::OtherAddress);
        }
        Ok(value.clone())
    };
    let followed = match variables.sources.get(name) {
        Some(Source::NotImported) => Err(Lack::NotImported),
        Some(Source::Login) => follow(&shells.login().env, Lack::NotInShell),
        // With its hook not run, the directory has the value that is meant for everywhere else.
        Some(Source::Directory) if base.env.get(name) == shells.pane().env.get(name) => {
            Err(Lack::NotInDirectory)
        }
        Some(Source::Directory) => follow(&base.env, Lack::NotInDirectory),
        None if hash.is_some() => Err(Lack::NotStored),
        _ => follow(&base.env, Lack::NotInShell),
    };
    followed.or_else(|lack| {
        let mut at_hand = [&base.env].into_iter().chain(shells.at_hand());
        let from_login = || (variables.stage == Stage::Recorded).then(|| shells.login());
        (at_hand.find_map(same_in))
            .or_else(|| shells.kept(hash?).cloned())
            .or_else(|| same_in(&from_login()?.env))
            .ok_or(lack)
    })
}

/// Whether an environment sends the agent to the addresses that the session used.
fn has_same_addresses(
    launch: &Launch,
    env: &Environment,
    classes: &Classes,
    shells: &Shells,
) -> bool {
    let names = env.keys().chain(launch.env.keys()).chain(launch.variables.hashes.keys());
    let is_unknown = |name: &String| {
        launch.credentials.contains(name) && !launch.variables.hashes.contains_key(name)
    };
    let mut addresses = names.filter(|name| classes.is_address(name) && !is_unknown(name));
    addresses.all(|name| is_as_recorded(launch, name, env.get(name), shells))
}

/// What is lacking, and what to do about it.
fn describe(lack: Lack, names: &[&str], session: &Session) -> (String, String) {
    let list = names.join(", ");
    let with_values = |verb| {
        let assignments: Vec<_> = names.iter().map(|name| format!("{name}=… ")).collect();
        assignments.concat() + &shell::okaeri(verb, &session.label(), &[])
    };
    let (why, fix) = match lack {
        Lack::NotStored if session.is_live() => (
            "which your shell does not set to that value",
            format!(
                "export that value in your profile or the project's .envrc, or have okaeri store it: put environment.keep = {names:?} in its config"
            ),
        ),
        Lack::NotStored => (
            "which your shell does not set to that value",
            format!("give the same value again: {}", with_values("restore")),
        ),
        Lack::NotInShell => {
            ("which the login shell does not set", format!("export {list} in your shell's profile"))
        }
        Lack::NotInDirectory => (
            "which your shell no longer sets in its directory",
            format!("if direnv should: direnv allow {}", shell::line([&session.cwd])),
        ),
        Lack::NotImported => (
            "which was set by hand on the other machine",
            "open the conversation by hand, with that set".into(),
        ),
        Lack::OtherAddress => (
            "and the one that your shell has now may be meant for another address",
            "open the conversation by hand, with the key and the address that belong together"
                .into(),
        ),
    };
    (format!("it had {list}, {why}"), fix)
}
