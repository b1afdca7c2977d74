//! Picks the sessions that a restore is about.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use jiff::Timestamp;

use super::leftovers;
use crate::agents::Agent;
use crate::context::Context;
use crate::model::lifecycle::{Step, next_step};
use crate::model::{
    Conversation, ConversationId, Event, EventKind, LaunchResult, OsText, Records, Session,
    SessionId, Trace, Want, When, Wish, is_valid_id, names, shell,
};
use crate::ops::requests::{self, Done};
use crate::scan::{self, Scan};
use crate::sync::snapshot;
use crate::{agents, launch, tmux};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// None means all that are due.
    pub names: Vec<String>,
    /// The watcher asks for it, and no person.
    pub by_watcher: bool,
    /// Go back to the sessions of this generation.
    pub generation: Option<u64>,
    /// Go back to this conversation, in the one session that is named.
    pub conversation: Option<ConversationId>,
    /// Launch them whatever differs.
    pub anyway: bool,
    /// A person is about to prompt them, so okaeri does not.
    pub is_for_prompt: bool,
}

impl Selection {
    pub fn only<'a>(ids: impl IntoIterator<Item = &'a SessionId>) -> Self {
        Self { names: ids.into_iter().map(SessionId::to_string).collect(), ..Self::default() }
    }

    fn conversation_and_name(&self) -> Option<(&ConversationId, &String)> {
        self.conversation.as_ref().zip(self.names.iter().exactly_one().ok())
    }

    /// Puts the whole id in the place of the start of one, as lists show it.
    pub(super) fn with_whole_conversation_id(&self, context: &Context) -> Result<Self> {
        let Some((start, name)) = self.conversation_and_name() else { return Ok(self.clone()) };
        let records = snapshot::preview(context)?.records;
        let session = names::find_one(&records, name)?;
        let stored = agents::named(&session.agent)?.stored_conversations(&session.launch.env)?;
        let mut ids: BTreeSet<_> = stored.iter().map(|found| &found.id).collect();
        ids.extend(session.conversations().map(|known| &known.id));
        ids.extend(session.conversation.doubt().into_iter().flat_map(|doubt| &doubt.candidates));
        ids.retain(|id| id.starts_with(&**start));
        let id = match ids.first() {
            Some(id) if ids.len() == 1 || *id == start => *id,
            Some(_) => {
                let ids = ids.iter().take(5).join(", ");
                bail!("{start} is the start of several conversations: {ids}; give more of it");
            }
            None => start,
        };
        Ok(Self { conversation: Some(id.clone()), ..self.clone() })
    }

    /// Carries out `--conversation` for a session that is running in another one.
    pub(super) fn switch_conversation(&self, context: &Context) -> Result<Option<LaunchResult>> {
        let Some((id, name)) = self.conversation_and_name() else { return Ok(None) };
        let now = snapshot::preview(context)?;
        let session = names::find_one(&now.records, name)?;
        ensure_may_open(&now.records, session, id)?;
        if session.conversation.is(id) {
            return Ok(None);
        }
        if let Some(place) = scan::open_conversations(&now.records, &now.scan).get(id) {
            bail!("conversation {id} is open in {place}; quit that first");
        }
        if !session.is_live() {
            return Ok(None);
        }
        if now.scan.is_working(session) || now.scan.is_caller(session) {
            let label = session.label();
            bail!("{label} is in the middle of a turn; try again when it is idle, from outside it");
        }
        Ok(match requests::request(context, &session.id, &self.wish(When::UnlessWorking))? {
            Done::Restarted(result) => Some(*result),
            Done::Ended(_) | Done::AfterTurn => None,
        })
    }

    /// What a person wants of each session that is selected.
    fn wish(&self, when: When) -> Wish {
        let mut wish = requests::wish(Want::Up, when, "it is being started");
        if let Some(request) = &mut wish.request {
            (request.anyway, request.conversation) = (self.anyway, self.conversation.clone());
        }
        wish
    }
}

/// Returns the sessions to restore, and adds those that have no record yet.
pub fn select(
    context: &Context,
    selection: &Selection,
    records: &mut Records,
    scan: &Scan,
    events: &mut Vec<Event>,
) -> Result<Vec<SessionId>> {
    let now = scan.observation.clock.now;
    events.extend(leftovers::adopt(context, records));
    let mut ids = match selection.generation {
        Some(number) => go_back(context, number, &selection.names, records, events)?,
        None if selection.by_watcher => {
            return Ok(due_for_watcher(context, selection, records, scan));
        }
        None if selection.names.is_empty() => all_wanted(context, records),
        None => names::find_ids(records, &selection.names)?,
    };
    if let Some((id, name)) = selection.conversation_and_name() {
        let session = names::find_one(records, name)?;
        ensure_may_open(records, session, id)?;
        ids = vec![session.id.clone()];
    }
    for session in ids.iter().filter_map(|id| records.get(id)).filter(|_| !selection.anyway) {
        let (Some(moved), label) = (&session.wish.moved, session.label()) else { continue };
        let (host, anyway) = (&moved.host, shell::okaeri("restore", &label, &["--anyway"]));
        let move_command = |name: &str| shell::okaeri("move", name, &[]);
        let command = match session.is_closed() {
            true => format!("`{}` brings it back", move_command(&format!("{host}:{label}"))),
            false => format!("`{} {}` finishes that", move_command(&label), shell::line([host])),
        };
        bail!(
            "{label} was moved to {host}, and may be running there; {command}, or if {host} is gone: {anyway}"
        );
    }
    let wish = selection.wish(When::Now);
    for session in records.sessions.iter_mut().filter(|session| ids.contains(&session.id)) {
        if session.machine != context.machine
            && (selection.anyway || !may_run_elsewhere(context, session))
        {
            *session = session.without_run();
            session.machine.clone_from(&context.machine);
            session.place.socket = OsText::new(tmux::default_socket());
        }
        if !session.is_live() {
            (session.crashes, session.tmux_failures, session.relinks) = (0, 0, 0);
            session.set_wish(wish.clone(), now);
        } else if !selection.names.is_empty() && !session.wish.has_begun() {
            // It was to be ended later, and is wanted as it is after all.
            session.wish = Wish::default();
        }
    }
    Ok(ids)
}

