//! The sandbox's tmux servers.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Pane, Sandbox, Signal, is_alive, power};
use crate::{programs, wait_for, wait_until};

const SERVER_EXITING: &str = "server exited unexpectedly";

impl Sandbox {
    /// The server that a plain `tmux` reaches in the sandbox.
    pub fn tmux(&self) -> Tmux<'_> {
        self.tmux_named("default")
    }

    /// The server of `tmux -L NAME`.
    pub fn tmux_named(&self, name: &str) -> Tmux<'_> {
        self.tmux_at(self.socket_directory().join(name))
    }

    /// The server of `tmux -S SOCKET`.
    #[track_caller]
    pub fn tmux_at(&self, socket: impl AsRef<Path>) -> Tmux<'_> {
        let socket = self.path(socket);
        assert!(socket.starts_with(&self.root), "{socket:?} is outside the sandbox");
        Tmux { sandbox: self, socket }
    }

    /// The active pane of a session on the default server.
    #[track_caller]
    pub fn pane(&self, session: &str) -> Pane<'_> {
        self.tmux().pane(session)
    }

    fn socket_directory(&self) -> PathBuf {
        self.root.join(format!("tmp/tmux-{}", rustix::process::getuid().as_raw()))
    }

    pub(super) fn print_panes(&self) {
        // A server that the test has stopped would never answer.
        self.pids().into_iter().for_each(|pid| power::send(pid, Signal::CONT));
        for socket in programs::entries(&self.socket_directory()) {
            let tmux = self.tmux_at(socket);
            let format = "#{pane_id} #{session_name} #{pane_width}x#{pane_height}";
            let panes = tmux.try_run(&["list-panes", "-a", "-F", format]);
            for line in panes.unwrap_or_default().lines().take(12) {
                let pane = tmux.pane_with_id(line.split(' ').next().unwrap_or_default());
                eprintln!("--- pane {line}\n{}", pane.screen());
            }
        }
    }
}

#[derive(Clone)]
pub struct Tmux<'a> {
    pub(super) sandbox: &'a Sandbox,
    pub socket: PathBuf,
}

impl<'a> Tmux<'a> {
    /// Calls the tmux under test itself, so a shim that breaks tmux for okaeri is not in the way.
    pub fn command(&self) -> Command {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.socket.parent().unwrap())
            .unwrap();
        let mut command = self.sandbox.command(programs::tmux());
        command.arg("-u").arg("-S").arg(&self.socket);
        command
    }

    /// Returns stdout without its last newline, or else stderr.
    pub fn try_run(&self, arguments: &[&str]) -> Result<String, String> {
        finish(self.command().args(arguments))
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.try_run(arguments).unwrap_or_else(|error| panic!("tmux {arguments:?}: {error}"))
    }

    /// Opens a detached session. With no command it holds a login shell.
    #[track_caller]
    pub fn open(&self, name: &str, cwd: &Path, command: &[&str]) -> Pane<'a> {
        let name = literal(&name.replace('#', "##"));
        self.new_pane(&["new-session", "-x", "200", "-y", "50", "-s", &name], cwd, command)
    }

    /// Runs `new-session`, `new-window` or `split-window` with its options.
    #[track_caller]
    pub fn new_pane(&self, how: &[&str], cwd: &Path, command: &[&str]) -> Pane<'a> {
        let mut tmux = self.command();
        tmux.current_dir(cwd).args(how).args(["-d", "-P", "-F", "#{pane_id}", "--"]);
        // A lone word would be handed to a shell.
        tmux.args((command.len() == 1).then_some("env"));
        tmux.args(command.iter().map(|word| literal(word)));
        // A server whose last session has just ended still takes connections, and then exits.
        let opened = wait_for("a server that is not exiting", || {
            Some(finish(&mut tmux)).filter(|opened| opened != &Err(SERVER_EXITING.into()))
        });
        self.pane_with_id(&opened.unwrap_or_else(|error| panic!("{how:?}: {error}")))
    }

    /// The active pane of a session.
    #[track_caller]
    pub fn pane(&self, session: &str) -> Pane<'a> {
        let target = format!("={session}:");
        let id = self.run(&["list-panes", "-t", &target, "-f", "#{pane_active}", "-F", "#D"]);
        self.pane_with_id(&id)
    }

    pub fn pane_with_id(&self, id: &str) -> Pane<'a> {
        Pane { tmux: self.clone(), id: id.to_owned() }
    }

    /// The names of the sessions, sorted; none if the server is not running.
    pub fn sessions(&self) -> Vec<String> {
        let names = self.try_run(&["list-sessions", "-F", "#{session_name}"]).unwrap_or_default();
        names.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn pid(&self) -> u32 {
        self.run(&["display-message", "-p", "#{pid}"]).parse().unwrap()
    }

    /// `kill-server`, waiting until the server and its agents are gone.
    #[track_caller]
    pub fn kill_server(&self) {
        let agents = self.sandbox.agents().into_iter().filter(|agent| agent.is_in(self));
        let pids: Vec<_> = agents.map(|agent| agent.pid).chain([self.pid()]).collect();
        self.run(&["kill-server"]);
        wait_until("the server to end", || !pids.iter().any(|pid| is_alive(*pid)));
    }
}

/// Keeps a final `;` from ending the tmux command.
pub(super) fn literal(word: &str) -> String {
    word.strip_suffix(';').map_or(word.to_owned(), |rest| format!("{rest}\\;"))
}

fn finish(tmux: &mut Command) -> Result<String, String> {
    let output = tmux.output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
