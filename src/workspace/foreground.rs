//! What a pane without an agent is running, and where.

use std::path::PathBuf;

use crate::config;
use crate::exec_pipe;
use crate::host::{Process, Processes};
use crate::model::{OsText, PaneContent};

pub fn is_allowed(argv: &[OsText], config: &config::Workspace) -> bool {
    argv.first()
        .is_some_and(|program| config.programs.iter().any(|name| name == program.file_name()))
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
        } else if exec_pipe::is_waiting_parent(only)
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
            let earlier = headless.then_some("…");
            let names: Vec<_> = earlier
                .into_iter()
                .chain(job.iter().map(|process| process.name.as_str()))
                .collect();
            (parent.cwd(), PaneContent::Other(names.join(" | ")))
        }
    }
}
