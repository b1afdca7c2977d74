//! Builds the environment for a launch: what came from the shell follows it, and what was set by
//! hand stays as it was.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use super::classes::Classes;
use super::inherited::{SSH_AGENT, is_in, of_session, only, set};
use super::lacks::{self, Lack};
use super::path::{replace_shells_part, with_virtual_environment};
use super::shells::{Answer, Shells};
use super::trace::{has_project_file, is_as_recorded, is_blocked_by_direnv};
use crate::agents::Agent;
use crate::host::parallel;
use crate::model::{Difference, Environment, Launch, OsText, Session, Source, Stage};
use crate::store::harmless::takes_a_secret;

/// How many shells are asked at once.
const PARALLEL_SHELLS: usize = 8;

pub struct Rebuilt {
    pub env: Environment,
    pub differences: Vec<Difference>,
    /// The session's launch as it is to be recorded once it runs with `env`.
    pub launch: Launch,
    /// The shell's PATH has changed, and the session's has followed it.
    pub has_new_path: bool,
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
            && !is_as_recorded(launch, name, &shells.pane().env, shells)
    };
    session.cwd.path().is_dir()
        && (variables.sources.values().any(|source| *source == Source::Directory)
            || variables.hashes.iter().any(is_not_found)
            || has_project_file(session.cwd.path()))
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
    let base = match needs_directory(session, shells) {
        true => shells.pane_in(session.cwd.path()),
        false => shells.pane(),
    };
    let (classes, env, after) = (Classes::of(agent, session), base.env.clone(), launch.clone());
    let (lacking, is_blocked_by_direnv) = Default::default();
    let mut build =
        Build { launch, classes, shells, base, env, after, lacking, is_blocked_by_direnv };
    build.drop_what_it_never_had();

    let names = launch.env.keys().chain(variables.sources.keys()).chain(variables.hashes.keys());
    let mut names = BTreeSet::from_iter(names.chain(&launch.credentials));
    names.retain(|name| {
        !set_later.contains(name)
            || !launch.env.contains_key(*name)
            || build.classes.is_setting(name)
    });
    // Which key may be used depends on the addresses, so those are settled first.
    let (keys, others): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| build.is_key(name));
    others.into_iter().for_each(|name| build.take(name));
    build.settle_addresses();
    keys.into_iter().for_each(|name| build.take(name));

    let dropped = agent.dropped_variables(session);
    build.lacking.retain(|name, _| !set_later.contains(name) && !dropped.contains(name));
    let has_new_path = build.follow_path();
    build.note_what_has_followed(set_later);
    build.keep_ssh_agent();
    let Build { mut env, mut after, mut lacking, classes, .. } = build;
    env.retain(|name, _| !dropped.contains(name));
    after.variables.left_out =
        lacking.keys().filter(|name| !env.contains_key(*name)).cloned().collect();
    after.variables.left_out.retain(|name| lacking[name].may_come_back());
    lacking.retain(|name, _| !variables.left_out.contains(name));
    let differences = lacks::describe(&lacking, &classes, session);
    Rebuilt { env, differences, launch: after, has_new_path }
}

struct Build<'a> {
    launch: &'a Launch,
    classes: Classes<'a>,
    shells: &'a Shells,
    /// What a new pane in the session's directory has.
    base: Arc<Answer>,
    env: Environment,
    after: Launch,
    lacking: BTreeMap<String, Lack>,
    is_blocked_by_direnv: OnceCell<bool>,
}

