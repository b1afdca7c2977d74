//! Works out the program and the environment that a session is launched with.

use std::borrow::Cow;
use std::path::Path;
use std::process::Command;

use super::launcher::{self, Replayed};
use super::{changes, missing_directory};
use crate::agents::command_line::{self, Argument};
use crate::agents::{self, Agent, OpenMode};
use crate::environment::{self, Classes, Rebuilt, Shells};
use crate::host::find_program;
use crate::model::{
    Difference, Environment, Identity, Launch, OsText, Problem, ProblemKind, Replay, Session, shell,
};
use crate::store::harmless::takes_a_secret;
use crate::store::masking::masked;
use crate::workspace::exec_pipe::{AfterExit, ExecRequest};

const BY_HAND: &str = "open the conversation by hand, as it was started";

#[derive(Clone)]
pub struct ResolvedCommand {
    pub agent: &'static dyn Agent,
    /// The words before the agent's arguments. The first is a file that exists.
    pub words: Vec<OsText>,
    pub env: Environment,
    pub notes: Vec<String>,
    /// How the session will differ, as far as that is known beforehand.
    pub differences: Vec<Difference>,
    pub(super) launcher: Option<Replayed>,
    /// The session's launch as it is to be recorded once this command has run.
    pub(super) launch_after: Launch,
}

impl ResolvedCommand {
    pub fn new(session: &Session, shells: &Shells) -> Result<Self, Problem> {
        let cannot = |what: String, fix: &str| Problem::new(ProblemKind::Launch, what, fix);
        let agent = agents::named(&session.agent)
            .map_err(|error| cannot(error.to_string(), "upgrade okaeri"))?;
        let launch = &session.launch;
        if !session.cwd.path().is_dir() {
            return Err(missing_directory::problem(session.cwd.path()));
        }
        if let Some(Identity::OtherUser(uid)) = launch.identity {
            let what = format!("it ran as another user (uid {uid}), and would come back as you");
            return Err(cannot(what, "run it in that user's own tmux, with that user's okaeri"));
        }
        let launcher = launcher::choose(launch, &shells.launchers);
        if launch.sandbox.is_some() && launcher.is_none() {
            let what = "it ran in a sandbox that okaeri cannot build again".into();
            let is_script = |replay: &Replay| matches!(replay, Replay::IfListed { .. });
            return Err(match launch.launchers.iter().find(|found| is_script(&found.replay)) {
                Some(script) => {
                    let fix = format!("put launchers = [{:?}] in okaeri's config", script.name);
                    cannot(what, &fix)
                }
                None => cannot(what, "resume it by hand, inside its sandbox"),
            });
        }

        let words = launcher.as_ref().map_or(&launch.command, |launcher| &launcher.words).clone();
        let script = launcher.as_ref().filter(|launcher| launcher.args.is_some());
        let set_later = script.map_or(&[][..], |script| &script.sets);
        let Rebuilt { env, mut differences, launch: launch_after, has_new_path } =
            environment::rebuild(agent, session, shells, set_later);
        differences.extend(agent.foreseen_differences(session));
        if let Some(mode) = changes::mode_for_unknown(session).filter(|_| !session.is_live()) {
            let what = format!(
                "its mode could not be read outside tmux, so it gets the narrowest: {mode}"
            );
            differences.push(Difference::named(what, "switch it back in the session"));
        }
        let mut command =
            Self { agent, words, env, notes: Vec::new(), differences, launcher, launch_after };
        command.fill_in_variables();
        command.find_program(session, shells, has_new_path)?;
        command.compare(launch);
        command.compare_masked_words(session);

        let after = &mut command.launch_after;
        after.env.extend(command.env.get("PATH").map(|path| ("PATH".into(), path.clone())));
        if command.launcher.is_none() {
            after.command.clone_from(&command.words);
        }
        Ok(command)
    }

    fn fill_in_variables(&mut self) {
        for word in &mut self.words {
            if let Some((start, name)) = Replay::variable_in(word) {
                let value = self.env.get(name).map(OsText::bytes).unwrap_or_default();
                *word = OsText::from_bytes(&[start.as_bytes(), value].concat());
            }
        }
    }

