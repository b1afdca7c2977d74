//! Reads what a session's agent last said, or what it is asking.

use std::io;

use anyhow::{Context as _, Result};

use crate::agents::{self, Agent, Said, Speaker, jsonl};
use crate::context::Context;
use crate::copies::{self, Readable};
use crate::environment::Shells;
use crate::launch::{ResolvedCommand, dumps};
use crate::model::{Activity, Session, State};
use crate::scan::Scan;

/// How far back a message is looked for. Tool results in between can be large.
const TAIL: u64 = 64 << 20;
const SCREEN_LINES: usize = 30;

pub enum Peek {
    Question(String),
    Answer(String),
    /// The end of its pane, for when neither of those can be read.
    Screen(String),
    Nothing,
}

/// The open question, or else the last answer. May run the agent, to read its database.
pub fn peek(context: &Context, session: &Session, scan: &Scan) -> Result<Peek> {
    let is_asking = scan.activity(session) == Some(Activity::Asking);
    if is_asking || session.state() == State::Blocked {
        let question = scan.details(session).and_then(|details| details.question);
        let question = question.or_else(|| screen(session, scan));
        return Ok(Peek::Question(question.context("its pane cannot be read")?));
    }
    if let Some(answer) = last_answer(context, session)? {
        return Ok(Peek::Answer(answer));
    }
    if session.conversation.is_unprompted() {
        return Ok(Peek::Nothing);
    }
    if let Some(said) = from_database(context, session)?.into_iter().rfind(is_answer) {
        return Ok(Peek::Answer(said.text));
    }
    Ok(screen(session, scan).map_or(Peek::Nothing, Peek::Screen))
}

/// The last answer in a session's files, or in the vault if those are gone. Runs no program.
pub fn last_answer(context: &Context, session: &Session) -> Result<Option<String>> {
    Ok(newest_first(context, session)?.find(is_answer).map(|said| said.text))
}

/// The last thing that the user or the agent said.
pub fn last_message(context: &Context, session: &Session) -> Result<Option<Said>> {
    Ok(newest_first(context, session)?.next())
}

fn is_answer(said: &Said) -> bool {
    said.speaker == Speaker::Agent
}

fn newest_first(context: &Context, session: &Session) -> Result<Box<dyn Iterator<Item = Said>>> {
    let agent = agents::named(&session.agent)?;
    let readable = match session.conversation.get() {
        Some(conversation) => copies::readable(context, agent, session, conversation),
        None => Ok(Readable::Nothing),
    };
    readable.and_then(|readable| read(agent, readable)).context("cannot read its conversation")
}

fn read(
    agent: &'static dyn Agent,
    readable: Readable,
) -> io::Result<Box<dyn Iterator<Item = Said>>> {
    Ok(match readable {
        Readable::Lines(paths) => {
            let lines =
                paths.into_iter().rev().flat_map(|path| jsonl::lines_backwards(&path, TAIL));
            Box::new(lines.filter_map(|line| agent.said(&line)))
        }
        Readable::Whole(path) => Box::new(agent.said_in(&path)?.into_iter().rev()),
        Readable::Nothing => Box::new(std::iter::empty()),
    })
}

/// Has an agent whose conversations are not files print this one. Any other agent has nothing.
pub fn from_database(context: &Context, session: &Session) -> Result<Vec<Said>> {
    let agent = agents::named(&session.agent)?;
    let can_dump =
        agent.description().commands.dump.is_some() && session.machine == context.machine;
    let Some(id) = session.conversation.id().filter(|_| can_dump) else {
        return Ok(Vec::new());
    };
    let command = ResolvedCommand::new(session, &Shells::new(context))?;
    let file = tempfile::NamedTempFile::new()?;
    dumps::dump(&command, session, id, file.reopen()?)?;
    Ok(agent.said_in(file.path())?)
}

fn screen(session: &Session, scan: &Scan) -> Option<String> {
    let text = scan.tmux(session)?.screen(&session.live_run()?.pane).ok()?;
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    Some(lines[lines.len().saturating_sub(SCREEN_LINES)..].join("\n"))
}
