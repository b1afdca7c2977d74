//! Tells what would end with a session's agent, though its conversation comes back.

use anyhow::{Result, bail};
use derive_more::{Display, Error};
use itertools::Itertools;
use jiff::Timestamp;

use crate::format::clock_time;
use crate::model::{Activity, Input, PendingWork, Session, State, shell};
use crate::scan::Scan;

/// Something that lives only in a running agent.
#[derive(Clone, Debug, Display, PartialEq)]
pub enum Loss {
    #[display("a turn in progress")]
    Turn,
    #[display("a half-typed prompt")]
    Draft,
    /// Something covers the prompt, which may hold a draft.
    #[display("an open menu or view that may hide a draft")]
    HiddenPrompt,
    /// It has read keys since its last prompt, on a screen that cannot be read.
    #[display("whatever is half-typed in its prompt")]
    UnreadDraft,
    /// Turns have been withdrawn, and would be back after a resume.
    #[display("a rewind that only its next prompt or `/exit` saves")]
    Rewind,
    /// With a few words about it, if the agent gives any.
    #[display("a background job{}", in_brackets(_0.clone()))]
    BackgroundJob(Option<String>),
    #[display("a scheduled task ({_0})")]
    ScheduledTask(String),
    /// The agent may go on by itself when its usage limit ends, at this time.
    #[display("a wait for a usage limit to end{}", in_brackets(_0.map(clock_time)))]
    LimitWait(Option<Timestamp>),
}

impl Loss {
    /// Whether `--when-idle` waits for it. A schedule never ends, and a limit may take days.
    pub fn is_worth_waiting_for(&self) -> bool {
        !matches!(self, Self::ScheduledTask(_) | Self::LimitWait(_) | Self::UnreadDraft)
    }
}

fn in_brackets(detail: Option<String>) -> String {
    detail.map(|detail| format!(" ({detail})")).unwrap_or_default()
}

/// The refusal to end a session that would lose these.
#[derive(Debug, Display, Error)]
#[display("it has {}, so it was left running", list(_0))]
pub struct InUse(#[error(not(source))] pub Vec<Loss>);

/// Lists what ending a session's agent now would lose. This reads its screen and its files.
pub fn losses(session: &Session, scan: &Scan) -> Vec<Loss> {
    let Some(live) = scan.live_agent(session).filter(|_| session.state() == State::Running) else {
        return Vec::new();
    };
    // A server has no prompt of its own.
    let has_prompt = session.conversation.served().is_none();
    let (activity, details) = (live.report.activity, scan.details(session));
    let is_mid_turn = activity.is_some_and(Activity::is_mid_turn);
    let mut losses = Vec::from_iter(is_mid_turn.then_some(Loss::Turn));
    // With no details, tmux did not answer.
    match details.as_ref().map_or(Input::Unknown, |details| details.input) {
        Input::Draft => losses.push(Loss::Draft),
        _ if let Some(outside) = session.outside() => {
            losses.extend(outside.has_unread_keys().then_some(Loss::UnreadDraft))
        }
        Input::Unknown if has_prompt && !is_mid_turn => losses.push(Loss::HiddenPrompt),
        _ => {}
    }
    let details = details.unwrap_or_default();
    losses.extend(details.has_unsaved_rewind.then_some(Loss::Rewind));
    losses.extend(details.pending.into_iter().map(|work| match work {
        PendingWork::BackgroundJob(what) => Loss::BackgroundJob(Some(what)),
        PendingWork::ScheduledTask(what) => Loss::ScheduledTask(what),
    }));
    let has_named_job = losses.iter().any(|loss| matches!(loss, Loss::BackgroundJob(_)));
    if activity == Some(Activity::Background) && !has_named_job {
        losses.push(Loss::BackgroundJob(None));
    }
    if let Some(limit) = live.report.limit
        && limit.until.is_none_or(|until| until > scan.observation.clock.now)
    {
        losses.push(Loss::LimitWait(limit.until));
    }
    losses
}

/// Fails if ending the agent would lose anything. All that ends a session unasked calls this.
pub fn ensure_nothing_would_be_lost(session: &Session, scan: &Scan) -> Result<()> {
    let losses = losses(session, scan);
    if losses.is_empty() { Ok(()) } else { Err(InUse(losses).into()) }
}

/// Fails if the agent is in a turn or has background work, and says which.
pub fn ensure_not_working(session: &Session, scan: &Scan) -> Result<()> {
    let command = |verb| shell::okaeri(verb, &session.label(), &[]);
    match scan.activity(session) {
        Some(Activity::Asking) => {
            bail!("it is waiting for an answer; {} shows the question", command("peek"))
        }
        Some(Activity::Busy) => bail!("it is working"),
        Some(Activity::Background) => bail!("it is working in the background"),
        _ => Ok(()),
    }
}

/// Says what a command has ended with an agent, if that was certainly anything.
pub fn describe_ended(mut losses: Vec<Loss>) -> Option<String> {
    losses.retain(|loss| !matches!(loss, Loss::HiddenPrompt | Loss::UnreadDraft));
    (!losses.is_empty()).then(|| format!("this ended {}", list(&losses)))
}

pub fn list(losses: &[Loss]) -> String {
    losses.iter().join(" and ")
}
