//! Works out the program and the environment that a session is launched with.

use std::process::Command;

use crate::agents::{self, Agent, OpenMode};
use crate::environment;
use crate::exec_pipe::{AfterExit, ExecRequest};
use crate::model::{
    ConversationState, Environment, OsText, Problem, ProblemKind, Sandbox, Session, shell,
};
use crate::scan::capture::find_program;

#[derive(Clone)]
pub struct ResolvedCommand {
    pub agent: &'static dyn Agent,
    /// The words before the agent's arguments. The first is a file that exists.
    pub words: Vec<OsText>,
    pub env: Environment,
    pub notes: Vec<String>,
}

impl ResolvedCommand {
    /// `base` is the environment that goes under the recorded one.
    pub fn new(session: &Session, base: &Environment) -> Result<Self, Problem> {
        let cannot = |what: String, fix: &str| Problem::new(ProblemKind::Launch, what, fix);
        let agent = agents::named(&session.agent)
            .map_err(|error| cannot(error.to_string(), "upgrade okaeri"))?;
        let (launch, cwd) = (&session.launch, session.cwd.path());
        if !cwd.is_dir() {
            let what = format!("its directory {} is missing", session.cwd);
            return Err(Problem::new(ProblemKind::Directory, what, "mount it or make it again"));
        }
        let mut env = environment::for_launch(agent.description(), launch, base);
        let mut notes = Vec::new();
        for name in launch.credentials.iter().filter(|name| !env.contains_key(*name)) {
            notes.push(format!("it had {name}, which the login shell does not set"));
        }

        let own_name = OsText::new(&agent.description().name);
        // The word that says what runs, and the names to look for if that is gone.
        let (mut words, recorded, names) = match &launch.sandbox {
            Some(Sandbox::Unknown) => {
                let what = "it ran in a sandbox that okaeri cannot build again".into();
                return Err(cannot(what, "resume it by hand, inside its sandbox"));
            }
            Some(Sandbox::Wrapper(words)) => {
                let wrapper = words.first().cloned().unwrap_or_default();
                (words.clone(), wrapper.clone(), vec![wrapper.file_name().into()])
            }
            None => match &launch.command[..] {
                [program] => (
                    launch.command.clone(),
                    program.clone(),
                    vec![program.file_name().into(), own_name],
                ),
                [.., script] if script.path().exists() => (
                    launch.command.clone(),
                    script.clone(),
                    vec![script.file_name().into(), own_name],
                ),
                words => (Vec::new(), words.last().unwrap_or(&own_name).clone(), vec![own_name]),
            },
        };
        if let Some(program) = words.first().and_then(|program| find_program(program, &env, cwd)) {
            words[0] = OsText::new(program);
            return Ok(Self { agent, words, env, notes });
        }

        // An upgrade of a version manager moves everything, and the login shell knows where to.
        let find = |env: &Environment| names.iter().find_map(|name| find_program(name, env, cwd));
        if find(&env).is_none() {
            env.extend(base.get("PATH").map(|path| ("PATH".into(), path.clone())));
        }
        let Some(found) = find(&env) else {
            let what = format!("its program {recorded} is missing");
            return Err(cannot(what, "install it, or put it on the login shell's PATH"));
        };
        notes.push(format!("{recorded} is gone, so {} is used", found.display()));
        let replaced = if launch.sandbox.is_some() { 1 } else { words.len() };
        words.splice(..replaced, [OsText::new(found)]);
        Ok(Self { agent, words, env, notes })
    }

    /// What a pane is told to run.
    pub fn exec_request(&self, session: &Session, args: Vec<OsText>) -> ExecRequest {
        ExecRequest {
            argv: [self.words.clone(), args].concat(),
            cwd: session.cwd.clone(),
            env: self.env.clone(),
            banner: String::new(),
            then: if session.launch.from_shell {
                AfterExit::ShellOnceStarted
            } else {
                AfterExit::Exit
            },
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

/// What a person would type to open the session's conversation by hand.
pub fn resume_line(session: &Session) -> Option<String> {
    let agent = agents::named(&session.agent).ok()?;
    let command = match &session.launch.sandbox {
        Some(Sandbox::Wrapper(words)) => words,
        _ => &session.launch.command,
    };
    let mode = match &session.conversation {
        ConversationState::Unprompted(_) if !agent.was_prompted_since(session) => OpenMode::Fresh,
        state => match state.get() {
            Some(conversation) => OpenMode::Resume { conversation, prompt: None },
            None => OpenMode::Fresh,
        },
    };
    let mut line = format!("cd {} && ", shell::line([&session.cwd]));
    for (name, value) in &session.launch.env {
        if agent.description().env.contains(name) {
            line += &format!("{name}={} ", shell::line([value]));
        }
    }
    Some(line + &shell::line(command.iter().cloned().chain(agent.arguments(session, mode))))
}
