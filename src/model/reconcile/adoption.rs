//! Finds the session that each live agent belongs to, or makes one.

use std::collections::HashMap;

use super::reports::{apply_report, bind_process, set_location};
use crate::model::conversation::ConversationState;
use crate::model::ending::{Meaning, Trace, WaitStatus};
use crate::model::event::{Event, EventKind};
use crate::model::ids::{SessionId, WorkspaceId};
use crate::model::launch::Stage;
use crate::model::lifecycle::Policy;
use crate::model::names;
use crate::model::observation::{LiveAgent, Observation, PaneLocation};
use crate::model::os_text::OsText;
use crate::model::outside::{Outside, OutsidePolicy};
use crate::model::problem::{Problem, ProblemKind};
use crate::model::records::Records;
use crate::model::run::Run;
use crate::model::session::Session;
use crate::model::wish::{Want, Wish};

/// Whether the config ignores a tmux session's name or a directory.
pub type IsIgnored<'a> = &'a dyn Fn(&str, &OsText) -> bool;

#[derive(Debug, Default)]
pub struct Changes {
    pub events: Vec<Event>,
    /// Why agents that should have been adopted could not be.
    pub problems: Vec<Problem>,
    /// The pid of each agent that was rightly not adopted, and why not.
    pub skipped: Vec<(u32, &'static str)>,
}

pub fn apply_all(
    records: &mut Records,
    seen: &Observation,
    policy: &Policy,
    is_ignored: IsIgnored,
    changes: &mut Changes,
) {
    let indexed = records.sessions.iter().enumerate();
    let by_process: HashMap<_, _> =
        indexed.filter_map(|(index, session)| Some((session.process()?.clone(), index))).collect();
    // Known processes go first, and then the oldest: they have the better claim to a conversation.
    let mut agents: Vec<_> =
        seen.live.iter().map(|agent| (by_process.get(&agent.process).copied(), agent)).collect();
    agents.sort_by_key(|(known, agent)| (known.is_none(), agent.process.start));

    let ignores_terminals = policy.outside_tmux == OutsidePolicy::Ignore;
    for (known, agent) in agents {
        let cwd = agent.report.cwd.as_ref().or(known.map(|index| &records.sessions[index].cwd));
        let is_ignored = match (&agent.location, &agent.outside, cwd) {
            (_, Some(Outside::Terminal(_)), _) if ignores_terminals => true,
            (Some(location), _, Some(cwd)) => is_ignored(&location.name, cwd),
            (_, Some(_), Some(cwd)) => is_ignored(&names::of_directory(cwd), cwd),
            _ => false,
        };
        let index = match known {
            Some(index) if !seen.may_change(&records.sessions[index]) => continue,
            Some(index) if is_ignored => {
                let session = &mut records.sessions[index];
                // The agent runs on, and is no longer the session's.
                changes.events.push(session.change(seen.clock.now, |session| {
                    session.wish = Wish::new(Want::Closed, "the config ignores it");
                    session.run = None;
                }));
                continue;
            }
            Some(index) => Ok(index),
            None if is_ignored => Err("the config ignores it"),
            None if agent.is_starting() => Err("it is still starting"),
            None if records.forgotten.contains(&agent.process) => Err("it was forgotten"),
            None => adopt(records, agent, seen, changes),
        };
        match index {
            Ok(index) => update(records, index, agent, seen, &mut changes.events),
            Err(why) => changes.skipped.push((agent.process.pid, why)),
        }
    }
}

/// Gives an unknown process a session: one that waits for it, or a new one. Returns its index.
fn adopt(
    records: &mut Records,
    agent: &LiveAgent,
    seen: &Observation,
    changes: &mut Changes,
) -> Result<usize, &'static str> {
    let is_placed = agent.location.is_some() || agent.outside.is_some();
    let launch = agent.launch.as_ref().filter(|_| is_placed).ok_or("its pane is not known")?;
    let now = seen.clock.now;
    let not_live = || records.sessions.iter().enumerate().filter(|(_, session)| !session.is_live());
    let launched = not_live().find(|(_, session)| agent.launched_for.as_ref() == Some(&session.id));
    // A directory has one server.
    let served = not_live().find(|(_, session)| {
        agent.report.conversation.served().is_some()
            && session.is_agent_server()
            && agent.report.cwd.as_ref() == Some(&session.cwd)
    });
    let mut ids = agent.report.conversation.id().into_iter().chain(&agent.report.continues);
    let owner = ids.find_map(|id| {
        let owners = not_live().filter(|(_, session)| session.conversation.is(id));
        owners.min_by_key(|(_, session)| (session.is_closed(), !session.is_down()))
    });
    let is_job = agent.outside == Some(Outside::Background);
    if is_job && owner.is_some_and(|(_, owner)| has_lost_its_pane(owner, seen)) {
        return Err("its session is to come back in its pane");
    }
    let by_okaeri = launched.is_some();
    let found = launched.or(owner).or(served).map(|(index, _)| index);
    let is_claimed = |id: &SessionId| seen.claimed.contains(id);
    if agent.launched_for.as_ref().is_some_and(is_claimed)
        || found.is_some_and(|index| is_claimed(&records.sessions[index].id))
    {
        return Err("another okaeri is working on its session");
    }