    /// Makes the first word a file that exists.
    fn find_program(
        &mut self,
        session: &Session,
        shells: &Shells,
        has_new_path: bool,
    ) -> Result<(), Problem> {
        let cwd = session.cwd.path();
        let own_name = OsText::new(&self.agent.description().name);
        // The words that say what runs: a launcher, a program, or an interpreter and its script.
        let length = if self.launcher.is_some() { 1 } else { self.words.len() };
        let recorded = self.words[..length].last().unwrap_or(&own_name).clone();
        let is_there = length == 1 || length > 1 && recorded.path().exists();
        let as_recorded = self.words.first().filter(|_| is_there);
        let as_recorded = as_recorded.and_then(|first| find_program(first, &self.env, cwd));

        let mut names = Vec::from_iter(is_there.then(|| OsText::from(recorded.file_name())));
        names.extend(self.launcher.is_none().then_some(own_name));
        let find = |env: &Environment| names.iter().find_map(|name| find_program(name, env, cwd));
        let (found, why) = if let Some(program) = as_recorded {
            // A version manager may have moved the shell on to a newer one.
            let follows =
                has_new_path && environment::came_from_shell(&session.launch, recorded.path());
            let newer = if follows { find(&self.env) } else { None };
            let Some(newer) = newer.filter(|newer| !is_same_file(newer, recorded.path())) else {
                self.words[0] = OsText::new(program);
                return Ok(());
            };
            (newer, "is no longer first on PATH")
        } else if let Some(found) = find(&self.env) {
            (found, "is gone")
        } else {
            let pane = shells.pane();
            let mut others = [&pane.env].into_iter().chain(&shells.at_hand);
            let Some((found, env)) = others.find_map(|env| Some((find(env)?, env))) else {
                let what = format!("its program {recorded} is missing");
                let fix = "install it, or put it on the login shell's PATH";
                return Err(Problem::new(ProblemKind::Launch, what, fix));
            };
            // A script finds its interpreter there too.
            self.env.extend(env.get("PATH").map(|path| ("PATH".into(), path.clone())));
            (found, "is gone")
        };
        if recorded.path().is_absolute() {
            self.notes.push(format!("{recorded} {why}, so {} is used", found.display()));
        }
        self.words.splice(..length, [OsText::new(found)]);
        Ok(())
    }

    /// Adds the differences that are not about variables.
    fn compare(&mut self, launch: &Launch) {
        let classes = Classes::new(self.agent.description(), Vec::new());
        let depth = self.launcher.as_ref().map_or(usize::MAX, |launcher| launcher.depth);
        for (index, launcher) in self.launch_after.launchers.iter_mut().enumerate() {
            // What else a launcher does to its agent, such as setting a umask, is on record.
            let has_had_effect = launcher.has_helpers || !launcher.sets.is_empty();
            if index < depth && !launcher.left_out && has_had_effect {
                self.differences.push(launcher::difference(launcher, launch, &classes));
            }
            launcher.left_out = index < depth;
        }
        // A launcher may be what changed the groups, which is checked once it has run.
        if self.launcher.is_none() {
            self.differences.extend(self.launch_after.identity.take().map(group_difference));
        }
        if self.launcher.is_none() && !launch.limits.is_empty() {
            let limits = std::mem::take(&mut self.launch_after.limits).join(", ");
            let what = format!("it had limits that okaeri does not set again ({limits})");
            self.differences.push(Difference::named(what, BY_HAND));
        }
        if std::mem::take(&mut self.launch_after.args_unknown) {
            let what = "its flags are unknown, since it hides its command line";
            self.differences
                .push(Difference::named(what, "start it with okaeri start to keep them"));
        }
    }

