//! Running what the user has asked for, and putting its result in a line.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::entry::{Action, Entry, Tone};
use super::question::Question;
use super::repositories::Repository;
use crate::context::Context;
use crate::model::{LaunchResult, Notice, Outcome, Session, SessionId, Want, When};
use crate::ops::pending;
use crate::ops::requests::{self, Done};
use crate::ops::restore::{self, Selection};
use crate::ops::start::{self, NewSession};
use crate::ops::{carry_on, dismiss, trust};
use crate::remote::ssh::Connection;
use crate::remote::wire::Call;
use crate::ui::hosts;

#[derive(Clone, PartialEq)]
pub enum Request {
    Session(SessionRequest),
    Start(Repository),
}

#[derive(Clone, PartialEq)]
pub struct SessionRequest {
    pub action: Action,
    pub id: SessionId,
    pub name: String,
    /// The question that the user has said yes to.
    pub agreed: Option<Question>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    /// Bad for a failure, and a warning for a success with something to read.
    pub tone: Tone,
    pub text: String,
    /// The id of the session, if it has been started and can be attached to.
    pub live_session: Option<SessionId>,
}

impl Verdict {
    pub fn new(tone: Tone, text: String) -> Self {
        Self { tone, text, live_session: None }
    }

    fn from_launch(result: &LaunchResult, name: &str) -> Self {
        let mut remarks: Vec<_> = result.lost.iter().map(Notice::text).collect();
        remarks.extend(Some(result.explanation()).filter(|text| !text.is_empty()));
        let tone = if result.outcome.is_failure() {
            Tone::Bad
        } else if result.differences().is_empty() && result.lost.is_empty() {
            Tone::Good
        } else {
            Tone::Warn
        };
        Self {
            tone,
            text: describe_outcome(name, result.outcome, &remarks.join("; ")),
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

impl SessionRequest {
    pub fn new(entry: &Entry, action: Action) -> Self {
        Self { action, id: entry.view.id.clone(), name: entry.view.label.clone(), agreed: None }
    }
}

impl Request {
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Session(request) => Some(&request.id),
            Self::Start(_) => None,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Session(request) => &request.name,
            Self::Start(repository) => &repository.name,
        }
    }

    pub fn doing(&self) -> &'static str {
        match self {
            Self::Session(request) => request.action.words().1,
            Self::Start(_) => "starting",
        }
    }

    /// Blocks until it is done. The config is read anew, as it would be for a command.
    pub fn run(&self) -> Verdict {
        let done = Context::open().and_then(|context| match self {
            Self::Session(request) => act(&context, request),
            Self::Start(repository) => start_in(&context, repository),
        });
        done.unwrap_or_else(|error| {
            let verb = match self {
                Self::Session(request) => request.action.word(),
                Self::Start(_) => "start a session in",
            };
            Verdict::new(Tone::Bad, format!("cannot {verb} {}: {error:#}", self.name()))
        })
    }
}

fn act(context: &Context, request: &SessionRequest) -> Result<Verdict> {
    let SessionRequest { action, id, name, agreed } = request;
    if let Some((host, id)) = hosts::split(&context.config, id) {
        let (arguments, limit) = ((action, id, name, agreed), Duration::from_mins(10));
        let Verdict { tone, text, live_session } =
            Connection::call(host, Call::Act, &arguments, limit)?;
        let name_there = name.get(host.len() + 1..).unwrap_or(name);
        let text = hosts::qualify(&format!("{text:.4000}"), host, name_there);
        let live_session = live_session.map(|_| format!("{host}:{id}").into());
        return Ok(Verdict { tone, text, live_session });
    }
    let good = |what: &str| Ok(Verdict::new(Tone::Good, format!("{name} {what}")));
    let bring_back = |selection: Selection| {
        let result = restore::restore(context, &selection, &mut |_, _| {})?.pop();
        Ok(Verdict::from_launch(&result.context("it has been forgotten")?, name))
    };
    let only = Selection::only([id]);
    let wish_for = |want, why| requests::wish(want, When::UnlessInUse, why);
    let mut wish = match action {
        Action::Wake | Action::Restore => return bring_back(only),
        Action::Return => {
            let records = context.store.read()?;
            let mut notices = records.get(id).into_iter().flat_map(Session::open_notices);
            let conversation = notices.find_map(Notice::conversation_to_restore);
            ensure!(conversation.is_some(), "it has no conversation to go back to");
            return bring_back(Selection { conversation, ..only });
        }
        Action::Trust => {
            let dialog = agreed.as_ref().and_then(|question| question.dialog.as_ref());
            trust::accept(context, id, dialog.context("its dialog has not been shown")?)?;
            return good("is trusted, and running");
        }
        Action::Continue => {
            let was_sent =
                carry_on::send(context, id, context.config.restore.continue_prompt.as_deref())?;
            return good(if was_sent { "was asked to carry on" } else { "has no unfinished work" });
        }
        Action::Dismiss => {
            dismiss::dismiss(context, std::slice::from_ref(id))?;
            return good("has no notices now");
        }
        Action::Adopt => requests::wish_into_tmux(When::UnlessInUse),
        Action::Restart => wish_for(Want::Up, "it was asked to restart"),
        Action::Park => wish_for(Want::Parked, "it was parked"),
        Action::Stop => wish_for(Want::Closed, "it was stopped"),
    };
    if let Some(request) = &mut wish.request {
        request.names_losses = true;
        request.agreed = agreed.as_ref().map(|question| question.key.clone());
    }
    let done = format!("{name} is {}", wish.verb().1);
    Ok(match requests::request(context, id, &wish)? {
        Done::Restarted(result) => Verdict::from_launch(&result, name),
        Done::Ended(losses) => match pending::describe_ended(losses) {
            Some(ended) => Verdict::new(Tone::Warn, format!("{done}: {ended}")),
            None => Verdict::new(Tone::Good, done),
        },
        Done::AfterTurn => Verdict::new(Tone::Good, done + " when its turn is over"),
    })
}

fn start_in(context: &Context, repository: &Repository) -> Result<Verdict> {
    let new = NewSession { directory: repository.path.clone(), ..NewSession::default() };
    let result = start::start(context, new)?;
    Ok(Verdict::from_launch(&result, &result.session.label()))
}
