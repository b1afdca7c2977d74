//! `okaeri move`, and an archive's work and memory, between two sandboxes with different homes.

mod archives;
mod own_files;
mod real_agents;
mod refusals;
mod there_and_back;

use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Sandbox, git};

pub fn two_machines() -> (Sandbox, Sandbox) {
    (Sandbox::new(), Sandbox::with_home_named("elsewhere"))
}

/// Lets `here` reach `there` as `box`.
fn join<'a>(here: &Sandbox, there: &'a Sandbox) -> Sshd<'a> {
    let sshd = Sshd::start(there);
    sshd.admit(here, "box");
    sshd
}

/// Starts the session `app` in a repository with work in it, and gives it the turn `apple`.
pub fn at_work(sandbox: &Sandbox) {
    git::with_work(sandbox, "app");
    sandbox.set_trust(&sandbox.project("app"), true);
    sandbox.start("app").ask("apple");
}

/// Where Claude Code keeps its notes on a project.
pub fn memory(sandbox: &Sandbox, project: &str) -> String {
    let folder = sandbox
        .path(project)
        .display()
        .to_string()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!(".claude/projects/{folder}/memory/MEMORY.md")
}
