//! Reads what a session's agent last said, or what it is asking.

use std::io;

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};

use super::search;
use crate::agents::{self, Agent, Said, Speaker, jsonl};
use crate::context::Context;
use crate::copies::{self, Readable};
use crate::environment::Shells;
use crate::launch::{ResolvedCommand, dumps};
use crate::model::{Activity, Notice, ProblemKind, Records, Session, SessionId, State};
use crate::scan::Scan;

/// How far back a message is looked for. Tool results in between can be large.
const TAIL: u64 = 64 << 20;
const SCREEN_LINES: usize = 30;
const CANNOT_READ: &str = "cannot read its conversation";

/// What was said in a conversation, the newest first.
type Messages = Box<dyn Iterator<Item = Said>>;

pub enum Peek {
    Question(String),
    /// The last answer, or the last prompt if that has none.
    Said(Said),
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
    Ok(match last_message(context, session)? {
        Some(said) => Peek::Said(said),
        None if session.conversation.is_unprompted() => Peek::Nothing,
        None if let Some(said) = from_database(context, session)?.next() => Peek::Said(said),
        None => screen(session, scan).map_or(Peek::Nothing, Peek::Screen),
    })
}

/// The last answer in a session's files, or in the vault if those are gone, or else the words that
/// its last prompt has none. Runs no program.
pub fn last_answer(context: &Context, session: &Session) -> Result<Option<String>> {
    Ok(last_message(context, session)?.map(as_answer))
}

/// The last message if it is an answer, or else the words that this prompt has none.
pub fn as_answer(last: Said) -> String {
    match last.speaker {
        Speaker::Agent => last.text,
        Speaker::User => format!("No answer yet to: {}", last.text),
    }
}

/// A prompt, and all that the agent said to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Nothing if it lies further back than is read.
    pub prompt: Option<String>,
    pub answer: Option<String>,
}

/// The last `count` turns among some messages, oldest first.
pub fn turns(newest_first: impl Iterator<Item = Said>, count: usize) -> Vec<Turn> {
    let (mut turns, mut turn) = (Vec::new(), Turn::default());
    for said in newest_first {
        match said.speaker {
            Speaker::Agent => {
                let later = turn.answer.map(|later| format!("\n\n{later}"));
                turn.answer = Some(said.text + &later.unwrap_or_default());
            }
            Speaker::User => {
                turns.push(Turn { prompt: Some(said.text), ..std::mem::take(&mut turn) })
            }
        }
        if turns.len() == count {
            break;
        }
    }
    turns.extend(turn.answer.is_some().then_some(turn));
    turns.reverse();
    turns
}

/// The same for a session. May run the agent, to read its database.
pub fn last_turns(context: &Context, session: &Session, count: usize) -> Result<Vec<Turn>> {
    match turns(newest_first(context, session)?, count) {
        none if none.is_empty() => Ok(turns(from_database(context, session)?, count)),
        found => Ok(found),
    }
}

pub fn turns_of(context: &Context, id: &SessionId, count: usize) -> Result<Vec<Turn>> {
    last_turns(context, context.store.read()?.require(id)?, count)
}

/// The last turns of any conversation that `search` reads, by its id or the start of that.
pub fn turns_of_conversation(
    context: &Context,
    records: &Records,
    id: &str,
    count: usize,
) -> Result<Vec<Turn>> {
    let mut sources = search::sources::list(context, records).0;
    sources.retain(|source| source.id.starts_with(id));
    let source = match sources.len() {
        0 => bail!("no conversation {id} can be read; `okaeri search` gives ids"),
        1 => sources.remove(0),
        many => bail!("{many} conversations have an id that starts with {id}; give more of it"),
    };
    Ok(turns(read(source.agent, source.readable)?, count))
}

/// The last thing that the user or the agent said.
pub fn last_message(context: &Context, session: &Session) -> Result<Option<Said>> {
    Ok(newest_first(context, session)?.next())
}

pub fn newest_first(context: &Context, session: &Session) -> Result<Messages> {
    let (agent, readable) = readable(context, session)?;
    read(agent, readable).context(CANNOT_READ)
}

/// Whether its last turn was cut short, so that what the agent said last is no answer.
pub fn was_interrupted(context: &Context, session: &Session) -> Result<bool> {
    let is_lost_turn = |notice: &Notice| notice.kind == ProblemKind::MidTurn;
    if session.mid_turn && !session.is_live() || session.open_notices().any(is_lost_turn) {
        return Ok(true);
    }
    let (agent, Readable::Lines(paths)) = readable(context, session)? else { return Ok(false) };
    let mut lines = paths.iter().rev().flat_map(|path| jsonl::lines_backwards(path, TAIL));
    let last = lines.find(|line| agent.is_interruption(line) || agent.said(line).is_some());
    Ok(last.is_some_and(|line| agent.is_interruption(&line)))
}

fn readable(context: &Context, session: &Session) -> Result<(&'static dyn Agent, Readable)> {
    let agent = agents::named(&session.agent)?;
    let readable = match session.conversation.get() {
        Some(conversation) => copies::readable(context, agent, session, conversation),
        None => Ok(Readable::Nothing),
    };
    Ok((agent, readable.context(CANNOT_READ)?))
}

fn read(agent: &'static dyn Agent, readable: Readable) -> io::Result<Messages> {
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
pub fn from_database(context: &Context, session: &Session) -> Result<Messages> {
    let agent = agents::named(&session.agent)?;
    let can_dump =
        agent.description().commands.dump.is_some() && session.machine == context.machine;
    let Some(id) = session.conversation.id().filter(|_| can_dump) else {
        return Ok(Box::new(std::iter::empty()));
    };
    let command = ResolvedCommand::new(session, &Shells::new(context))?;
    let file = tempfile::NamedTempFile::new()?;
    dumps::dump(&command, session, id, file.reopen()?)?;
    Ok(read(agent, Readable::Whole(file.path().into()))?)
}

fn screen(session: &Session, scan: &Scan) -> Option<String> {
    let text = scan.tmux(session)?.screen(&session.live_run()?.pane).ok()?;
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    Some(lines[lines.len().saturating_sub(SCREEN_LINES)..].join("\n"))
}
