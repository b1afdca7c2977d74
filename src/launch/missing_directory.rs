//! Says how to get back a session's directory.

use std::fs;
use std::path::Path;

use crate::model::{Problem, ProblemKind, shell};

pub fn problem(directory: &Path) -> Problem {
    let what = format!("its directory {} is missing", directory.display());
    let fix = match worktree_command(directory) {
        Some(command) => format!("it was a git worktree, which this makes again: {command}"),
        None => "mount it or make it again".into(),
    };
    Problem::new(ProblemKind::Directory, what, fix)
}

/// The command that makes a worktree again, if a repository above it or beside it remembers one.
fn worktree_command(directory: &Path) -> Option<String> {
    let entries = |path: &Path| fs::read_dir(path).into_iter().flatten().filter_map(Result::ok);
    let beside = entries(directory.parent()?).map(|entry| entry.path());
    let add = |repository: &Path, branch: &str| {
        let words = ["git", "-C", repository.to_str()?, "worktree", "add", "--force"];
        Some(shell::line(words.into_iter().chain([directory.to_str()?, branch])))
    };
    for repository in directory.ancestors().skip(1).map(Path::to_owned).chain(beside) {
        for worktree in entries(&repository.join(".git/worktrees")) {
            let read = |name| fs::read_to_string(worktree.path().join(name)).unwrap_or_default();
            if Path::new(read("gitdir").trim_end()) == directory.join(".git") {
                let head = read("HEAD");
                return add(&repository, head.trim().trim_start_matches("ref: refs/heads/"));
            }
        }
    }
    // Once git has pruned it, its branch is known only by the name that `claude --worktree` gives.
    let repository = directory.parent().filter(|parent| parent.ends_with(".claude/worktrees"))?;
    let repository = repository.parent()?.parent().filter(|root| root.join(".git").exists())?;
    add(repository, &format!("worktree-{}", directory.file_name()?.to_str()?))
}
