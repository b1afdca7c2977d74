//! Gives a session one prompt.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use jiff::Timestamp;

use super::{peek, pending};
use crate::agents::{self, Speaker};
use crate::context::Context;
use crate::format::count;
use crate::host::wait;
use crate::model::{Activity, EventKind, Input, PaneId, Session, SessionId, State, shell};
use crate::scan::Scan;
use crate::sync::claims::{self, IfUnsaved};
use crate::sync::snapshot;
use crate::tmux::Tmux;

/// The longest prompt, in bytes.
pub const MAX_PROMPT: usize = 1 << 20;
/// How long an agent gets to show that it has taken a paste or a key, or to write its answer down.
pub const REACTION: Duration = Duration::from_secs(15);

/// The one sender to a session. Others wait until it is dropped.
pub struct Sender<'a> {
    pub context: &'a Context,
    id: &'a SessionId,
    _turn: File,
}

/// A prompt that has been delivered.
pub struct Sent {
    /// The last message before it.
    pub before: Option<agents::Said>,
    pub text: String,
    pub at: Timestamp,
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

impl<'a> Sender<'a> {
    pub fn new(context: &'a Context, id: &'a SessionId) -> Result<Self> {
        context.store.directory("senders")?;
        Ok(Self { context, id, _turn: context.store.lock(&format!("senders/{id}"))? })
    }

    pub fn wait_for_prompt(&self) -> Result<()> {
        let is_drawn = |session: &Session, scan: &Scan| {
            scan.activity(session) != Some(Activity::Busy) && input(session, scan) != Input::Unknown
        };
        self.wait_until(REACTION, is_drawn).map(drop)
    }

    /// Delivers a prompt, but only to an agent that is known to be at an empty prompt.
    pub fn send(&self, text: &str) -> Result<Sent> {
        self.send_in_two(text, 0)
    }

    /// The same, with the first `length` bytes as a paste of their own.
    pub fn send_in_two(&self, text: &str, length: usize) -> Result<Sent> {
        let (context, text) = (self.context, prompt(text)?);
        // The claim keeps the watcher from parking it meanwhile.
        let claimed = claims::claim(context, IfUnsaved::Warn, |_, _, _| Ok(vec![self.id.clone()]))?;
        let session = claimed.sessions.first().context("it has been forgotten")?;
        let scan = &claimed.snapshot.scan;
        let is_suspended = scan.live_agent(session).is_some_and(|live| live.report.suspended);
        if is_suspended && reads_keys(session, scan) {
            // That scan has told it to continue.
            self.wait_for_prompt()?;
        }
        let (before, at) =
            (peek::last_message(context, session).unwrap_or_default(), Timestamp::now());
        ensure_at_empty_prompt(context, session, scan)?;
        let (tmux, run) =
            scan.tmux(session).zip(session.live_run()).context("it is not running")?;
        let key = agents::named(&session.agent)?.submit_key(session);
        let key =
            key.map_err(|key| anyhow!("it sends a prompt with {key}, which okaeri cannot press"))?;

        let (first, rest) = text.split_at(text.floor_char_boundary(length));
        if !first.is_empty() {
            tmux.paste(&run.pane, first)?;
            self.wait_until(REACTION, shows_draft)?;
        }
        tmux.paste(&run.pane, rest)?;
        if let Err(error) = self.submit(tmux, &run.pane, &key) {
            let attach = shell::okaeri("attach", &session.label(), &[]);
            match self.erase(tmux, &run.pane)? {
                true => bail!("{error}, so it was not sent"),
                false => bail!("{error}, so it was not sent, and may still be there; see {attach}"),
            }
        }
        let what = format!("a prompt of {}", count(text.trim_end().chars().count(), "character"));
        context.store.log(&[session.event(EventKind::Sent, what, Timestamp::now())]);
        Ok(Sent { before, text, at })
    }

    fn submit(&self, tmux: &Tmux, pane: &PaneId, key: &str) -> Result<()> {
        // A dialog may have opened since the last look, and Enter would answer it.
        ensure!(self.wait_until(REACTION, shows_draft)?, "the text did not show at its prompt");
        // Gemini takes an Enter that soon follows a paste for a newline.
        for limit in [Duration::from_secs(2), Duration::from_secs(4), REACTION] {
            tmux.type_keys(pane, key)?;
            if self.wait_until(limit, |session, scan| !shows_draft(session, scan))? {
                return Ok(());
            }
        }
        bail!("its key did not send the text")
    }

