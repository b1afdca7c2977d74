//! What exactly a record will be launched with, or why it cannot be.

use super::environment;
use super::handoff::{Order, Then};
use crate::agents::{self, Agent};
use crate::keeper::Keeper;
use crate::keeper::observe::capture;
use crate::model::{Cause, Conversation, Environment, OsText, Record, Sandbox};

pub struct Recipe {
    pub agent: &'static dyn Agent,
    /// The words before the agent's arguments.
    pub command: Vec<OsText>,
    pub env: Environment,
    pub notes: Vec<String>,
}

/// Why nothing can be launched.
#[derive(Debug)]
pub struct Obstacle {
    pub cause: Cause,
    pub what: String,
    pub fix: String,
}

impl Obstacle {
    fn new(what: String, fix: impl Into<String>) -> Self {
        Self { cause: Cause::LaunchFailed, what, fix: fix.into() }
    }

    pub fn sentence(&self) -> String {
        format!("{}; {}", self.what, self.fix)
    }
}

impl Recipe {
    /// `base` is the environment that goes under the recorded one.
    pub fn new(record: &Record, base: &Environment) -> Result<Self, Obstacle> {
        let agent = agents::named(&record.agent)
            .map_err(|error| Obstacle::new(error.to_string(), "upgrade okaeri"))?;
        let (launch, cwd) = (&record.launch, record.cwd.path());
        if !cwd.is_dir() {
            let missing = Obstacle::new(
                format!("its directory {} is missing", record.cwd),
                "mount it or make it again",
            );
            return Err(Obstacle { cause: Cause::NoDirectory, ..missing });
        }
        let mut env = environment::for_launch(agent.profile(), launch, base);
        let unset = launch.credentials.iter().filter(|name| !env.contains_key(*name));
        let mut notes: Vec<_> = unset
            .map(|name| format!("it had {name}, which the login shell does not set"))
            .collect();

        let mut command = match &launch.sandbox {
            None => launch.command.clone(),
            Some(Sandbox::Wrapper(words)) => words.clone(),
            Some(Sandbox::Unknown) => {
                let what = "it ran in a sandbox that okaeri cannot build again".into();
                return Err(Obstacle::new(what, "resume it by hand, inside its sandbox"));
            }
        };
        let script_is_gone = launch.sandbox.is_none()
            && matches!(&command[..], [_, .., script] if !script.path().exists());
        if script_is_gone
            || command.first().is_none_or(|program| capture::resolve(program, &env, cwd).is_none())
        {
            let recorded = command_name(&command, launch.sandbox.is_some())
                .unwrap_or(agent.profile().name.into());
            // An upgrade of a version manager moves everything, and the login shell knows where to.
            let name = if script_is_gone { agent.profile().name } else { recorded.file_name() };
            let find = |env: &Environment| {
                capture::resolve(&name.into(), env, cwd).or_else(|| {
                    launch
                        .sandbox
                        .is_none()
                        .then(|| capture::resolve(&agent.profile().name.into(), env, cwd))?
                })
            };
            if find(&env).is_none() {
                env.extend(base.get("PATH").map(|path| ("PATH".into(), path.clone())));
            }
            let found = find(&env).ok_or_else(|| {
                Obstacle::new(
                    format!("its program {recorded} is missing"),
                    "install it, or put it on the login shell's PATH",
                )
            })?;
            notes.push(format!("{recorded} is gone, so {} is used", found.display()));
            let rest = if launch.sandbox.is_some() { command.split_off(1) } else { Vec::new() };
            command = [vec![OsText::new(found)], rest].concat();
        }
        if let Some(program) =
            command.first().and_then(|program| capture::resolve(program, &env, cwd))
        {
            command[0] = OsText::new(program);
        }
        Ok(Self { agent, command, env, notes })
    }

    pub fn order(&self, record: &Record, args: Vec<OsText>) -> Order {
        Order {
            argv: [self.command.clone(), args].concat(),
            cwd: record.cwd.clone(),
            env: self.env.clone(),
            banner: String::new(),
            then: if record.launch.from_shell { Then::ShellOnceStarted } else { Then::Exit },
        }
    }

    /// Runs the agent for a moment, not as a session.
    pub fn errand(&self, record: &Record, args: &[OsText]) -> std::process::Command {
        let mut command = std::process::Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .args(args)
            .current_dir(record.cwd.path())
            .env_clear()
            .envs(&self.env);
        command
    }
}

/// The word that says what runs: a wrapper's first, or else the program or its script.
fn command_name(command: &[OsText], wrapped: bool) -> Option<OsText> {
    if wrapped { command.first() } else { command.last() }.cloned()
}

impl Keeper {
    /// Nothing if there is none, or it is known to hold nothing.
    pub(in crate::keeper) fn conversation_to_resume<'r>(
        &self,
        agent: &dyn Agent,
        record: &'r Record,
    ) -> Option<&'r Conversation> {
        let conversation = record.conversation.as_ref()?;
        (!self.had_no_prompt(agent, record)).then_some(conversation)
    }

    /// The record may be older than the first prompt, so the agent and the vault are asked too.
    pub(in crate::keeper) fn had_no_prompt(&self, agent: &dyn Agent, record: &Record) -> bool {
        let has_copied_turns = |known| self.damage(agent, record, known).is_some();
        record.never_prompted
            && !agent.was_prompted_since(record)
            && !record.conversation.as_ref().is_some_and(has_copied_turns)
    }
}
