//! Finds the user's tmux servers, on any socket.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use crate::host::{self, Process, Processes, wait};
use crate::model::{OsText, PaneLocation, Problem, ProblemKind, ProcessId, Records, Session};
use crate::tmux::{self, Pane, ScreenTexts, Tmux};

/// Set for a server that okaeri runs for itself, and whose agents are not to be kept.
pub const PRIVATE_MARK: &str = "OKAERI_PRIVATE_SERVER";

/// Starts the name of each tmux session on such a server.
pub const PRIVATE_SESSION_PREFIX: &str = "okaeri-rehearsal-";

pub struct TmuxServer {
    pub id: ProcessId,
    pub tmux: Tmux,
    pub panes: Result<Vec<Pane>, Problem>,
}

pub fn is_tmux_server(process: &Process) -> bool {
    // A script's name may start with `tmux`, or be that. Its executable is its interpreter.
    let runs_tmux = || {
        process.executable().is_none_or(|program| OsText::new(program).file_name().contains("tmux"))
    };
    !process.has_terminal
        && (process.name == "tmux: server" || (process.name == "tmux" && runs_tmux()))
}

/// Whether a process has our uid and HOME. One that has not belongs to other records.
pub fn shares_home(process: &Process) -> bool {
    let same = |theirs: &OsText| {
        let (theirs, Ok(ours)) = (theirs.path(), host::home()) else { return false };
        theirs == ours
            || theirs.canonicalize().is_ok_and(|real| Some(real) == ours.canonicalize().ok())
    };
    process.has_our_uid() && process.env().get("HOME").is_some_and(same)
}

/// Each server's process and socket.
pub fn find(processes: &Processes, records: &Records) -> Vec<(ProcessId, PathBuf)> {
    let locate = |process: &Process| {
        let id = process.id();
        let is_on_it =
            |session: &&Session| session.run.as_ref().is_some_and(|run| run.server == id);
        if let Some(session) = records.sessions.iter().find(is_on_it) {
            return Some((id, session.place.socket.path().to_owned()));
        }
        if !process.has_our_uid() {
            return None;
        }
        // A service may have started it with no HOME, which tmux then gives its panes.
        let homeless =
            !process.env().contains_key("HOME") && processes.children(process).any(shares_home);
        let ours = (shares_home(process) || homeless) && !process.env().contains_key(PRIVATE_MARK);
        if !ours {
            log::debug!("tmux server {} is skipped: it is private, or has another HOME", id.pid);
            return None;
        }
        Some((id, socket(process, processes)?))
    };
    let servers = processes.iter().filter(|process| is_tmux_server(process));
    servers.filter_map(locate).sorted_by_key(|(id, _)| id.start).collect()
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
    let value = |letter| option_values(server.argv(), letter).pop();
    match (value(b'S'), value(b'L')) {
        (Some(path), _) => path.path().into(),
        (None, Some(name)) => tmux::standard_socket().with_file_name(name),
        (None, None) => tmux::standard_socket(),
    }
}

/// The config files that a server was given with `-f`.
pub fn config_files(server: &Process) -> Vec<OsText> {
    let absolute = |file: OsText| OsText::new(server.cwd().unwrap_or_default().join(file.path()));
    option_values(server.argv(), b'f').into_iter().map(absolute).collect()
}

/// The values of one of tmux's own options. A server keeps the arguments of the command that started it.
fn option_values(argv: &[OsText], wanted: u8) -> Vec<OsText> {
    let (mut words, mut values) = (argv.iter().skip(1), Vec::new());
    while let Some([b'-', letters @ ..]) = words.next().map(OsText::bytes) {
        let takes_value = |letter| b"cfLST".contains(letter);
        let Some(at) = letters.iter().position(takes_value) else { continue };
        let value = match &letters[at + 1..] {
            [] => words.next().cloned(),
            attached => Some(OsText::from_bytes(attached)),
        };
        values.extend(value.filter(|_| letters[at] == wanted));
    }
    values
}

impl TmuxServer {
    pub fn list(id: ProcessId, program: &Path, socket: &Path) -> Self {
        let tmux = Tmux::new(program, socket);
        let mut listed = tmux.list();
        // A server refuses clients for a moment as it starts and exits, which is no cause for alarm.
        if matches!(listed, Err(tmux::Error::Exiting | tmux::Error::NoServer))
            && !wait::until(Duration::from_millis(500), || Process::identified(&id).is_none())
        {
            listed = tmux.list();
        }
        let panes = match listed {
            Ok(panes) if panes.iter().all(|pane| pane.server_pid == id.pid) => Ok(panes),
            Ok(_) | Err(tmux::Error::NoServer) => Err(Problem::new(
                ProblemKind::Tmux,
                format!("tmux server {} has lost its socket {}", id.pid, socket.display()),
                format!("`kill -USR1 {}` makes it again", id.pid),
            )),
            Err(error) => Err(Problem::new(
                ProblemKind::Tmux,
                error.to_string(),
                format!("is tmux server {} stopped, or older than the tmux on PATH?", id.pid),
            )),
        };
        Self { id, tmux, panes }
    }

    /// Lists its panes again, as a scan would, and reads the screens of those that people look at.
    pub fn list_again(&self, records: &Records) -> Option<(Vec<Pane>, ScreenTexts)> {
        let visible = self.listed().iter().filter(|pane| pane.is_visible());
        let listed =
            self.tmux.list_with_screens(&Vec::from_iter(visible.map(|pane| pane.id.clone())));
        let (mut panes, screens) = listed.ok()?;
        keep_recorded_sessions(&self.id, &mut panes, records);
        panes.iter().all(|pane| pane.server_pid == self.id.pid).then_some((panes, screens))
    }

    pub fn listed(&self) -> &[Pane] {
        self.panes.as_deref().unwrap_or_default()
    }
}

/// Where the agent is that the process `launcher` started.
pub fn location(tmux: &Tmux, server: &ProcessId, pane: &Pane, launcher: u32) -> PaneLocation {
    PaneLocation {
        socket: OsText::new(tmux.socket()),
        server: server.clone(),
        name: pane.session_name.clone(),
        session: pane.session.clone(),
        pane: pane.id.clone(),
        window_index: pane.window_index,
        pane_index: pane.index,
        attached: pane.session_attached,
        is_pane_command: pane.pid == launcher,
        dead_pane: pane.dead_pane,
    }
}

/// Lists a window that several sessions show under the one that its agent is on record in.
pub fn keep_recorded_sessions(server: &ProcessId, panes: &mut [Pane], records: &Records) {
    let shared = panes.iter().filter(|pane| !pane.links.is_empty());
    let mut sessions = HashMap::new();
    for pane in shared {
        let mut runs = records.sessions.iter().filter_map(Session::live_run);
        let run = runs.find(|run| run.server == *server && run.pane == pane.id);
        sessions.extend(run.map(|run| (pane.window.clone(), &run.session)));
    }
    for pane in panes.iter_mut() {
        if let Some(session) = sessions.get(&pane.window) {
            pane.list_under(session);
        }
    }
    tmux::sort(panes);
}
