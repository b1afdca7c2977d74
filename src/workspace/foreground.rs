//! What a pane without an agent is running, and where.

use std::path::PathBuf;

use super::command;
use crate::host::{Process, Processes};
use crate::model::{OsText, PaneContent};
use crate::{config, scan};

pub fn is_allowed(argv: &[OsText], config: &config::Workspace) -> bool {
    argv.first()
        .is_some_and(|program| config.programs.iter().any(|name| name == program.file_name()))
}

/// The process with this pid, if it is an interactive shell that runs no job.
pub fn idle_shell(processes: &Processes, pid: u32) -> Option<&Process> {
    let shell = processes.get(pid).filter(|root| root.is_interactive_shell())?;
    // A prompt's own helpers share the shell's process group, or have left its terminal.
    let is_job = |child: &Process| child.has_terminal && child.group != shell.group;
    (!processes.children(shell).any(is_job)).then_some(shell)
}

/// Reads a pane's directory and program. `root` is the pane's own process.
pub fn read(
    root: &Process,
    processes: &Processes,
    config: &config::Workspace,
) -> (Option<PathBuf>, PaneContent) {
    let mut parent = root;
    let mut job = vec![root];
    // Whether its input comes from something that has ended, as in `git log | less`.
    let mut headless = false;
    while let [only] = job[..] {
        let children = processes.children(only);
        if only.is_interactive_shell() {
            let group = only.foreground.filter(|&group| group != only.group);
            job = children.filter(|child| Some(child.group) == group).collect();
            headless = job.first().is_some_and(|first| Some(first.pid) != group);
        } else if scan::is_waiting_parent(only)
            || (only.is_shell() && only.argv().iter().any(|word| word == "-c"))
        {
            job = children.collect();
            // What the command line did before may have fed it.
            headless =
                only.is_shell() && only.argv().iter().any(|word| word.bytes().contains(&b'|'));
        } else {
            break;
        }
        parent = only;
    }
    match job[..] {
        [] => (parent.cwd(), PaneContent::Shell),
        [only] if !headless && is_allowed(only.argv(), config) => {
            (only.cwd(), PaneContent::Program(only.argv().into()))
        }
        _ => {
            let cwd = parent.cwd();
            let mut names = Vec::from_iter(headless.then_some("…"));
            let mut lines = Vec::from_iter(headless.then(|| "…".to_owned()));
            let (mut is_whole, mut whole) = (!headless, Vec::new());
            for process in &job {
                let directory = cwd.as_deref().unwrap_or("/".as_ref());
                let (line, has_all) = command::line(process.argv(), directory);
                names.push(&process.name);
                lines.push(line);
                whole.push(command::whole_line(process.argv(), directory));
                is_whole &= has_all;
            }
            let whole = (!is_whole && !headless).then(|| OsText::new(whole.join(" | ")));
            let (name, line) = (names.join(" | "), lines.join(" | "));
            (cwd, PaneContent::Command { name, line, is_whole, whole })
        }
    }
}