impl Build<'_> {
    fn is_key(&self, name: &str) -> bool {
        self.classes.is_key(name) && !self.classes.is_address(name)
    }

    fn is_as_before(&self, name: &str, env: &Environment) -> bool {
        is_as_recorded(self.launch, name, env, self.shells)
    }

    /// Until the sources are known, a setting that the shell has may have been unset on purpose.
    fn drop_what_it_never_had(&mut self) {
        let (classes, is_sourced) = (&self.classes, self.launch.variables.stage == Stage::Sourced);
        self.env.retain(|name, _| {
            let may_follow = is_sourced || !(classes.is_setting(name) || classes.is_key(name));
            is_in("HOME PATH", name) || may_follow && !classes.is_storage(name)
        });
    }

    fn take(&mut self, name: &str) {
        let found = self.follow(name).or_else(|lack| self.find_same(name).map(Some).ok_or(lack));
        if let Err(lack) = found {
            self.lacking.insert(name.into(), lack);
        }
        // Another value must never take the place of one that is lacking.
        set(&mut self.env, name, found.ok().flatten());
    }

    /// The value that a variable's source gives now. Nothing if that is to leave it unset.
    fn follow(&self, name: &str) -> Result<Option<OsText>, Lack> {
        let (variables, is_key) = (&self.launch.variables, self.is_key(name));
        let source = variables.sources.get(name);
        let from = |env: &Environment, answered: bool, lack| match env.get(name) {
            None if answered && source.is_some() && !is_key => Ok(None),
            None => Err(lack),
            Some(_) if is_key && !self.is_as_before(name, env) && !self.has_its_addresses(env) => {
                Err(Lack::OtherAddress)
            }
            value => Ok(value.cloned()),
        };
        let is_as_at_home =
            |name: &str| self.base.env.get(name) == self.shells.pane().env.get(name);
        let has_hook_run = || {
            let is_shells = |name: &String| variables.sources.get(name) == Some(&Source::Shell);
            let is_projects =
                |name: &String| name != "PATH" && !is_shells(name) && !is_as_at_home(name);
            // Another hook, such as mise's, may have run though direnv's has not.
            of_session(self.base.env.clone()).keys().any(is_projects)
                && !self.is_blocked_by_direnv.get_or_init(|| is_blocked_by_direnv(&self.base.env))
        };
        match source {
            Some(Source::Unset) => Ok(None),
            None if self.launch.env.contains_key(name) => Ok(self.launch.env.get(name).cloned()),
            None if variables.hashes.contains_key(name) => Err(Lack::NotStored),
            Some(Source::NotImported) => {
                let typed =
                    self.shells.typed().filter(|env| env.get(name) != self.base.env.get(name));
                from(typed.ok_or(Lack::NotImported)?, false, Lack::NotImported)
            }
            Some(Source::Login) => {
                let login = self.shells.login();
                from(&login.env, login.answered, Lack::NotInShell)
            }
            // With its hook not run, the directory has the value that is meant for everywhere else.
            Some(Source::Directory) if is_as_at_home(name) && (is_key || !has_hook_run()) => {
                Err(Lack::NotInDirectory)
            }
            _ => from(&self.base.env, self.base.answered, Lack::NotInShell),
        }
    }

    /// The very value that the session had, from wherever that can be had.
    fn find_same(&self, name: &str) -> Option<OsText> {
        let variables = &self.launch.variables;
        let Some(hash) = variables.hashes.get(name) else {
            return self.launch.env.get(name).cloned();
        };
        let same_in =
            |env: &Environment| env.get(name).filter(|_| self.is_as_before(name, env)).cloned();
        let from_login = || (variables.stage == Stage::Recorded).then(|| self.shells.login());
        ([&self.base.env].into_iter().chain(&self.shells.at_hand).find_map(same_in))
            .or_else(|| self.shells.kept(hash).cloned())
            .or_else(|| same_in(&from_login()?.env))
    }

    /// The agent's addresses in an environment, in this launch, and on record.
    fn addresses<'e>(&'e self, env: &'e Environment) -> BTreeSet<&'e String> {
        let (launch, hashes) = (self.launch, &self.launch.variables.hashes);
        let names = env.keys().chain(self.env.keys()).chain(launch.env.keys()).chain(hashes.keys());
        // An imported record has no hash to compare with.
        let is_unknown =
            |name: &String| launch.credentials.contains(name) && !hashes.contains_key(name);
        names.filter(|name| self.classes.is_address(name) && !is_unknown(name)).collect()
    }

    /// Whether the keys in an environment are for the addresses that this launch uses.
    fn has_its_addresses(&self, env: &Environment) -> bool {
        self.addresses(env).into_iter().all(|name| env.get(name) == self.env.get(name))
    }

    /// An address follows the shell only together with its keys, and a new key only with an address.
    fn settle_addresses(&mut self) {
        let has_moved = |name: &&String| {
            !self.lacking.contains_key(*name) && !self.is_as_before(name, &self.env)
        };
        let moved: Vec<_> =
            self.addresses(&self.env).into_iter().filter(has_moved).cloned().collect();
        let (variables, maker) =
            (&self.launch.variables, |name: &str| name.split('_').next().map(str::to_owned));
        let is_related = |key: &&String| {
            self.is_key(key)
                && (self.classes.replaces_login(key)
                    || moved.iter().any(|name| maker(name) == maker(key)))
        };
        let had = |key: &String| {
            variables.hashes.contains_key(key) || self.launch.credentials.contains(key)
        };
        let keys =
            BTreeSet::from_iter(self.env.keys().chain(variables.hashes.keys()).filter(is_related));
        let is_new = |key: &&String| match variables.sources.get(*key) {
            Some(Source::Shell | Source::Directory) => {
                self.env.contains_key(*key) && !self.is_as_before(key, &self.env)
            }
            source => source.is_none() && !had(key),
        };
        let is_key_flag =
            |word: &OsText| takes_a_secret(word.to_string().split('=').next().unwrap_or_default());
        let has_key_flag = self.launch.args.iter().any(is_key_flag);
        if !moved.is_empty() && !keys.is_empty() && keys.iter().all(is_new) && !has_key_flag {
            return;
        }
        let is_for_other_address = !moved.is_empty() || !self.has_its_addresses(&self.base.env);
        let is_added = |key: &&String| {
            let is_unwanted = is_for_other_address || self.classes.replaces_login(key);
            self.is_key(key) && is_unwanted && !had(key) && is_new(key)
        };
        let added: Vec<_> = self.env.keys().filter(is_added).cloned().collect();
        for name in moved.into_iter().chain(added) {
            let old = self.find_same(&name);
            let is_lost = old.is_none() && self.launch.variables.hashes.contains_key(&name);
            self.lacking
                .insert(name.clone(), if is_lost { Lack::NotStored } else { Lack::NotFollowed });
            self.after.variables.sources.remove(&name);
            if old.is_none() && !is_lost {
                self.after.variables.sources.insert(name.clone(), Source::Unset);
            }
            set(&mut self.env, &name, old);
        }
    }

    /// Returns whether the shell's PATH has changed.
    fn follow_path(&mut self) -> bool {
        let (then, now) = (self.launch.variables.shell_path.as_ref(), self.base.env.get("PATH"));
        let changed = then.zip(now).filter(|(then, now)| self.base.answered && then != now);
        if let (Some(path), Some((then, now))) = (self.launch.env.get("PATH"), changed) {
            self.env.insert("PATH".into(), replace_shells_part(path, then, now));
            self.after.variables.shell_path = Some(now.clone());
        }
        if let Some(gone) = with_virtual_environment(&mut self.env) {
            self.lacking.insert(gone.into(), Lack::DirectoryGone);
        }
        changed.is_some()
    }

    /// Brings the record in line with what the shell has given, and notes what that changes.
    fn note_what_has_followed(&mut self, set_later: &[String]) {
        let (before, given) = (&self.launch.variables, of_session(self.env.clone()));
        let is_own = |name: &String| {
            let had = self.launch.env.contains_key(name) || before.hashes.contains_key(name);
            had && !self.after.variables.sources.contains_key(name)
        };
        let mut names = BTreeSet::from_iter(given.keys().chain(before.sources.keys()));
        names.retain(|name| {
            !is_own(name) && !self.lacking.contains_key(*name) && !set_later.contains(name)
        });
        for name in names {
            let (value, source) = (given.get(name), before.sources.get(name).copied());
            // Only a whole record shows that a variable is new to the session.
            let is_whole = matches!(before.stage, Stage::Recorded | Stage::Sourced);
            if source == Some(Source::Unset) || source.is_none() && !is_whole {
                continue;
            }
            if self.classes.chooses_provider(name)
                && before.stage == Stage::Sourced
                && !self.is_as_before(name, &given)
            {
                self.lacking.insert(name.clone(), Lack::Changed);
            }
            let is_shells = self.shells.pane().env.get(name) == value;
            let after = &mut self.after;
            after.env.remove(name);
            after.variables.hashes.remove(name);
            after.variables.sources.remove(name);
            after.credentials.retain(|key| key != name || value.is_some());
            let Some(value) = value else { continue };
            let source = match source {
                None if is_shells => Some(Source::Shell),
                None => Some(Source::Directory),
                // It has been given by hand.
                Some(Source::NotImported) => None,
                known => known,
            };
            after.variables.sources.extend(source.map(|source| (name.clone(), source)));
            if source.is_some() && !self.classes.is_compared(name) {
                continue;
            } else if self.classes.is_plain(name, value) {
                after.env.insert(name.clone(), value.clone());
            } else {
                after.variables.hashes.insert(name.clone(), self.shells.hasher().hash(name, value));
            }
        }
    }

    fn keep_ssh_agent(&mut self) {
        let own = &self.launch.variables.ssh_agent;
        if own.get("SSH_AUTH_SOCK").is_some_and(|socket| UnixStream::connect(socket.path()).is_ok())
        {
            self.env.retain(|name, _| !is_in(SSH_AGENT, name));
            self.env.extend(own.clone());
        }
        self.after.variables.ssh_agent = only(SSH_AGENT, &self.env);
    }
}