/// The sessions whose next step is a start: all of them, with those that run, or the named ones.
fn due_for_watcher(
    context: &Context,
    selection: &Selection,
    records: &mut Records,
    scan: &Scan,
) -> Vec<SessionId> {
    let (seen, policy, mut ids) = (&scan.observation, context.config.policy(), Vec::new());
    let wanted = all_wanted(context, records);
    for session in records.sessions.iter_mut().filter(|session| wanted.contains(&session.id)) {
        let is_due = !seen.stopping
            && next_step(session, seen, &policy) == Step::Start { after: Duration::ZERO };
        let is_named = selection.names.iter().any(|id| session.id == **id);
        if (is_due && is_named) || (selection.names.is_empty() && (is_due || session.is_live())) {
            ids.push(session.id.clone());
        }
        // A boot starts the counts again.
        if is_due && !seen.ran_in_this_boot(session) && selection.names.is_empty() {
            (session.crashes, session.tmux_failures, session.relinks) = (0, 0, 0);
        }
    }
    ids
}

/// Whether another machine's session may be running there now, by what a shared HOME shows.
fn may_run_elsewhere(context: &Context, session: &Session) -> bool {
    let has_cleaned_up = |agent: &dyn Agent| {
        agent.description().leaves_crash_evidence
            && !session.is_agent_server()
            && agent.exit_evidence(session).trace != Trace::Untidy
    };
    session.is_live()
        && (context.store.has_watcher(&session.machine)
            || !agents::named(&session.agent).is_ok_and(has_cleaned_up))
}

fn all_wanted(context: &Context, records: &Records) -> Vec<SessionId> {
    let open = records.sessions.iter().filter(|session| !session.is_closed());
    let foreign = open.filter(|session| session.machine != context.machine).count();
    if foreign > 0 {
        log::info!(
            "{foreign} of the records belong to another machine; `okaeri restore NAME` brings one here"
        );
    }
    let wanted = records.on(&context.machine).filter(|session| session.wish.want == Want::Up);
    let kept =
        wanted.filter(|session| !context.config.ignore.covers(&session.name, session.cwd.path()));
    kept.map(|session| session.id.clone()).collect()
}

/// Makes the sessions of a generation that are not running now as they were then.
fn go_back(
    context: &Context,
    number: u64,
    words: &[String],
    records: &mut Records,
    events: &mut Vec<Event>,
) -> Result<Vec<SessionId>> {
    let past = context.store.generation(number)?;
    let ids = match words {
        [] => all_wanted(context, &past),
        words => names::find_ids(&past, words)?,
    };
    for then in past.sessions.into_iter().filter(|session| ids.contains(&session.id)) {
        let session = match records.get(&then.id).cloned() {
            Some(present) if present.is_live() => continue,
            // It keeps its latest process, and the conversations that it has had since.
            Some(mut session) => {
                session.switch_conversation(then.conversation, false);
                (session.name, session.cwd, session.title) = (then.name, then.cwd, then.title);
                (session.place, session.launch) = (then.place, then.launch);
                (session.machine, session.mid_turn) = (then.machine, then.mid_turn);
                session
            }
            None => then.without_run(),
        };
        let reason = format!("it was taken from generation {number}");
        events.push(session.event(EventKind::Waiting, reason, Timestamp::now()));
        records.put(session)?;
    }
    Ok(ids)
}

/// Fails unless the conversation exists and no other session has it.
fn ensure_may_open(records: &Records, session: &Session, id: &ConversationId) -> Result<()> {
    let (agent, label) = (agents::named(&session.agent)?, session.label());
    if session.is_agent_server() {
        let line = launch::fork_line(session, id);
        bail!(
            "{label} is a server, which opens its conversations itself; this opens a copy: {line}"
        );
    }
    let is_on_disk = || {
        agent.files(session, &Conversation::new(id)).is_none_or(|files| files.transcript.exists())
    };
    if !is_valid_id(id) || !(session.conversations().any(|known| known.id == *id) || is_on_disk()) {
        let show = shell::okaeri("show", &label, &[]);
        bail!("{label} has no conversation {id}; `{show}` lists those it has had");
    }
    if let Some(owner) = records.owner_of(id).filter(|owner| owner.id != session.id) {
        let stop = shell::okaeri("stop", &owner.label(), &[]);
        bail!("conversation {id} belongs to {}; `{stop}` frees it", owner.label());
    }
    Ok(())
}