    /// Takes what was pasted out of the prompt, a line at a time. Returns whether that is empty.
    fn erase(&self, tmux: &Tmux, pane: &PaneId) -> Result<bool> {
        let erase_line = |session: &Session, scan: &Scan| {
            let is_going_on = shows_draft(session, scan)
                && ["\x15", "\x7f"].iter().all(|key| tmux.type_keys(pane, key).is_ok());
            Ok((!is_going_on).then(|| input(session, scan) == Input::EmptyPrompt))
        };
        Ok(self.wait_for(REACTION, erase_line)? == Some(true))
    }

    /// Whether the agent shows, before long, that it has begun a turn with that prompt.
    pub fn has_begun(&self, sent: &Sent) -> Result<bool> {
        self.wait_until(REACTION, |session, scan| {
            let last = peek::last_message(self.context, session).ok().flatten();
            let is_new =
                last != sent.before && last.is_some_and(|said| said.speaker == Speaker::Agent);
            let prompted = scan.live_agent(session).and_then(|live| live.report.prompted);
            is_new || session.mid_turn || prompted > Some(sent.at)
        })
    }

    /// Scans until a condition holds. False if `limit` passes first.
    pub fn wait_until(
        &self,
        limit: Duration,
        holds: impl Fn(&Session, &Scan) -> bool,
    ) -> Result<bool> {
        Ok(self.wait_for(limit, |session, scan| Ok(holds(session, scan).then_some(())))?.is_some())
    }

    /// Scans until `look` gives a value or fails, or `limit` has passed.
    pub fn wait_for<T>(
        &self,
        limit: Duration,
        mut look: impl FnMut(&Session, &Scan) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut scan_once = || -> Result<Option<T>> {
            let now = snapshot::preview(self.context)?;
            look(now.records.require(self.id)?, &now.scan)
        };
        wait::poll(limit, || scan_once().transpose()).transpose()
    }
}

fn ensure_at_empty_prompt(context: &Context, session: &Session, scan: &Scan) -> Result<()> {
    let command = |verb| shell::okaeri(verb, &session.label(), &[]);
    ensure!(session.machine == context.machine, "it is on another machine; send it there");
    session.ensure_in_tmux().map_err(anyhow::Error::msg)?;
    match session.state() {
        State::Running => {}
        State::Blocked => {
            bail!("{}; see {}", session.reason().unwrap_or_default(), command("attach"))
        }
        state => bail!("it is {}; {} brings it back", state.word(), command("restore")),
    }
    ensure!(
        reads_keys(session, scan),
        "it is suspended, or another program has its terminal, so nothing was typed; see {}",
        command("attach")
    );
    match (scan.activity(session), input(session, scan)) {
        (Some(Activity::Asking), _) => pending::ensure_not_working(session, scan),
        (Some(Activity::Busy), _) => bail!("it is working; try again when it is idle"),
        (_, Input::Draft) => bail!("it has a half-typed prompt; see {}", command("attach")),
        (_, Input::EmptyPrompt) if takes_prompts(session, scan) => Ok(()),
        (_, Input::NotRead) => {
            bail!("okaeri cannot read the prompt of {}; use {}", session.agent, command("attach"))
        }
        _ => bail!("it is not at its prompt; see {}", command("attach")),
    }
}

/// Whether keys in its pane go to the agent, and not to the shell that it was typed into.
fn reads_keys(session: &Session, scan: &Scan) -> bool {
    let agent = session.process().and_then(|id| scan.processes.identified(id));
    agent.is_some_and(|agent| agent.reads_its_terminal())
}

fn takes_prompts(session: &Session, scan: &Scan) -> bool {
    matches!(scan.activity(session), Some(Activity::Idle | Activity::Background))
        && reads_keys(session, scan)
}

fn shows_draft(session: &Session, scan: &Scan) -> bool {
    takes_prompts(session, scan) && input(session, scan) == Input::Draft
}

fn input(session: &Session, scan: &Scan) -> Input {
    scan.details(session).map_or(Input::Unknown, |details| details.input)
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
