//! Builds a stored workspace again, with a dead pane in the place of each agent.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context as _, Result, anyhow};

use super::exec_pipe::{ExecPipe, ExecRequest};
use super::{contents, scrollback};
use crate::context::Context;
use crate::model::{
    Environment, PaneContent, PaneId, Records, SavedPane, Session, SessionId, Window, Workspace,
};
use crate::tmux::{Layout, Pane, PaneCommand, Target, Tmux};

/// What the workspaces of one tmux server are built with.
pub struct Builder<'a> {
    pub context: &'a Context,
    pub records: &'a Records,
    pub tmux: Tmux,
    /// That of a new pane.
    pub env: Environment,
}

pub struct Built {
    pub first: Pane,
    /// The id of the pane that is kept for each record.
    pub slots: HashMap<SessionId, PaneId>,
}

/// One workspace, while it is being built.
struct Building<'a> {
    builder: &'a Builder<'a>,
    name: &'a str,
    /// The record that it is built for, and that record's stored pane.
    own: Option<(&'a Session, &'a SavedPane)>,
    scrollback: BTreeMap<PaneId, String>,
    made: Vec<Pane>,
    slots: HashMap<SessionId, PaneId>,
    requests: Vec<(ExecPipe, ExecRequest)>,
    /// Floating panes that this tmux cannot make.
    unplaced: Vec<&'a SavedPane>,
    first_problem: Option<anyhow::Error>,
}

impl Builder<'_> {
    /// Builds a workspace's own windows, with a pane kept for `session` whatever its state. Goes on
    /// past whatever fails, and notes it. Nothing if there is no tmux session in the end.
    pub fn build(
        &self,
        workspace: &Workspace,
        name: &str,
        session: Option<&Session>,
        notes: &mut Vec<String>,
    ) -> Option<Built> {
        let mut building = Building {
            builder: self,
            name,
            own: session.and_then(|session| Some((session, workspace.place_of(session)?.1))),
            scrollback: scrollback::read(&self.context.store, workspace),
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
            let added = building.add_pane(saved, &Target::NewWindow(&first.session));
            let moved = anyhow!("a floating pane now has a window of its own");
            building.note(added.and(Err::<(), _>(moved)));
        }
        building.note(self.tmux.set_options(&first.session, &workspace.options));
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
        let (tmux, layout) = (&self.builder.tmux, Layout::parse(&window.layout));
        let floats_at = |saved: &SavedPane| layout.as_ref()?.floating(&saved.id);
        let mut tiled = window.panes.iter().filter(|saved| floats_at(saved).is_none());
        let session = self.made.first().map(|first| first.session.clone());
        let size = layout.as_ref().and_then(Layout::size);
        let new_session = Target::OldSession { name: self.name, size };
        let target = session.as_ref().map_or(new_session, Target::NewWindow);
        let first = self.add_pane(tiled.next().context("a window has no pane")?, &target)?;
        tmux.move_window(&first, window.index);

        let mut last = first.id.clone();
        let mut active = first.clone();
        for saved in tiled {
            match self.add_pane(saved, &Target::Tiled(&last)) {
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
            match self.add_pane(saved, &Target::Floating(&first.id, cell)) {
                Ok(pane) if saved.active => active = pane,
                Ok(_) => {}
                Err(_) => self.unplaced.push(saved),
            }
        }
        self.note(tmux.name_window(window, &first));
        Ok(tmux.focus(window, &active)?)
    }

    fn add_pane(&mut self, saved: &SavedPane, target: &Target) -> Result<Pane> {
        let Builder { context, records, tmux, env } = self.builder;
        let kept_for = match (&saved.holds, self.own) {
            (_, Some((session, own))) if own.id == saved.id => Some(session),
            (PaneContent::Agent(id), _) => records.get(id).filter(|its| contents::is_awaited(its)),
            _ => None,
        };
        let request = match kept_for {
            Some(session) => contents::kept_pane(saved, session, env),
            None => contents::request(
                &context.config.workspace,
                env,
                saved,
                self.scrollback.get(&saved.id),
            ),
        };
        let pipe = ExecPipe::new(&context.store)?;
        let how = PaneCommand { words: &pipe.command()?, cwd: request.cwd.path(), env };
        let pane = tmux.add_pane(target, &how)?;
        self.made.push(pane.clone());
        self.requests.push((pipe, request));
        // The panes that the user's hooks added the first time are among those that were stored.
        tmux.close_others(&pane.session, |id| self.made.iter().any(|made| made.id == *id));
        if let Some(session) = kept_for {
            tmux.keep(&pane.id, &session.id)?;
            self.slots.insert(session.id.clone(), pane.id.clone());
        } else if let Some(title) = &saved.title {
            self.note(tmux.set_title(&pane.id, title));
        }
        self.note(tmux.set_options(&pane.id, &saved.options));
        Ok(pane)
    }
}
