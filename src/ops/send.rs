//! Gives a session one prompt, and waits for its answer.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use jiff::Timestamp;

use super::peek;
use super::restore::{self, Selection};
use crate::agents::{Said, Speaker};
use crate::context::Context;
use crate::format::count;
use crate::host::wait;
use crate::model::{Activity, EventKind, Input, Session, SessionId, State, UsageLimit, shell};
use crate::scan::Scan;
use crate::sync::claims::{self, IfUnsaved};
use crate::sync::snapshot::{self};

/// The longest prompt, in bytes.
pub const MAX_PROMPT: usize = 1 << 20;
/// How long an agent gets to show that it has taken a paste or a key, or to write its answer down.
const REACTION: Duration = Duration::from_secs(15);
/// An agent gives its status a moment before it has written its answer or drawn its question.
const WRITE_DELAY: Duration = Duration::from_secs(1);

/// A prompt that has been delivered.
pub struct Sent {
    /// The last message before it.
    before: Option<Said>,
    text: String,
}

/// How the turn after a prompt came to a stop.
pub enum Reply {
    Answer(String),
    /// It waits for a person, with this question if that can be read.
    Question(Option<String>),
    Limit(UsageLimit),
    /// As after a slash command or an interruption.
    Nothing,
}

/// Turns a user's text into what is pasted, or refuses it.
pub fn prompt(text: &str) -> Result<String> {
    ensure!(text.len() <= MAX_PROMPT, "the prompt is over 1 MiB; put it in a file, and name that");
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = text.trim_start_matches('\n').trim_end();
    ensure!(!text.is_empty(), "the prompt is empty");
    if let Some(c) = text.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\t')) {
        bail!("the prompt holds the control character {c:?}, which would act as a key; remove it");
    }
    ensure!(
        !text.trim_start().starts_with('!'),
        "an agent runs a prompt that starts with ! as a shell command; start it with a word"
    );
    // Without the space, Enter after `\` would be a newline, and after `@src` a completion.
    Ok(format!("{text} "))
}

/// Wakes a parked session, and waits until its prompt has been drawn.
pub fn wake(context: &Context, id: &SessionId) -> Result<()> {
    let only = Selection::only(std::slice::from_ref(id));
    for result in restore::restore(context, &only, &mut |_, _| {})? {
        ensure!(!result.outcome.is_failure(), "it did not wake: {}", result.explanation());
    }
    wait_for(context, id, REACTION, |session, scan| {
        let is_drawn = scan.activity(session) != Some(Activity::Busy)
            && input(session, scan) != Input::Unknown;
        is_drawn.then_some(())
    })?;
    Ok(())
}

/// Delivers a prompt, but only to an agent that is known to be at an empty prompt.
pub fn send(context: &Context, id: &SessionId, text: &str) -> Result<Sent> {
    let text = prompt(text)?;
    // The claim keeps a second `send` out, and the watcher from parking it meanwhile.
    let claimed = claims::claim(context, IfUnsaved::Warn, |_, _, _| Ok(vec![id.clone()]))?;
    let session = claimed.sessions.first().context("it has been forgotten")?;
    let scan = &claimed.snapshot.scan;
    let before = peek::last_message(context, session).unwrap_or_default();
    ensure_at_empty_prompt(context, session, scan)?;
    let (tmux, run) = scan.tmux(session).zip(session.live_run()).context("it is not running")?;

    tmux.paste(&run.pane, &text)?;
    // A dialog may have opened since the last look, and Enter would answer it.
    let shows_draft = |session: &Session, scan: &Scan| {
        (takes_prompts(session, scan) && input(session, scan) == Input::Draft).then_some(())
    };
    let attach = shell::okaeri("attach", &session.label(), &[]);
    if wait_for(context, id, REACTION, shows_draft)?.is_none() {
        bail!(
            "the text was pasted but did not show at its prompt, so it was not sent; see {attach}"
        );
    }
    let has_taken_it =
        |session: &Session, scan: &Scan| shows_draft(session, scan).is_none().then_some(());
    // Gemini takes an Enter that soon follows a paste for a newline.
    let mut limits = [Duration::from_secs(2), Duration::from_secs(4), REACTION].into_iter();
    loop {
        let Some(limit) = limits.next() else {
            bail!("the text is at its prompt, but Enter did not send it; see {attach}");
        };
        tmux.enter(&run.pane)?;
        if wait_for(context, id, limit, has_taken_it)?.is_some() {
            break;
        }
    }
    let what = format!("a prompt of {}", count(text.trim_end().chars().count(), "character"));
    context.store.log(&[session.event(EventKind::Sent, what, Timestamp::now())]);
    Ok(Sent { before, text })
}

