//! Builds a stored workspace again, with a dead pane in the place of each agent.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context as _, Result, anyhow};

use super::exec_pipe::{ExecPipe, ExecRequest};
use super::{contents, scrollback};
use crate::config;
use crate::context::Context;
use crate::model::{
    Environment, PaneContent, PaneId, Records, SavedPane, Session, SessionId, State, Window,
    Workspace,
};
use crate::store::Store;
use crate::tmux::{Layout, Pane, PaneCommand, Position, Tmux};

pub struct Builder {
    store: Store,
    config: config::Workspace,
    /// The records that a pane is kept for, and what that pane says.
    awaited: HashMap<SessionId, String>,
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
    pub session: Option<&'a Session>,
}

/// One workspace, while it is being built.
struct Building<'a> {
    builder: &'a Builder,
    destination: &'a Destination<'a>,
    /// The stored pane of `destination.session`.
    own_pane: Option<&'a PaneId>,
    scrollback: BTreeMap<PaneId, String>,
    made: Vec<Pane>,
    slots: HashMap<SessionId, PaneId>,
    requests: Vec<(ExecPipe, ExecRequest)>,
    /// Floating panes that this tmux cannot make.
    unplaced: Vec<&'a SavedPane>,
    first_problem: Option<anyhow::Error>,
}

impl Builder {
    pub fn new(context: &Context, records: &Records) -> Self {
        let awaited = (records.sessions.iter())
            .filter(|session| session.is_down() || session.state() == State::Parked)
            .map(|session| (session.id.clone(), contents::kept_pane_text(session)));
        Self {
            store: context.store.clone(),
            config: context.config.workspace.clone(),
            awaited: awaited.collect(),
        }
    }

    /// Builds a workspace's own windows. Goes on past whatever fails, and notes it. Nothing if there
    /// is no session in the end.
    pub fn build(
        &self,
        workspace: &Workspace,
        destination: &Destination,
        notes: &mut Vec<String>,
    ) -> Option<Built> {
        let own_pane = destination.session.and_then(|session| workspace.place_of(session));
        let mut building = Building {
            builder: self,
            destination,
            own_pane: own_pane.map(|(_, saved)| &saved.id),
            scrollback: scrollback::read(&self.store, workspace),
            made: Vec::new(),
            slots: HashMap::new(),
            requests: Vec::new(),
            unplaced: Vec::new(),
            first_problem: None,
        };
        for window in &workspace.windows {
            match building.add_window(window) {
                Err(error) if building.made.is_empty() => {
                    notes.push(format!("its windows could not be rebuilt: {error:#}"));
                    return None;
                }
                added => building.note(added),
            }
        }
        let first = building.made.first()?.clone();
        for saved in std::mem::take(&mut building.unplaced) {
            let added = building.add_pane(saved, &Position::Window(&first.session));
            let moved = anyhow!("a floating pane now has a window of its own");
            building.note(added.and(Err::<(), _>(moved)));
        }
        building.note(destination.tmux.set_options(&first.session, &workspace.options));
        // Only now, so that each program starts in a pane of its final size.
        let requests = std::mem::take(&mut building.requests);
        for (pipe, request) in &requests {
            building.note(pipe.send(request));
        }
        requests.iter().for_each(|(pipe, _)| pipe.wait_until_read());
        notes.extend(building.first_problem.map(layout_note));
        Some(Built { first, slots: building.slots })
    }
}

pub fn layout_note(error: impl Into<anyhow::Error>) -> String {
    format!("its layout is not quite as it was: {:#}", error.into())
}

impl<'a> Building<'a> {
    fn note(&mut self, result: Result<(), impl Into<anyhow::Error>>) {
        self.first_problem = self.first_problem.take().or(result.err().map(Into::into));
    }

    fn add_window(&mut self, window: &'a Window) -> Result<()> {
        let (tmux, layout) = (self.destination.tmux, Layout::parse(&window.layout));
        let floats_at = |saved: &SavedPane| layout.as_ref()?.floating(&saved.id);
        let mut tiled = window.panes.iter().filter(|saved| floats_at(saved).is_none());
        let session = self.made.first().map(|first| first.session.clone());
        let size = layout.as_ref().and_then(Layout::size);
        let new_session = Position::Session(self.destination.name, size);
        let position = session.as_ref().map_or(new_session, Position::Window);
        let first = self.add_pane(tiled.next().context("a window has no pane")?, &position)?;
        tmux.move_window(&first, window.index);

        let mut last = first.id.clone();
        let mut active = first.clone();
        for saved in tiled {
            match self.add_pane(saved, &Position::After(&last)) {
                Ok(pane) => {
                    last = pane.id.clone();
                    if saved.active {
                        active = pane;
                    }
                }
                Err(error) => self.note(Err(error)),
            }
        }
        self.note(tmux.lay_out(window, &first.id));
        for saved in &window.panes {
            let Some(cell) = floats_at(saved) else { continue };
            match self.add_pane(saved, &Position::Floating(&first.id, cell)) {
                Ok(pane) if saved.active => active = pane,
                Ok(_) => {}
                Err(_) => self.unplaced.push(saved),
            }
        }
        self.note(tmux.name_window(window, &first));
        Ok(tmux.focus(window, &active)?)
    }

    fn add_pane(&mut self, saved: &SavedPane, position: &Position) -> Result<Pane> {
        let Destination { tmux, env, session, .. } = *self.destination;
        let Builder { store, config, awaited } = self.builder;
        let slot = match (&saved.holds, session) {
            (_, Some(session)) if self.own_pane == Some(&saved.id) => {
                Some((&session.id, contents::kept_pane_text(session)))
            }
            (PaneContent::Agent(id), _) => awaited.get(id).map(|text| (id, text.clone())),
            _ => None,
        };
        let request = match &slot {
            Some((_, text)) => contents::kept_pane(saved, text, env),
            None => contents::request(saved, self.scrollback.get(&saved.id), config, env),
        };
        let pipe = ExecPipe::new(store)?;
        let how = PaneCommand { words: &pipe.command()?, cwd: request.cwd.path(), env };
        let pane = tmux.add_pane(position, &how)?;
        self.made.push(pane.clone());
        self.requests.push((pipe, request));
        // The panes that the user's hooks added the first time are among those that were stored.
        tmux.close_others(&pane.session, |id| self.made.iter().any(|made| made.id == *id));
        match (slot, &saved.title) {
            (Some((id, _)), _) => {
                tmux.keep(&pane.id, id)?;
                self.slots.insert(id.clone(), pane.id.clone());
            }
            (None, Some(title)) => self.note(tmux.set_title(&pane.id, title)),
            (None, None) => {}
        }
        self.note(tmux.set_options(&pane.id, &saved.options));
        Ok(pane)
    }
}
