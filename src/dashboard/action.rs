//! Running what the user has asked for, and putting its result in a line.

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::entry::{Action, Entry, Tone};
use super::repositories::Repository;
use crate::context::Context;
use crate::model::{LaunchResult, Outcome, SessionId};
use crate::ops::pending::{self, Loss};
use crate::ops::restore::{self, Selection};
use crate::ops::start::{self, NewSession};
use crate::ops::{restart, stop};
use crate::snapshot;

#[derive(Clone, PartialEq)]
pub enum Request {
    Session { action: Action, id: SessionId, name: String },
    Start(Repository),
}

#[derive(Clone, Serialize)]
pub struct Verdict {
    /// Bad for a failure, and a warning for a success with something to read.
    pub tone: Tone,
    pub text: String,
    /// The id of the session, if it has been started and can be attached to.
    #[serde(skip)]
    pub live_session: Option<SessionId>,
}

impl Verdict {
    pub fn failure(text: String) -> Self {
        Self { tone: Tone::Bad, text, live_session: None }
    }

    fn ended(text: String, losses: Vec<Loss>) -> Self {
        let (tone, text) = match pending::describe_ended(losses) {
            Some(ended) => (Tone::Warn, format!("{text}: {ended}")),
            None => (Tone::Good, text),
        };
        Self { tone, text, live_session: None }
    }

    fn from_launch(result: &LaunchResult, name: &str) -> Self {
        let tone = if result.outcome.is_failure() {
            Tone::Bad
        } else if result.differences().is_empty() {
            Tone::Good
        } else {
            Tone::Warn
        };
        Self {
            tone,
            text: describe_outcome(name, result.outcome, &result.explanation()),
            live_session: result.session.is_live().then(|| result.session.id.clone()),
        }
    }
}

/// How a launch ended, in the words of `okaeri restore`.
pub fn describe_outcome(name: &str, outcome: Outcome, explanation: &str) -> String {
    let text = match outcome {
        Outcome::Resumed => format!("{name} resumed"),
        Outcome::Running => format!("{name} was running already"),
        Outcome::New => format!("{name} started"),
        Outcome::Fresh => format!("{name} started fresh, without its conversation"),
        Outcome::Blocked => format!("{name} is blocked"),
        Outcome::Failed => format!("{name} failed"),
    };
    if explanation.is_empty() { text } else { format!("{text}: {explanation}") }
}

impl Request {
    pub fn on(entry: &Entry, action: Action) -> Self {
        Self::Session { action, id: entry.id().clone(), name: entry.view.label.clone() }
    }

    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Session { id, .. } => Some(id),
            Self::Start(_) => None,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Session { name, .. } | Self::Start(Repository { name, .. }) => name,
        }
    }

    pub fn doing(&self) -> &'static str {
        match self {
            Self::Session { action: Action::Wake, .. } => "waking",
            Self::Session { action: Action::Restore, .. } => "restoring",
            Self::Session { action: Action::Restart, .. } => "restarting",
            Self::Session { action: Action::Park, .. } => "parking",
            Self::Session { action: Action::Stop, .. } => "stopping",
            Self::Start(_) => "starting",
        }
    }

    /// Blocks until it is done. The config is read anew, as it would be for a command.
    pub fn run(&self) -> Verdict {
        let done = Context::open().and_then(|context| match self {
            Self::Session { action, id, name } => act(&context, *action, id, name),
            Self::Start(repository) => start_in(&context, repository),
        });
        done.unwrap_or_else(|error| {
            let verb = match self {
                Self::Session { action, .. } => action.word(),
                Self::Start(_) => "start a session in",
            };
            Verdict::failure(format!("cannot {verb} {}: {error:#}", self.name()))
        })
    }
}

fn act(context: &Context, action: Action, id: &SessionId, name: &str) -> Result<Verdict> {
    match action {
        Action::Wake | Action::Restore => {
            let selection = Selection::only(std::slice::from_ref(id));
            let result = restore::restore(context, &selection, &mut |_, _| {})?.pop();
            Ok(Verdict::from_launch(&result.context("it has been forgotten")?, name))
        }
        Action::Restart => {
            let ends_something = pending::describe_ended(losses(context, id)?).is_some();
            let mut verdict = Verdict::from_launch(&restart::restart(context, id)?, name);
            if ends_something && verdict.tone == Tone::Good {
                verdict.tone = Tone::Warn;
            }
            Ok(verdict)
        }
        Action::Park => {
            let losses = losses(context, id)?;
            stop::park(context, id, "it was parked")?;
            Ok(Verdict::ended(format!("{name} is parked"), losses))
        }
        Action::Stop => {
            let losses = losses(context, id)?;
            stop::stop(context, id)?;
            Ok(Verdict::ended(format!("{name} is stopped"), losses))
        }
    }
}

fn losses(context: &Context, id: &SessionId) -> Result<Vec<Loss>> {
    let now = snapshot::preview(context)?;
    Ok(pending::losses(now.records.get(id).context("it has been forgotten")?, &now.scan))
}

fn start_in(context: &Context, repository: &Repository) -> Result<Verdict> {
    let new = NewSession {
        server: false,
        directory: repository.path.clone(),
        name: None,
        agent: None,
        args: Vec::new(),
    };
    let result = start::start(context, new)?;
    Ok(Verdict::from_launch(&result, &result.session.label()))
}
