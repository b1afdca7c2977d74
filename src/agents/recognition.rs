//! Recognises an agent by its command line.

use super::command_line::{self, arguments_of};
use super::description::Description;
use crate::host::{Process, Processes};

pub enum Recognition<'p> {
    No,
    /// This agent, but not a session to keep. What runs below it is not looked at.
    NotInteractive,
    /// The command line of the recognised process is the one to replay. This is the process that
    /// holds the conversation: the same one, or a child of it.
    Interactive(&'p Process),
}

/// Whether a process runs the agent's program, or its launcher script.
pub fn runs_program(description: &Description, process: &Process) -> bool {
    command_line::program(process.argv()).is_some_and(|program| {
        let name = program.file_name().trim_start_matches('.');
        let stem = name.trim_end_matches(".exe").trim_end_matches(".js");
        let path = program.to_string_lossy();
        let is_named =
            |entry: &String| entry == stem || entry.contains('/') && path.contains(entry);
        description.name == stem || description.program.iter().any(is_named)
    })
}

/// `runs_in_place` tells whether a script is the agent itself, and will not start it as a child.
pub fn by_command_line<'p>(
    description: &Description,
    process: &'p Process,
    processes: &'p Processes,
    runs_in_place: fn(&Process) -> bool,
) -> Recognition<'p> {
    // A shell script of the agent's name is a wrapper, and what it runs is looked at next.
    if !runs_program(description, process) || process.is_shell() {
        return Recognition::No;
    }
    let args = arguments_of(process);
    let relaunched = |parent: &&'p Process| {
        processes.children(parent).find(|child| {
            child.has_terminal && runs_program(description, child) && arguments_of(child) == args
        })
    };
    let innermost = std::iter::successors(Some(process), relaunched).take(4).last();
    let innermost = innermost.unwrap_or(process);
    let is_script = command_line::split(innermost.argv()).0.len() > 1;
    // A launcher that has not started its child yet must not be recorded in its place.
    if description.is_interactive(args) && (!is_script || runs_in_place(innermost)) {
        Recognition::Interactive(innermost)
    } else {
        Recognition::NotInteractive
    }
}