    /// Adds a difference if the private file lacks a word of the command line.
    fn compare_masked_words(&mut self, session: &Session) {
        let given = self.agent.description().options.parse(self.given_arguments(session));
        let lacking = given.iter().filter(|argument| has_masked(&argument.words));
        let mut options: Vec<_> = lacking.map(|argument| &*argument.option).collect();
        options.extend(has_masked(&self.words).then_some("its launcher"));
        if !options.is_empty() {
            let options = options.join(", ");
            let what = format!(
                "the value for {options} may have been a secret, and is not on this machine"
            );
            let restart = shell::okaeri("restart", &session.label(), &[]);
            let fix = format!("give its flags again: {restart} -- FLAGS");
            self.differences.push(Difference::stopping(ProblemKind::Credential, what, fix));
            self.launch_after.args = self.without_masked(&session.launch.args);
        }
    }

    fn given_arguments<'s>(&'s self, session: &'s Session) -> &'s [OsText] {
        let of_launcher = self.launcher.as_ref().and_then(|launcher| launcher.args.as_ref());
        of_launcher.unwrap_or(&session.launch.args)
    }

    /// A missing key is replaced and not dropped, or the agent would send another to its address.
    fn without_masked(&self, args: &[OsText]) -> Vec<OsText> {
        let usable = |argument: Argument| match has_masked(&argument.words) {
            true => takes_a_secret(&argument.option)
                .then(|| Argument::new(&argument.option, vec!["missing".into()])),
            false => Some(argument),
        };
        let arguments = self.agent.description().options.parse(args);
        command_line::words(arguments.into_iter().filter_map(usable))
    }

    pub fn is_unsafe(&self) -> bool {
        self.differences.iter().any(|difference| difference.is_unsafe)
    }

    /// The session with only the arguments that okaeri has to give.
    pub fn as_given<'s>(&self, session: &'s Session) -> Cow<'s, Session> {
        let args = self.given_arguments(session);
        if args == session.launch.args && !has_masked(args) {
            return Cow::Borrowed(session);
        }
        let mut given = session.clone();
        given.launch.args = self.agent.replayable(&self.without_masked(args));
        Cow::Owned(given)
    }

    /// The arguments that follow `words`.
    pub fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        self.agent.arguments(&self.as_given(session), mode)
    }

    /// What a pane is told to run.
    pub fn exec_request(&self, session: &Session, args: Vec<OsText>) -> ExecRequest {
        let Launch { umask, nice, oom_adjustment, from_shell, .. } = session.launch;
        ExecRequest {
            argv: [self.words.clone(), args].concat(),
            cwd: session.cwd.clone(),
            env: self.env.clone(),
            umask,
            nice,
            oom_adjustment,
            keeps_path: self.env.contains_key("VIRTUAL_ENV")
                || (self.env.get("PATH").zip(self.launch_after.variables.shell_path.as_ref()))
                    .is_some_and(|(path, of_shell)| environment::has_own_entries(path, of_shell)),
            banner: String::new(),
            then: if from_shell { AfterExit::ShellOnceStarted } else { AfterExit::Exit },
            exit_file: None,
        }
    }

    /// A command that runs the agent for a moment, not as a session.
    pub fn subcommand(&self, session: &Session, args: &[OsText]) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(args).current_dir(session.cwd.path());
        command.env_clear().envs(&self.env);
        command
    }
}

fn has_masked(words: &[OsText]) -> bool {
    words.iter().any(|word| masked(word).is_some())
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok() == other.canonicalize().ok()
}

/// Says what it means that a session does not get back the user or the groups that it had.
pub fn group_difference(identity: Identity) -> Difference {
    let stopping = |what| Difference::stopping(ProblemKind::Difference, what, BY_HAND);
    match identity {
        Identity::OtherUser(uid) => stopping(format!("it ran as another user (uid {uid})")),
        Identity::WithoutGroups(groups) => {
            stopping(format!("it had given up the groups {groups:?}, which okaeri cannot repeat"))
        }
        Identity::WithGroups(groups) => {
            let what = format!("it had taken on the groups {groups:?}, which okaeri cannot repeat");
            Difference::named(what, BY_HAND)
        }
    }
}
