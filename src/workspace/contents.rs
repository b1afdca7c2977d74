//! What a pane that is built again shows and runs.

use std::path::Path;

use super::exec_pipe::{AfterExit, ExecRequest};
use super::{command, foreground};
use crate::config;
use crate::model::{Environment, OsText, PaneContent, SavedPane, Session, State, shell};
use crate::store::masking::masked;

/// In the shell of a pane that is built again, this variable has the command that the pane had run.
pub const DEAD_COMMAND: &str = "OKAERI_DEAD_COMMAND";

/// Replaces what would act on the terminal, in the text of a file name or a screen.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "?")
}

/// The pane's directory, or the nearest above it that can be entered.
fn usable_directory(saved: &SavedPane) -> OsText {
    // `x/.` is found only if `x` can be entered.
    let usable = saved.cwd.path().ancestors().find(|directory| directory.join(".").is_dir());
    OsText::new(usable.unwrap_or(Path::new("/")))
}

/// Whether a dead pane holds a session's place in its workspace.
pub fn is_awaited(session: &Session) -> bool {
    session.is_down() || session.state() == State::Parked
}

/// What the dead pane that holds a session's place says.
pub fn kept_pane_text(session: &Session) -> String {
    let verb = if session.state() == State::Parked { "wake" } else { "restore" };
    let command = shell::okaeri(verb, &session.label(), &[]);
    // tmux's own line about a dead pane pushes the first one off the screen.
    printable(&format!("\nokaeri: this pane is kept for an agent; `{command}` starts it\n"))
}

/// Says how the session is started, and ends.
pub fn kept_pane(saved: &SavedPane, session: &Session, env: &Environment) -> ExecRequest {
    ExecRequest {
        argv: ["/bin/sh", "-c", ":"].map(OsText::from).into(),
        cwd: usable_directory(saved),
        env: env.clone(),
        banner: kept_pane_text(session),
        ..ExecRequest::default()
    }
}

/// Shows what the pane had shown, runs its program if the config allows that, and then a shell.
pub fn request(
    config: &config::Workspace,
    env: &Environment,
    saved: &SavedPane,
    scrollback: Option<&String>,
) -> ExecRequest {
    let cwd = usable_directory(saved);
    let mut lines = Vec::from_iter(scrollback.filter(|text| !text.is_empty()).cloned());
    if cwd != saved.cwd {
        lines.push(format!("okaeri: this pane was in {}, which is gone", saved.cwd));
    }
    let not_run =
        |name| format!("okaeri: this pane was running {name}, which was not started again");
    let with_command = |name, line: &str, is_whole| {
        let hint = if is_whole { "" } else { ", with … for what may have been a secret" };
        format!("{}\nokaeri: its command{hint}:\n{line}", not_run(name))
    };
    let (mut argv, mut env) = (Vec::new(), env.clone());
    match &saved.holds {
        // The list may have changed since, and in another directory the arguments mean other files.
        PaneContent::Program(words)
            if cwd == saved.cwd
                && foreground::is_allowed(words, config)
                && words.iter().all(|word| masked(word).is_none()) =>
        {
            argv.clone_from(words);
        }
        PaneContent::Program(words) => {
            let (line, is_whole) = command::line(words, saved.cwd.path());
            lines.extend(words.first().map(|word| with_command(word.file_name(), &line, is_whole)));
        }
        PaneContent::Command { name, line, is_whole, whole } => {
            let whole = whole.clone().or(is_whole.then(|| OsText::new(line)));
            let usable = whole.filter(|whole| cwd == saved.cwd && masked(whole).is_none());
            env.extend(usable.map(|whole| (DEAD_COMMAND.into(), whole)));
            lines.push(with_command(name, line, *is_whole));
        }
        PaneContent::Other(name) => lines.push(not_run(name)),
        PaneContent::Agent(_) | PaneContent::Shell => {}
    }
    ExecRequest {
        argv,
        cwd,
        env,
        banner: lines.iter().map(|line| printable(line) + "\n").collect(),
        then: AfterExit::Shell,
        ..ExecRequest::default()
    }
}