/// Waits for as long as the turn takes.
pub fn wait_for_reply(context: &Context, id: &SessionId, sent: &Sent) -> Result<Reply> {
    let (mut latest, mut asked) = (None, None);
    let mut look = |session: &Session, scan: &Scan| -> Result<Option<Reply>> {
        let report = &scan.live_agent(session).context("it ended before it answered")?.report;
        match report.activity {
            Some(Activity::Asking | Activity::Dialog) => {
                let question = scan.details(session).and_then(|details| details.question);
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
        let is_new = last != sent.before;
        Ok(match (last, report.limit) {
            _ if unchanged < WRITE_DELAY => None,
            (_, Some(limit)) if is_new => Some(Reply::Limit(limit)),
            (Some(said), _) if is_new && said.speaker == Speaker::Agent => {
                ensure!(!report.logged_out, "it is not logged in");
                Some(Reply::Answer(said.text))
            }
            (None, _) if let Some(answer) = answer_in_database(context, session, sent)? => {
                Some(Reply::Answer(answer))
            }
            _ => (unchanged > REACTION).then_some(Reply::Nothing),
        })
    };
    let reply =
        wait_for(context, id, Duration::MAX, |session, scan| look(session, scan).transpose());
    reply?.unwrap_or(Ok(Reply::Nothing))
}

/// How long `value` has been the same. `seen` remembers it between calls.
fn unchanged_for<T: PartialEq>(seen: &mut Option<(T, Instant)>, value: T) -> Duration {
    seen.take_if(|(known, _)| *known != value);
    seen.get_or_insert_with(|| (value, Instant::now())).1.elapsed()
}

/// Reading a database takes seconds, so it is not done beforehand. The prompt shows what is new.
fn answer_in_database(context: &Context, session: &Session, sent: &Sent) -> Result<Option<String>> {
    let mut messages = peek::from_database(context, session)?;
    let answer = messages.pop_if(|last| last.speaker == Speaker::Agent);
    let prompt = messages.iter().rfind(|said| said.speaker == Speaker::User);
    let is_ours = prompt.is_some_and(|prompt| prompt.text.contains(sent.text.trim()));
    Ok(answer.filter(|_| is_ours).map(|answer| answer.text))
}

fn ensure_at_empty_prompt(context: &Context, session: &Session, scan: &Scan) -> Result<()> {
    let command = |verb| shell::okaeri(verb, &session.label(), &[]);
    ensure!(session.machine == context.machine, "it is on another machine; send it there");
    match session.state() {
        State::Running => {}
        State::Blocked => {
            bail!("{}; see {}", session.reason().unwrap_or_default(), command("attach"))
        }
        state => bail!("it is {}; {} brings it back", state.word(), command("restore")),
    }
    match (scan.activity(session), input(session, scan)) {
        (Some(Activity::Asking), _) => {
            bail!("it is waiting for an answer; {} shows the question", command("peek"))
        }
        (Some(Activity::Busy), _) => bail!("it is working; try again when it is idle"),
        (_, Input::Draft) => bail!("it has a half-typed prompt; see {}", command("attach")),
        (_, Input::EmptyPrompt) if takes_prompts(session, scan) => Ok(()),
        (_, Input::NotRead) => {
            bail!("okaeri cannot read the prompt of {}; use {}", session.agent, command("attach"))
        }
        _ => bail!("it is not at its prompt; see {}", command("attach")),
    }
}

fn takes_prompts(session: &Session, scan: &Scan) -> bool {
    matches!(scan.activity(session), Some(Activity::Idle | Activity::Background))
}

fn input(session: &Session, scan: &Scan) -> Input {
    scan.details(session).map_or(Input::Unknown, |details| details.input)
}

/// Scans until `look` gives a value or `limit` has passed.
fn wait_for<T>(
    context: &Context,
    id: &SessionId,
    limit: Duration,
    mut look: impl FnMut(&Session, &Scan) -> Option<T>,
) -> Result<Option<T>> {
    let mut scan_once = || -> Result<Option<T>> {
        let now = snapshot::preview(context)?;
        Ok(look(now.records.get(id).context("it has been forgotten")?, &now.scan))
    };
    wait::poll(limit, || scan_once().transpose()).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_is_taken_as_editors_save_it_and_never_holds_a_key() {
        assert_eq!(prompt("\u{feff}one\r\n\ttwo\\\r\n").unwrap(), "one\n\ttwo\\ ");
        let long = "x".repeat(MAX_PROMPT + 1);
        for text in [" \n", "end\x1b[201~", "a\rb", "\x03", "\u{9b}", "\n !ls", &long] {
            assert!(prompt(text).is_err(), "{text:.20}");
        }
    }
}
