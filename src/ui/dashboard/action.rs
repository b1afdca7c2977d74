//! Running what the user has asked for, and putting its result in a line.

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::entry::{Action, Entry, Tone};
use super::repositories::Repository;
use crate::context::Context;
use crate::model::{LaunchResult, Outcome, SessionId, Want, When};
use crate::ops::pending::{self, Loss};
use crate::ops::requests::{self, Done};
use crate::ops::restore::{self, Selection};
use crate::ops::start::{self, NewSession};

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
        } else if result.differences().is_empty()
            && !result.notes.iter().any(|note| note.starts_with("this ended"))
        {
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
    let wish = match action {
        Action::Wake | Action::Restore => {
            let selection = Selection::only(std::slice::from_ref(id));
            let result = restore::restore(context, &selection, &mut |_, _| {})?.pop();
            return Ok(Verdict::from_launch(&result.context("it has been forgotten")?, name));
        }
        Action::Restart => requests::wish(Want::Up, When::Now, "it was asked to restart"),
        Action::Park => requests::wish(Want::Parked, When::UnlessWorking, "it was parked"),
        Action::Stop => requests::wish(Want::Closed, When::Now, "it was stopped"),
    };
    let done = format!("{name} is {}", wish.want.verb().1);
    Ok(match requests::request(context, id, &wish)? {
        Done::Restarted(result) => Verdict::from_launch(&result, name),
        Done::Ended(losses) => Verdict::ended(done, losses),
        Done::AfterTurn => Verdict::ended(done + " when its turn is over", Vec::new()),
    })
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
