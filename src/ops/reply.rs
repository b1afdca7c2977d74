//! Waits for what comes of a prompt that has been sent.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use super::peek;
use super::send::{REACTION, Sender, Sent};
use crate::agents::{Said, Speaker};
use crate::model::{Activity, Input, Session, UsageLimit};
use crate::scan::Scan;

/// An agent gives its status a moment before it has written its answer or drawn its question.
const WRITE_DELAY: Duration = Duration::from_secs(1);

/// How the turn after a prompt came to a stop.
pub enum Reply {
    Answer(String),
    /// It waits for a person, with this question if that can be read.
    Question(Option<String>),
    Limit(UsageLimit),
    ApiError(String),
    /// It was one of the agent's own commands, which has no answer.
    Done,
    /// It was a command that opened this menu, which has been closed again.
    Menu(String),
    Interrupted,
    Nothing,
}

/// Waits for as long as the turn takes. Unless `for_turn`, it only sees to it that no menu stays open.
pub fn wait(sender: &Sender, sent: &Sent, for_turn: bool) -> Result<Reply> {
    let (context, is_command) = (sender.context, sent.text.starts_with('/'));
    if !for_turn && !is_command {
        return Ok(Reply::Done);
    }
    let (mut latest, mut asked, mut menu) = (None, None, None);
    let look = |session: &Session, scan: &Scan| -> Result<Option<Reply>> {
        let Some(report) = scan.live_agent(session).map(|live| &live.report) else {
            ensure!(is_command, "it ended before it answered");
            return Ok(Some(Reply::Done));
        };
        let details = || scan.details(session).unwrap_or_default();
        match report.activity {
            Some(Activity::Dialog) if is_command => {
                let text = details().question.unwrap_or_default();
                if unchanged_for(&mut asked, Some(text.clone())) >= WRITE_DELAY {
                    let (tmux, run) =
                        scan.tmux(session).zip(session.live_run()).context("it has ended")?;
                    tmux.type_keys(&run.pane, "\x1b")?;
                    asked = None;
                    menu.get_or_insert(text);
                }
                return Ok(None);
            }
            Some(Activity::Asking | Activity::Busy) if !for_turn => return Ok(Some(Reply::Done)),
            Some(Activity::Asking | Activity::Dialog) => {
                let question = details().question;
                let is_drawn = unchanged_for(&mut asked, question.clone()) >= WRITE_DELAY;
                return Ok(is_drawn.then_some(Reply::Question(question)));
            }
            Some(Activity::Busy) => {
                (latest, asked) = (None, None);
                return Ok(None);
            }
            _ => {}
        }
        let last = peek::last_message(context, session)?;
        let unchanged = unchanged_for(&mut latest, last.clone());
        let is_recent = |said: &Said| said.at.is_none_or(|at| at >= sent.at - WRITE_DELAY);
        let is_new = last != sent.before && last.as_ref().is_some_and(is_recent);
        Ok(match (last, report.limit, &report.api_error) {
            _ if menu.is_some() => menu.take().map(Reply::Menu),
            _ if unchanged < WRITE_DELAY => None,
            (_, Some(limit), _) if is_new => Some(Reply::Limit(limit)),
            (_, _, Some(error)) if is_new => Some(Reply::ApiError(error.clone())),
            _ if is_new && peek::was_interrupted(context, session)? => Some(Reply::Interrupted),
            (Some(said), ..) if is_new && said.speaker == Speaker::Agent => {
                ensure!(!report.logged_out, "it is not logged in");
                let messages = peek::newest_first(context, session)?;
                Some(Reply::Answer(own_answer(messages, sent).unwrap_or(said.text)))
            }
            _ if is_command && !is_new && details().input == Input::EmptyPrompt => {
                Some(Reply::Done)
            }
            // Reading a database takes seconds, so it is not done beforehand. The prompt shows
            // what is new.
            (None, ..)
                if let Some(answer) = own_answer(peek::from_database(context, session)?, sent) =>
            {
                Some(Reply::Answer(answer))
            }
            _ => (unchanged > REACTION).then_some(Reply::Nothing),
        })
    };
    let limit = if for_turn { Duration::MAX } else { REACTION };
    Ok(sender.wait_for(limit, look)?.unwrap_or(Reply::Nothing))
}

/// How long `value` has been the same. `seen` remembers it between calls.
fn unchanged_for<T: PartialEq>(seen: &mut Option<(T, Instant)>, value: T) -> Duration {
    seen.take_if(|(known, _)| *known != value);
    seen.get_or_insert_with(|| (value, Instant::now())).1.elapsed()
}

/// The last answer before the next prompt, which a person may have sent from elsewhere meanwhile.
fn own_answer(newest_first: impl Iterator<Item = Said>, sent: &Sent) -> Option<String> {
    let mut answer = None;
    for said in newest_first.take_while(|said| Some(said) != sent.before.as_ref()) {
        match said.speaker {
            Speaker::Agent => _ = answer.get_or_insert(said.text),
            Speaker::User if said.text.contains(sent.text.trim()) => return answer,
            Speaker::User => answer = None,
        }
    }
    None
}
