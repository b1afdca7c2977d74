//! Reads the parents between a pane's shell and its agent.

use std::path::Path;

use crate::agents::command_line;
use crate::environment;
use crate::host::{Process, Processes, find_program};
use crate::model::{Launcher, OsText, Replay};
use crate::store::harmless::has_secret_name;

const SANDBOXES: &[&str] =
    &["bwrap", "firejail", "nsjail", "unshare", "nsenter", "proot", "sandbox-exec"];

/// Their last word is the name of a task, even where that is an agent's name too.
const TASK_RUNNERS: &[&str] = &["make", "gmake", "just", "task", "rake", "invoke"];

/// An agent's process, and those above it.
pub struct Parents<'p> {
    pub agent: &'p Process,
    /// Nearest first, as far as the pane's own process.
    pub chain: Vec<&'p Process>,
    pub server: &'p Process,
    pub processes: &'p Processes,
}

impl Parents<'_> {
    /// Whether the agent was typed into a shell.
    pub fn has_shell(&self) -> bool {
        self.chain.iter().any(|parent| is_prompt(parent))
    }

    pub fn is_confined(&self) -> bool {
        self.outermost_sandbox().is_some() || self.agent.is_confined_below(self.server)
    }

    /// The launchers, outermost first. `directory` is where the agent was started.
    pub fn launchers(&self, directory: &Path) -> Vec<Launcher> {
        let typed = self.chain.iter().take_while(|parent| !is_prompt(parent));
        let mut launchers = Vec::new();
        // What is inside a sandbox is run again only with it.
        for parent in typed.skip(self.outermost_sandbox().unwrap_or(0)) {
            let Some(program) = command_line::program(parent.argv()) else { continue };
            let is_command_string = parent.is_shell() && Some(program) == parent.argv().first();
            let is_confined = self.processes.get(parent.parent).is_some_and(|above| {
                above.pid != self.server.pid && above.is_confined_below(self.server)
            });
            if is_command_string || is_confined {
                continue;
            }
            let mut sets = environment::of_session(self.agent.env().clone());
            sets.retain(|name, value| parent.env().get(name) != Some(value));
            launchers.push(Launcher {
                name: name(parent).unwrap_or_default(),
                replay: self.replay(parent, directory).unwrap_or(Replay::Never),
                sets: sets.into_keys().collect(),
                has_helpers: self.processes.children(parent).count() > 1,
                left_out: false,
            });
        }
        launchers.reverse();
        launchers
    }

    fn outermost_sandbox(&self) -> Option<usize> {
        self.chain.iter().rposition(|parent| SANDBOXES.contains(&parent.name.as_str()))
    }

    fn replay(&self, parent: &Process, directory: &Path) -> Option<Replay> {
        let (agent, agent_args) = command_line::split(self.agent.argv());
        let (program, args) = command_line::split(parent.argv());
        let started_in = parent.env().get("PWD").map_or(directory, OsText::path);
        let words = |own_args: &[OsText]| {
            let mut words = match program {
                [_, .., script] if started_in.join(script.path()).is_file() => {
                    let script = OsText::new(started_in.join(script.path()));
                    // A script that the kernel can run names its own interpreter.
                    let interpreter =
                        if which::which(&script).is_ok() { 0 } else { program.len() - 1 };
                    [&program[..interpreter], &[script]].concat()
                }
                _ => program.to_vec(),
            };
            let find = |process: &Process| find_program(&words[0], process.env(), started_in);
            words[0] = OsText::new(find(parent).or_else(|| find(self.server))?);
            words.extend(self.without_secrets(own_args)?);
            Some(words)
        };

        let is_agent = |word: &OsText| {
            let real = |path: &Path| path.canonicalize().ok();
            let found = find_program(word, parent.env(), started_in).and_then(|path| real(&path));
            agent.last().is_some_and(|own| own.file_name() == word.file_name())
                || found.is_some() && found == agent.last().and_then(|own| real(own.path()))
        };
        if let Some(own_args) = args.strip_suffix(agent_args)
            && !TASK_RUNNERS.contains(&parent.name.as_str())
            && is_agent(own_args.last().or(program.last())?)
        {
            return Some(Replay::Always { words: words(own_args)? });
        }
        if program.len() == 1 && parent.argv()[0].bytes().contains(&b' ') {
            return None;
        }
        // The longest end of its arguments that the agent has too is what it passes on.
        let is_passed = |from: &usize| {
            let end = &args[*from..];
            end.is_empty() || agent_args.windows(end.len()).any(|run| run == end)
        };
        let (own_args, passed) = args.split_at((0..=args.len()).find(is_passed)?);
        Some(Replay::IfListed { words: words(own_args)?, args: passed.to_vec() })
    }

    /// Puts a reference in the place of each secret that is one of the agent's variables. Nothing if
    /// a word looks like any other secret.
    fn without_secrets(&self, words: &[OsText]) -> Option<Vec<OsText>> {
        let mut stored = Vec::new();
        let mut follows_secret_option = false;
        for word in words {
            let text = word.to_string_lossy();
            let (start, value) = match text.split_once('=') {
                Some((name, value)) => (&text[..=name.len()], value),
                None => ("", &*text),
            };
            let is_secret = follows_secret_option || has_secret_name(start);
            let mut variables = self.agent.env().iter();
            let variable = variables.find(|(name, own)| {
                !value.is_empty() && **own == value && (is_secret || has_secret_name(name))
            });
            stored.push(match variable {
                _ if Path::new(value).is_absolute() && Path::new(value).exists() => word.clone(),
                Some((name, _)) => OsText::new(format!("{start}\0{name}")),
                None if is_secret && !value.starts_with('-') => return None,
                None => word.clone(),
            });
            follows_secret_option =
                text.starts_with("--") && start.is_empty() && has_secret_name(&text);
        }
        Some(stored)
    }
}

/// The name of a process's program or script.
pub fn name(process: &Process) -> Option<String> {
    // One that has overwritten its command line may have put anything after its name.
    Some(command_line::program(process.argv())?.file_name().split(' ').next()?.into())
}

/// Whether a process is a shell that a person types into, or stands in for one.
fn is_prompt(process: &Process) -> bool {
    process.is_interactive_shell() || is_waiting_parent(process)
}

/// Whether a process is an `okaeri exec` that takes the place of the shell that an agent was typed into.
pub fn is_waiting_parent(process: &Process) -> bool {
    let is_pipe =
        |pipe: &OsText| pipe.path().parent().is_some_and(|dir| dir.ends_with("okaeri/pipes"));
    matches!(process.argv(), [_, exec, pipe] if exec == "exec" && is_pipe(pipe))
}
