//! Finding the user's tmux servers, on any socket.

use std::path::{Path, PathBuf};

use crate::host::{self, Process, Processes};
use crate::model::{OsText, PaneLocation, ProcessId, Records};
use crate::tmux::{self, Pane, Tmux};

/// Set for a server that okaeri runs for itself, and whose agents are not to be kept.
pub const PRIVATE_MARK: &str = "OKAERI_PRIVATE_SERVER";

pub struct Server {
    pub id: ProcessId,
    pub tmux: Tmux,
    /// Or else why they could not be listed, and what to do about it.
    pub panes: Result<Vec<Pane>, String>,
}

pub fn is_server(process: &Process) -> bool {
    process.name.starts_with("tmux") && process.name != "tmux: client" && !process.has_terminal
}

/// A process with another HOME is another user's as far as the records go.
pub fn shares_home(process: &Process) -> bool {
    let same = |theirs: &OsText| {
        host::home().is_ok_and(|ours| {
            theirs.path() == ours
                || theirs
                    .path()
                    .canonicalize()
                    .is_ok_and(|real| Some(real) == ours.canonicalize().ok())
        })
    };
    process.has_our_uid() && process.env().get("HOME").is_some_and(same)
}

/// Each server's process and socket.
pub fn find(processes: &Processes, ledger: &Records) -> Vec<(ProcessId, PathBuf)> {
    let locate = |process: &Process| {
        let id = process.id();
        let on_it = ledger
            .sessions
            .iter()
            .find(|record| record.run.as_ref().is_some_and(|run| run.server == id));
        if let Some(record) = on_it {
            return Some((id, record.place.socket.path().to_owned()));
        }
        if !process.has_our_uid() {
            return None;
        }
        // A service may have started it with no HOME, which tmux then gives its panes.
        let homeless =
            !process.env().contains_key("HOME") && processes.children(process).any(shares_home);
        let ours = (shares_home(process) || homeless) && !process.env().contains_key(PRIVATE_MARK);
        ours.then(|| socket(process, processes))?.map(|socket| (id, socket))
    };
    let mut found: Vec<_> =
        processes.iter().filter(|process| is_server(process)).filter_map(locate).collect();
    found.sort_by_key(|(id, _)| id.start);
    found
}

fn socket(server: &Process, processes: &Processes) -> Option<PathBuf> {
    processes.children(server).next()?;
    let told = processes.children(server).find_map(|child| {
        let (socket, pid) = tmux::parse_variable(child.env().get("TMUX")?)?;
        (pid == server.pid).then_some(socket)
    });
    let path = told.unwrap_or_else(|| socket_by_arguments(server));
    Some(if path.is_absolute() { path } else { server.cwd()?.join(path) })
}

/// For a server whose every pane has cleared its environment.
fn socket_by_arguments(server: &Process) -> PathBuf {
    let value =
        |option: &str| server.argv().iter().take(8).skip_while(|word| *word != option).nth(1);
    match (value("-S"), value("-L")) {
        (Some(path), _) => path.path().into(),
        (None, Some(name)) => tmux::standard_socket().with_file_name(name),
        (None, None) => tmux::standard_socket(),
    }
}

impl Server {
    pub fn list(id: ProcessId, program: &Path, socket: &Path) -> Self {
        let tmux = Tmux::new(program, socket);
        let panes = match tmux.list() {
            Ok(panes) if panes.iter().all(|pane| pane.server_pid == id.pid) => Ok(panes),
            Ok(_) | Err(tmux::Error::NoServer) => Err(format!(
                "tmux server {0} has lost its socket {1}; `kill -USR1 {0}` makes it again",
                id.pid,
                socket.display()
            )),
            Err(error) => Err(format!(
                "{error}; is tmux server {} stopped, or older than the tmux on PATH?",
                id.pid
            )),
        };
        Self { id, tmux, panes }
    }

    pub fn listed(&self) -> &[Pane] {
        self.panes.as_deref().unwrap_or_default()
    }
}

pub fn seat(tmux: &Tmux, server: &ProcessId, pane: &Pane) -> PaneLocation {
    PaneLocation {
        socket: OsText::new(tmux.socket()),
        server: server.clone(),
        name: pane.session_name.clone(),
        session: pane.session.clone(),
        pane: pane.id.clone(),
        window_index: pane.window_index,
        pane_index: pane.index,
    }
}
