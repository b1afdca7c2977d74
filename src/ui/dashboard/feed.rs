//! The list of sessions, and waiting for the kernel to say that it may have changed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::entry::Entry;
use super::streams::Streams;
use crate::config::{Config, Host};
use crate::context::Context;
use crate::format::count;
use crate::host::Events;
use crate::model::{Session, SessionId, State, names};
use crate::ops::peek;
use crate::sync::snapshot::{self, Snapshot};
use crate::ui::hosts::{self, HostList};
use crate::ui::view;
use crate::{agents, scan};

/// For what the kernel does not report, and for the ages that are shown.
const TIMER: Duration = Duration::from_secs(30);
/// While an agent works that has no file in which the end of its turn would show.
const SCREEN_TIMER: Duration = Duration::from_millis(800);
/// Events come in bursts, and one scan serves a whole burst.
const BURST: Duration = Duration::from_millis(40);
const LEAST_INTERVAL: Duration = Duration::from_millis(300);
/// Of the closed sessions, only this many have their answers read: those that were closed last.
const CLOSED_ANSWERS: usize = 30;

#[derive(Default, Serialize)]
pub struct Listing {
    /// By group, and then by name.
    pub sessions: Vec<Entry>,
    /// The most recently closed first.
    pub closed: Vec<Entry>,
    pub warnings: Vec<String>,
    /// `web.may_trust`.
    pub may_trust: bool,
}

pub struct Feed {
    events: Events,
    answers: Answers,
    /// The other hosts that are listed too.
    hosts: fn(&Config) -> &[Host],
    streams: Streams,
    listed_at: Instant,
    /// How long to wait for an event before listing again.
    timeout: Duration,
}

impl Feed {
    pub fn new(hosts: fn(&Config) -> &[Host]) -> Result<Self> {
        Ok(Self {
            events: Events::new()?,
            answers: Answers::default(),
            hosts,
            streams: Streams::default(),
            listed_at: Instant::now(),
            timeout: Duration::ZERO,
        })
    }

    /// Lists the sessions as they are now. The config is read anew, as it would be for a command.
    pub fn list(&mut self) -> Result<Listing> {
        self.listed_at = Instant::now();
        let context = Context::open()?;
        let mut listing = Listing { may_trust: context.config.web.may_trust, ..Listing::default() };
        let (mut snapshot, unrecorded) = view::current(&context)?;
        // Only a session with a record has an id that an action can name.
        if unrecorded > 0 && !context.has_watcher() {
            match snapshot::save(&context) {
                Ok(saved) => snapshot = saved,
                Err(error) => {
                    let agents = count(unrecorded, "running agent");
                    listing.warnings.push(format!("{agents} cannot be recorded: {error:#}"));
                }
            }
        }
        self.watch(&context, &snapshot);
        self.answers.renew(&context, &snapshot.records.sessions);

        let mut rows = Vec::new();
        for view in view::list(&context, &snapshot, true) {
            let answer = self.answers.0.get(&view.id).and_then(|(_, answer)| answer.clone());
            rows.push((view, answer));
        }
        for list in self.streams.lists(&context.store, (self.hosts)(&context.config)) {
            rows.extend(list.sessions);
            listing.warnings.extend(list.warnings);
        }
        for (view, answer) in rows {
            let is_closed = view.state == State::Closed || view.folded;
            let entries = if is_closed { &mut listing.closed } else { &mut listing.sessions };
            entries.push(Entry::new(view, answer));
        }
        listing.sessions.sort_by_key(|entry| entry.view.group);
        listing.closed.sort_by_key(|entry| std::cmp::Reverse(entry.view.since));
        listing.warnings.extend(context.config.problems.iter().map(ToString::to_string));
        listing.warnings.extend(snapshot.scan.problems.iter().map(ToString::to_string));
        Ok(listing)
    }

    /// Lets go of the other hosts, until the next list.
    pub fn rest(&mut self) {
        self.streams = Streams::default();
    }

    /// Returns when the last list may be out of date.
    pub fn wait(&mut self) -> Result<()> {
        while let Some(left) = self.timeout.checked_sub(self.listed_at.elapsed()) {
            let wakeup = self.events.wait(left)?;
            if wakeup.has_changes() || !wakeup.typed.is_empty() {
                break;
            }
        }
        std::thread::sleep(LEAST_INTERVAL.saturating_sub(self.listed_at.elapsed()).max(BURST));
        self.events.wait(Duration::ZERO).map(drop)
    }

    fn watch(&mut self, context: &Context, Snapshot { records, scan, .. }: &Snapshot) {
        let mut list = scan::watch_list(context, records, scan);
        if !(self.hosts)(&context.config).is_empty() {
            list.changes.extend(context.store.directory("hosts"));
        }
        // A scan runs tmux, so two programs that both woke for that would keep each other awake.
        // What a key press changes is put on record by the watcher, if there is one.
        let has_watcher = context.has_watcher();
        list.uses.retain(|path| path.starts_with("/dev") && !has_watcher);
        // This closes the descriptors of the processes that have ended.
        self.events.take_exits();

        self.timeout = if self.events.watch(&list) {
            Duration::ZERO
        } else if scan.needs_screens() {
            SCREEN_TIMER
        } else {
            TIMER
        };
    }
}

/// The label of the session with exactly this id, if the page may know of it.
pub fn label_of(id: &SessionId) -> Result<Option<String>> {
    let context = Context::open()?;
    let Some((host, _)) = hosts::split(&context.config, id).filter(|_| context.config.web.hosts)
    else {
        return Ok(names::labels(&context.store.read()?).remove(id));
    };
    let mut known = HostList::last_known(&context.store, host).sessions.into_iter();
    // A closed session is not remembered.
    Ok(Some(known.find(|(view, _)| view.id == *id).map_or(id.to_string(), |(view, _)| view.label)))
}

/// Each session's last answer, read again only when its conversation has changed.
#[derive(Default)]
struct Answers(HashMap<SessionId, (Version, Option<String>)>);

/// What differs after a conversation has changed.
#[derive(PartialEq)]
struct Version {
    last_used: Timestamp,
    transcript: Option<PathBuf>,
    length_and_time: Option<(u64, SystemTime)>,
}

impl Version {
    fn read(session: &Session) -> Self {
        let agent = agents::named(&session.agent).ok();
        let files = agent.zip(session.conversation.get());
        let transcript =
            files.and_then(|(agent, found)| Some(agent.files(session, found)?.transcript));
        let metadata = transcript.as_ref().and_then(|path| path.metadata().ok());
        let length_and_time = metadata.and_then(|file| Some((file.len(), file.modified().ok()?)));
        Self { last_used: session.last_used, transcript, length_and_time }
    }
}

impl Answers {
    fn renew(&mut self, context: &Context, sessions: &[Session]) {
        let mut known = std::mem::take(&mut self.0);
        let (mut closed, open): (Vec<_>, Vec<_>) =
            sessions.iter().partition(|session| session.is_closed());
        closed.sort_by_key(|session| std::cmp::Reverse(session.since()));
        for session in open.into_iter().chain(closed.into_iter().take(CLOSED_ANSWERS)) {
            let version = Version::read(session);
            let answer = match known.remove(&session.id) {
                Some((before, answer)) if before == version => answer,
                _ => peek::last_answer(context, session)
                    .unwrap_or_else(|error| Some(format!("({error:#})"))),
            };
            self.0.insert(session.id.clone(), (version, answer));
        }
    }
}
