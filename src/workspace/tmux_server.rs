//! Starts a tmux server as the one before it on that socket was started.

use std::path::Path;

use anyhow::Result;

use super::build::Builder;
use super::exec_pipe::ExecPipe;
use crate::host::{service, terminal};
use crate::model::{OsText, Workspace, WorkspaceId};
use crate::tmux::{Pane, PaneCommand, Tmux};

/// A session that keeps a new server up until it has others. Dropping this closes it.
pub struct Placeholder {
    tmux: Tmux,
    pub pane: Pane,
    _pipe: ExecPipe,
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        // Not its pane alone: the user's hooks may have added others.
        _ = self.tmux.close_session(&self.pane.session);
    }
}

/// Starts a server outside the service and the login, where the system has a way to.
pub fn start_server(builder: &Builder) -> Result<Placeholder> {
    let Builder { context, tmux, env, .. } = builder;
    let mut files = config_files(builder);
    for gone in files.extract_if(.., |file| !file.path().exists()) {
        log::warn!("tmux is started without its config file {gone}, which is gone");
    }
    let pipe = ExecPipe::new(&context.store)?;
    let env = &terminal::without_own(env.clone());
    let how = PaneCommand { words: &pipe.command()?, cwd: Path::new("/"), env };
    let start = |prefix: &[OsText]| tmux.start(prefix, &how, &files);
    let scoped = service::manager().server_prefixes().iter().find_map(|prefix| start(prefix).ok());
    let pane = scoped.map_or_else(|| start(&[]), Ok)?;
    Ok(Placeholder { tmux: tmux.clone(), pane, _pipe: pipe })
}

/// The files that were given with `-f` to the last server that had a kept session on this socket.
fn config_files(Builder { context, records, tmux, .. }: &Builder) -> Vec<OsText> {
    let is_there = |stored: &&Workspace| {
        stored.machine == context.machine && stored.socket.path() == tmux.socket()
    };
    let on_socket = || records.workspaces.iter().filter(is_there);
    let mut open: Vec<_> = records.sessions.iter().filter(|session| !session.is_closed()).collect();
    open.sort_by_key(|session| std::cmp::Reverse(session.run.as_ref().map(|run| run.started)));
    let workspace_of = |id: &WorkspaceId| on_socket().find(|stored| stored.id == *id);
    let of_a_record = open.iter().find_map(|session| workspace_of(&session.place.workspace));
    let has_no_record = |stored: &&Workspace| {
        records.sessions.iter().all(|session| session.place.workspace != stored.id)
    };
    let last = of_a_record.or_else(|| on_socket().find(has_no_record));
    last.map(|stored| stored.config_files.clone()).unwrap_or_default()
}