    let workspace = agent.location.as_ref().map(|location| workspace_at(records, location));
    if found.is_none() {
        let directory = agent.report.cwd.as_ref().unwrap_or(&launch.directory);
        let tmux_name = agent.location.as_ref().map(|location| location.name.clone());
        let name = tmux_name.unwrap_or_else(|| names::free_for(records, directory));
        let mut session =
            Session::new(records.new_id(), &name, agent.agent.clone(), launch.clone(), now);
        (session.place.socket, session.place.workspace) =
            (seen.tmux_socket.clone(), records.new_id());
        session.last_used = agent.started;
        if let Err(error) = records.add(session) {
            changes.problems.push(Problem::new(ProblemKind::Unkept, error.to_string(), ""));
            return Err("there are too many records");
        }
    }
    let index = found.unwrap_or(records.sessions.len() - 1);
    let session = &mut records.sessions[index];
    session.machine = seen.machine.clone();
    // A background job has its daemon's variables, so the launch that it came from says more.
    if !by_okaeri && !is_job {
        session.launch = launch.clone();
        session.place.workspace = workspace.unwrap_or(session.place.workspace.clone());
        (session.crashes, session.mode, session.choices) = Default::default();
        session.differences.clear();
        session.draft = None;
    }
    bind_process(session, agent, by_okaeri, now);
    let why = match (found, &agent.outside) {
        (Some(_), _) if by_okaeri => "its launch has come up".into(),
        (Some(_), _) if is_job => "it goes on in the background".into(),
        (Some(_), _) => "its conversation was opened by hand".into(),
        (None, outside) => format!("found {}", outside.as_ref().map_or("in tmux", Outside::words)),
    };
    changes.events.push(session.event(EventKind::Adopted, why, now));

    let Some(location) = &agent.location else { return Ok(index) };
    let in_this_pane = |run: &Run| run.server == location.server && run.pane == location.pane;
    // Starting another agent there suggests that an unexplained end was meant, but does not show it.
    let is_unexplained = |other: &Session| {
        other.wish.request.is_none()
            && other.ending().is_some_and(|ending| matches!(ending.meaning(), Meaning::Unknown(_)))
    };
    for other in
        records.sessions.iter_mut().filter(|other| other.is_down() && seen.may_change(other))
    {
        if other.run.as_ref().is_some_and(in_this_pane) && is_unexplained(other) {
            let wish = Wish::new(Want::Parked, "a new agent has taken its pane");
            changes.events.push(other.set_wish(wish, now));
        }
    }
    Ok(index)
}

