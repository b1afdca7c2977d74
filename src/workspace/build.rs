//! Builds a stored workspace again, with a dead pane in the place of each agent.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::{foreground, scrollback};
use crate::config;
use crate::context::Context;
use crate::exec_pipe::{AfterExit, ExecPipe, ExecRequest};
use crate::model::{
    Environment, OsText, PaneContent, PaneId, Records, SavedPane, SessionId, Workspace,
};
use crate::store::Store;
use crate::tmux::{Pane, PaneCommand, Position, Tmux};

pub struct Builder {
    store: Store,
    config: config::Workspace,
    /// The records that a pane is kept for.
    awaited: HashSet<SessionId>,
}

pub struct Built {
    pub first: Pane,
    /// The id of the pane that is kept for each record.
    pub slots: HashMap<SessionId, PaneId>,
}

/// What one workspace is built with.
pub struct Destination<'a> {
    pub tmux: &'a Tmux,
    pub name: &'a str,
    pub env: &'a Environment,
    /// The record that it is built for, whatever its state.
    pub session: Option<&'a SessionId>,
}

/// Replaces what would act on the terminal, in the text of a file name or a screen.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "?")
}

impl Builder {
    pub fn new(context: &Context, records: &Records) -> Self {
        let lost = records.sessions.iter().filter(|session| session.is_down());
        Self {
            store: context.store.clone(),
            config: context.config.workspace.clone(),
            awaited: lost.map(|session| session.id.clone()).collect(),
        }
    }

    /// Builds a workspace. Goes on past whatever fails, and notes it. Nothing if there is no session in the end.
    pub fn build(
        &self,
        workspace: &Workspace,
        destination: &Destination,
        notes: &mut Vec<String>,
    ) -> Option<Built> {
        let mut shown = scrollback::read(&self.store, workspace);
        shown.retain(|_, _| self.config.scrollback);
        let (mut first, mut slots) = (None::<Pane>, HashMap::new());
        let mut requests = Vec::new();
        let mut problem = None;
        for window in &workspace.windows {
            let mut panes: Vec<Pane> = Vec::new();
            for saved in &window.panes {
                let position = match (panes.last(), &first) {
                    (Some(previous), _) => Position::After(&previous.id),
                    (None, Some(first)) => Position::Window(&first.session),
                    (None, None) => Position::Session(destination.name, window),
                };
                let slot = match &saved.holds {
                    PaneContent::Agent(id)
                        if self.awaited.contains(id) || destination.session == Some(id) =>
                    {
                        Some(id)
                    }
                    _ => None,
                };
                let request =
                    self.request(saved, slot.is_some(), shown.get(&saved.id), destination.env);
                match self.open(&position, &request, slot, destination.tmux) {
                    Ok((pane, pipe)) => {
                        slots.extend(slot.map(|id| (id.clone(), pane.id.clone())));
                        first.get_or_insert_with(|| pane.clone());
                        panes.push(pane);
                        requests.push((pipe, request));
                    }
                    Err(error) if first.is_none() => {
                        notes.push(format!("its windows could not be rebuilt: {error:#}"));
                        return None;
                    }
                    Err(error) => problem = problem.or(Some(error)),
                }
            }
            if let Some(pane) = panes.first() {
                destination.tmux.move_window(pane, window.index);
            }
            problem = problem.or(destination.tmux.arrange(window, &panes).err().map(Into::into));
        }
        // Only now, so that each program starts in a pane of its final size.
        for (pipe, request) in &requests {
            problem = problem.or(pipe.send(request).err());
        }
        requests.iter().for_each(|(pipe, _)| pipe.wait_until_read());
        notes.extend(problem.map(|error| format!("its layout is not quite as it was: {error:#}")));
        Some(Built { first: first?, slots })
    }

    fn open(
        &self,
        position: &Position,
        request: &ExecRequest,
        slot: Option<&SessionId>,
        tmux: &Tmux,
    ) -> Result<(Pane, ExecPipe)> {
        let pipe = ExecPipe::new(&self.store)?;
        let how =
            PaneCommand { words: &pipe.command()?, cwd: request.cwd.path(), env: &request.env };
        let pane = tmux.add_pane(position, &how)?;
        if let Some(session) = slot {
            tmux.keep(&pane.id, session)?;
        }
        Ok((pane, pipe))
    }

    fn request(
        &self,
        saved: &SavedPane,
        is_slot: bool,
        shown: Option<&String>,
        env: &Environment,
    ) -> ExecRequest {
        // `x/.` is found only if `x` can be entered.
        let usable = saved.cwd.path().ancestors().find(|directory| directory.join(".").is_dir());
        let cwd = OsText::new(usable.unwrap_or(Path::new("/")));
        let mut lines: Vec<_> =
            shown.filter(|text| !text.is_empty()).cloned().into_iter().collect();
        if cwd != saved.cwd {
            lines.push(format!("okaeri: this pane was in {}, which is gone", saved.cwd));
        }
        let not_run =
            |name| format!("okaeri: this pane was running {name}, which was not started again");
        let mut argv = Vec::new();
        match &saved.holds {
            PaneContent::Agent(id) if is_slot => {
                lines.push(format!(
                    "okaeri: this pane is kept for an agent; `okaeri restore {id}` starts it"
                ));
                argv = ["/bin/sh", "-c", ":"].map(OsText::from).into();
            }
            // The list may have changed since, and in another directory the arguments mean other files.
            PaneContent::Program(words)
                if cwd == saved.cwd && foreground::is_allowed(words, &self.config) =>
            {
                argv.clone_from(words);
            }
            PaneContent::Program(words) => {
                lines.extend(words.first().map(|word| not_run(word.file_name())))
            }
            PaneContent::Other(name) => lines.push(not_run(name)),
            PaneContent::Agent(_) | PaneContent::Shell => {}
        }
        ExecRequest {
            argv,
            cwd,
            env: env.clone(),
            banner: lines.iter().map(|line| printable(line) + "\n").collect(),
            then: if is_slot { AfterExit::Exit } else { AfterExit::Shell },
            ..ExecRequest::default()
        }
    }
}
