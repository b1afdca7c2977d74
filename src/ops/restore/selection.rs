//! Picks the sessions that a restore is about.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::leftovers;
use crate::agents::Agent;
use crate::context::Context;
use crate::model::{
    Conversation, ConversationId, ConversationState, Event, ExitKind, OsText, Records, Session,
    SessionId, Transition, WaitCause, is_valid_id, names, shell,
};
use crate::scan::{self, Scan};
use crate::snapshot::{self, Claimed};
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
}

impl Selection {
    pub fn only(ids: &[SessionId]) -> Self {
        Self { names: ids.iter().map(SessionId::to_string).collect(), ..Self::default() }
    }

    /// Puts the whole id in the place of the start of one, as lists show it.
    pub(super) fn with_whole_conversation_id(&self, context: &Context) -> Result<Self> {
        let (Some(start), [name]) = (&self.conversation, &self.names[..]) else {
            return Ok(self.clone());
        };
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
                let ids: Vec<&str> = ids.iter().take(5).map(|id| &***id).collect();
                bail!(
                    "{start} is the start of several conversations: {}; give more of it",
                    ids.join(", ")
                );
            }
            None => start,
        };
        Ok(Self { conversation: Some(id.clone()), ..self.clone() })
    }

    /// Points a session at the conversation that was asked for.
    pub(super) fn redirect(&self, session: &mut Session) {
        let Some(id) = self.conversation.as_ref().filter(|id| !session.conversation.is(id)) else {
            return;
        };
        if session.conversation.is_unprompted() {
            session.conversation = ConversationState::NoneYet;
        }
        session.switch_conversation(ConversationState::Known(Conversation::new(id)), false);
        session.mid_turn = false;
        let reason = "it was sent back to another conversation".into();
        session.apply(Transition::Wait(WaitCause::Interrupted, reason), Timestamp::now());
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
    let ids = match selection.generation {
        Some(number) => go_back(context, number, &selection.names, records, events)?,
        None if selection.names.is_empty() => all_due(context, records, selection.by_watcher),
        // By the time that the watcher's task runs, the user may have stopped one of them.
        None if selection.by_watcher => {
            let named = selection.names.iter().filter_map(|id| records.get(&id.as_str().into()));
            named.filter(|session| session.is_down()).map(|session| session.id.clone()).collect()
        }
        None => names::find_ids(records, &selection.names)?,
    };
    if let (Some(id), [name]) = (&selection.conversation, &selection.names[..]) {
        let session = names::find_one(records, name)?;
        ensure_may_open(records, session, id)?;
        return Ok(vec![session.id.clone()]);
    }
    for session in records.sessions.iter_mut().filter(|session| ids.contains(&session.id)) {
        if session.machine != context.machine
            && (selection.anyway || !may_run_elsewhere(context, session))
        {
            *session = session.without_run();
            session.machine.clone_from(&context.machine);
            session.place.socket = OsText::new(tmux::default_socket());
            let reason = "it was taken over from another machine".into();
            session.apply(Transition::Wait(WaitCause::Imported, reason), now);
        }
        // A person who asks, and a new boot, start the counts again.
        if !session.is_live() && (!selection.by_watcher || selection.names.is_empty()) {
            (session.crashes, session.tmux_failures, session.relinks) = (0, 0, 0);
        }
    }
    Ok(ids)
}

/// Whether another machine's session may be running there now, by what a shared HOME shows.
fn may_run_elsewhere(context: &Context, session: &Session) -> bool {
    let has_cleaned_up = |agent: &dyn Agent| {
        agent.description().leaves_crash_evidence
            && !session.is_server()
            && agent.exit_evidence(session).kind != ExitKind::Crash
    };
    session.is_live()
        && (context.store.has_watcher(&session.machine)
            || !agents::named(&session.agent).is_ok_and(has_cleaned_up))
}

fn all_due(context: &Context, records: &Records, by_watcher: bool) -> Vec<SessionId> {
    let is_foreign =
        |session: &&Session| session.machine != context.machine && !session.is_closed();
    let foreign = records.sessions.iter().filter(is_foreign).count();
    if foreign > 0 {
        log::info!(
            "{foreign} of the records belong to another machine; `okaeri restore NAME` brings one here"
        );
    }
    let mut due = records.due(&context.machine, by_watcher);
    due.retain(|session| !context.config.ignore.covers(&session.name, session.cwd.path()));
    due.iter().map(|session| session.id.clone()).collect()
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
        [] => past.due(&context.machine, false).iter().map(|session| session.id.clone()).collect(),
        words => names::find_ids(&past, words)?,
    };
    for then in past.sessions.into_iter().filter(|session| ids.contains(&session.id)) {
        let mut session = match records.get(&then.id).cloned() {
            Some(present) if present.is_live() => continue,
            // It keeps its latest process, and the conversations that it has had since.
            Some(mut session) => {
                session.switch_conversation(then.conversation, false);
                (session.name, session.cwd, session.title) = (then.name, then.cwd, then.title);
                (session.place, session.launch) = (then.place, then.launch);
                (session.machine, session.mid_turn) = (then.machine, then.mid_turn);
                session
            }
            None => then,
        };
        let reason = format!("it was taken from generation {number}");
        events.push(
            session.apply(Transition::Wait(WaitCause::Interrupted, reason), Timestamp::now()),
        );
        records.put(session)?;
    }
    Ok(ids)
}

/// Carries out `--conversation`: ends the agent that is in the way, and records the change.
pub fn switch_conversation(
    context: &Context,
    claimed: &mut Claimed,
    selection: &Selection,
) -> Result<()> {
    let Some(id) = &selection.conversation else {
        return Ok(());
    };
    let scan = &claimed.snapshot.scan;
    let open = scan::open_conversations(&claimed.snapshot.records, scan);
    for session in claimed.sessions.iter_mut().filter(|session| !session.conversation.is(id)) {
        if let Some(place) = open.get(id) {
            bail!("conversation {id} is open in {place}; quit that first");
        }
        if session.is_live() {
            if scan.is_working(session) || scan.is_caller(session) {
                bail!(
                    "{} is in the middle of a turn; try again when it is idle, from outside it",
                    session.label()
                );
            }
            launch::empty_pane(context, scan, session)?;
        }
        selection.redirect(session);
        let mut edit = context.store.edit()?;
        edit.records.put(session.clone())?;
        edit.commit(&[session.status_event()])?;
    }
    Ok(())
}

/// Fails unless the conversation exists and no other session has it.
fn ensure_may_open(records: &Records, session: &Session, id: &ConversationId) -> Result<()> {
    let agent = agents::named(&session.agent)?;
    if session.is_server() {
        let line = shell::line([
            "okaeri",
            "start",
            &session.cwd.to_string(),
            "--",
            "--resume",
            id,
            "--fork-session",
        ]);
        bail!(
            "{} is a server, which opens its conversations itself; this opens a copy: {line}",
            session.label()
        );
    }
    let is_on_disk = || {
        agent.files(session, &Conversation::new(id)).is_none_or(|files| files.transcript.exists())
    };
    if !is_valid_id(id) || !(session.conversations().any(|known| known.id == *id) || is_on_disk()) {
        let show = shell::okaeri("show", &session.label(), &[]);
        bail!("{} has no conversation {id}; `{show}` lists those it has had", session.label());
    }
    if let Some(owner) = records.owner_of(id).filter(|owner| owner.id != session.id) {
        let stop = shell::okaeri("stop", &owner.label(), &[]);
        bail!("conversation {id} belongs to {}; `{stop}` frees it", owner.label());
    }
    Ok(())
}