/// Whether a session is down because the process in its pane was killed, and its worker was not.
fn has_lost_its_pane(session: &Session, seen: &Observation) -> bool {
    let was_killed = session.ending().is_some_and(|ending| {
        ending.evidence.trace == Trace::Untidy
            || ending.status.is_some_and(|status| status != WaitStatus::Code(0))
    });
    was_killed && session.is_down() && session.outside().is_none() && seen.ran_in_this_boot(session)
}

/// The workspace of whatever else has been in that tmux session, or a new one.
fn workspace_at(records: &Records, location: &PaneLocation) -> WorkspaceId {
    let is_there = |run: &Run| run.server == location.server && run.session == location.session;
    let neighbour = records.sessions.iter().find(|s| s.run.as_ref().is_some_and(is_there));
    neighbour.map_or_else(|| records.new_id(), |neighbour| neighbour.place.workspace.clone())
}

/// Updates a session from its live agent.
fn update(
    records: &mut Records,
    index: usize,
    agent: &LiveAgent,
    seen: &Observation,
    events: &mut Vec<Event>,
) {
    let now = seen.clock.now;
    let mut report = agent.report.clone();
    if let Some(id) = agent.report.conversation.id()
        && !records.sessions[index].conversation.is(id)
        && let Some(owner) = take_conversation(records, index, id, seen, events)
    {
        let why = format!("its conversation is also open in {owner}");
        report.conversation =
            ConversationState::ambiguous(&why, "quit one of the two", vec![id.to_string()]);
    }
    if let Some(location) = &agent.location {
        if records.sessions[index].run.as_ref().is_some_and(|run| run.session != location.session) {
            records.sessions[index].place.workspace = workspace_at(records, location);
        }
        let session = &mut records.sessions[index];
        if session.name != location.name {
            let why = format!("from {} to {}", session.name, location.name);
            events.push(session.event(EventKind::Renamed, why, now));
        }
        set_location(session, location);
    }

    let session = &mut records.sessions[index];
    if let Some(read) = &agent.launch
        && session.launch.variables.stage == Stage::Partial
    {
        session.launch.complete_from(read);
    }
    events.extend(apply_report(session, &report, now));
    if let Some(known) = session.terminal_mut()
        && let Some(Outside::Terminal(seen)) = &agent.outside
    {
        known.last_key = known.last_key.max(seen.last_key);
    }
    if let (Some(run), Some(at)) = (session.run.as_mut(), agent.screen_read) {
        run.screen_read = at;
    }
    let before = session.state();
    let event = session.change(now, |session| {
        let Some(run) = &mut session.run else { return };
        // It was taken for dead by a scan that could not see it.
        run.ending = None;
        match &agent.dialog {
            Some(dialog) => run.blocked = Some(format!("it is waiting at {dialog}")),
            None if report.ready => run.blocked = None,
            None => {}
        }
    });
    events.extend((session.state() != before).then_some(event));
}

/// Frees a conversation for the session at `taker`, since only one may have it open. An owner
/// that waits is parked, as the taker may only be visiting. Returns the name of one that runs.
fn take_conversation(
    records: &mut Records,
    taker: usize,
    id: &str,
    seen: &Observation,
    events: &mut Vec<Event>,
) -> Option<String> {
    let reason = format!("its conversation has been opened in {}", records.sessions[taker].label());
    let owners = records.sessions.iter_mut().filter(|s| !s.is_closed() && s.conversation.is(id));
    let owner = owners.min_by_key(|session| (!session.is_live(), !session.is_down()))?;
    let has_left_it = |agent: &LiveAgent| {
        owner.process() == Some(&agent.process)
            && agent.report.conversation.id().is_some_and(|current| current != id)
    };
    if seen.live.iter().any(has_left_it) {
        return None;
    }
    if owner.is_live() || seen.claimed.contains(&owner.id) {
        return Some(owner.label());
    }
    if owner.is_down() {
        events.push(owner.set_wish(Wish::new(Want::Parked, reason), seen.clock.now));
    }
    None
}
