//! Which record a live agent belongs to, and what it changes there.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Changes, Policy};
use crate::model::{
    Activity, Cause, Doubt, Event, Identity, LiveAgent, Observation, PaneLocation, Record, Records,
    Report, Run, State,
};

pub fn bind_all(ledger: &mut Records, seen: &Observation, policy: &Policy, changes: &mut Changes) {
    let indexed = ledger.sessions.iter().enumerate();
    let by_process: HashMap<_, _> =
        indexed.filter_map(|(index, record)| Some((record.process()?.clone(), index))).collect();
    // Known processes go first, and then the oldest: they have the better claim to a conversation.
    let mut sightings: Vec<_> =
        seen.sightings.iter().map(|s| (by_process.get(&s.process), s)).collect();
    sightings.sort_by_key(|(known, sighting)| (known.is_none(), sighting.process.start));

    let now = seen.clock.now;
    for (known, sighting) in sightings {
        let known = known.copied();
        let name = sighting.seat.as_ref().map(|seat| &seat.name);
        let ignored = (name.zip(sighting.report.cwd.as_ref()))
            .is_some_and(|(name, cwd)| (policy.is_ignored)(name, cwd));
        match known.map(|index| &mut ledger.sessions[index]) {
            Some(record) if !seen.may_change(record) => {}
            Some(record) if ignored => {
                if record.state != State::Closed {
                    record.enter(State::Closed, Cause::Deliberate, "the config ignores it", now);
                    changes.events.push(Event::entered(record));
                }
            }
            None if ignored
                || !sighting.is_settled()
                || ledger.forgotten.contains(&sighting.process) => {}
            _ => {
                if let Some(index) = known.or_else(|| take_in(ledger, sighting, seen, changes)) {
                    update(ledger, index, sighting, seen, &mut changes.events);
                }
            }
        }
    }
}

/// Gives a process that was not known a record: one that waits for it, or a new one.
fn take_in(
    ledger: &mut Records,
    sighting: &LiveAgent,
    seen: &Observation,
    changes: &mut Changes,
) -> Option<usize> {
    let (seat, launch) = (sighting.seat.as_ref()?, sighting.launch.as_ref()?);
    let now = seen.clock.now;
    let vacant =
        || ledger.sessions.iter().enumerate().filter(|(_, record)| !record.state.is_live());
    let launched = vacant().find(|(_, record)| sighting.launched_for.as_ref() == Some(&record.id));
    let conversation = sighting.report.conversation_id();
    let holders = vacant()
        .filter(|(_, record)| conversation.is_some() && record.conversation_id() == conversation);
    let holder = holders.min_by_key(|(_, record)| record.state == State::Closed);
    let by_okaeri = launched.is_some();
    let found = launched.or(holder).map(|(index, _)| index);
    let claimed = |id: &String| seen.claimed.contains(id);
    if sighting.launched_for.as_ref().is_some_and(claimed)
        || found.is_some_and(|index| claimed(&ledger.sessions[index].id))
    {
        return None;
    }

    let workspace = workspace_at(ledger, seat);
    let index = match found {
        Some(index) => index,
        None => {
            let record = Record {
                id: ledger.new_id(),
                name: seat.name.clone(),
                agent: sighting.agent.clone(),
                cwd: launch.directory.clone(),
                created: now,
                last_used: sighting.started,
                never_prompted: sighting.report.never_prompted,
                ..Record::default()
            };
            ledger
                .add(record)
                .map_err(|refusal| changes.refusals.push(refusal.to_string()))
                .ok()?;
            ledger.sessions.len() - 1
        }
    };
    let record = &mut ledger.sessions[index];
    record.machine = seen.machine.clone();
    if !by_okaeri {
        record.launch = launch.clone();
        record.place.workspace = workspace;
        record.crashes = 0;
    }
    occupy(record, sighting, by_okaeri, now);
    let why = match found {
        Some(_) if by_okaeri => "its launch has come up",
        Some(_) => "its conversation was opened by hand",
        None => "found in tmux",
    };
    changes.events.push(Event::new(record, "adopted", why, now));

    let in_its_pane = |run: &Run| run.server == seat.server && run.pane == seat.pane;
    for other in &mut ledger.sessions {
        if other.state.is_lost()
            && seen.may_change(other)
            && other.run.as_ref().is_some_and(in_its_pane)
        {
            other.enter(State::Closed, Cause::Deliberate, "a new agent has taken its pane", now);
            changes.events.push(Event::entered(other));
        }
    }
    Some(index)
}

/// The workspace of whatever else has been in that tmux session, or a new one.
fn workspace_at(ledger: &Records, seat: &PaneLocation) -> String {
    let there = |run: &Run| run.server == seat.server && run.session == seat.session;
    let neighbour = ledger.sessions.iter().find(|record| record.run.as_ref().is_some_and(there));
    neighbour.map_or_else(|| ledger.new_id(), |record| record.place.workspace.clone())
}

fn update(
    ledger: &mut Records,
    index: usize,
    sighting: &LiveAgent,
    seen: &Observation,
    events: &mut Vec<Event>,
) {
    let now = seen.clock.now;
    let mut report = sighting.report.clone();
    if let Some(id) = sighting
        .report
        .conversation_id()
        .filter(|&id| ledger.sessions[index].conversation_id() != Some(id))
        && let Some(owner) = take_conversation(ledger, index, id, seen, events)
    {
        report.identity = Identity::Doubtful(Doubt {
            why: format!("its conversation is also open in {owner}"),
            remedy: "quit one of the two".into(),
            candidates: vec![id.into()],
        });
    }

    let run = ledger.sessions[index].run.as_ref();
    let moved =
        sighting.seat.as_ref().filter(|seat| run.is_some_and(|run| run.session != seat.session));
    if let Some(workspace) = moved.map(|seat| workspace_at(ledger, seat)) {
        ledger.sessions[index].place.workspace = workspace;
    }
    let record = &mut ledger.sessions[index];
    if let Some(seat) = &sighting.seat {
        if record.name != seat.name {
            let why = format!("from {} to {}", record.name, seat.name);
            events.push(Event::new(record, "renamed", why, now));
        }
        sit(record, seat);
    }
    let before = record.state;
    events.extend(absorb(record, &report, now));
    match &sighting.dialog {
        Some(dialog) => {
            let since = if before == State::Blocked { record.since } else { now };
            (record.state, record.since) = (State::Blocked, since);
            record.reason = Some(format!("it is waiting at {dialog}"));
        }
        None if before != State::Running && (report.ready || !before.is_live()) => {
            (record.state, record.since) = (State::Running, now);
            (record.cause, record.reason) = (None, None);
        }
        None => {}
    }
    if record.state != before {
        events.push(Event::entered(record));
    }
}

/// One record owns a conversation. Gives the name of a live owner; a dead one makes way.
fn take_conversation(
    ledger: &mut Records,
    taker: usize,
    id: &str,
    seen: &Observation,
    events: &mut Vec<Event>,
) -> Option<String> {
    let reason = format!("its conversation has been opened in {}", ledger.sessions[taker].name);
    let holds = |record: &&mut Record| {
        record.state != State::Closed && record.conversation_id() == Some(id)
    };
    let owner = ledger.sessions.iter_mut().find(holds)?;
    let moving_on = |sighting: &LiveAgent| {
        owner.process() == Some(&sighting.process)
            && sighting.report.conversation_id().is_some_and(|now| now != id)
    };
    if seen.sightings.iter().any(moving_on) {
        return None;
    }
    if owner.state.is_live() || seen.claimed.contains(&owner.id) {
        return Some(owner.name.clone());
    }
    owner.enter(State::Closed, Cause::Deliberate, reason, seen.clock.now);
    events.push(Event::entered(owner));
    None
}

/// Makes the sighted process the record's own.
pub fn occupy(record: &mut Record, sighting: &LiveAgent, by_okaeri: bool, now: Timestamp) {
    record.run = Some(Run {
        process: sighting.process.clone(),
        started: sighting.started,
        by_okaeri,
        ..Run::default()
    });
    (record.state, record.since) = (State::Running, now);
    (record.cause, record.reason) = (None, None);
    if let Some(seat) = &sighting.seat {
        sit(record, seat);
    }
}

fn sit(record: &mut Record, seat: &PaneLocation) {
    record.name.clone_from(&seat.name);
    record.place.socket.clone_from(&seat.socket);
    (record.place.window, record.place.pane) = (seat.window_index, seat.pane_index);
    if let Some(run) = &mut record.run {
        run.server.clone_from(&seat.server);
        run.session.clone_from(&seat.session);
        run.pane.clone_from(&seat.pane);
    }
}

/// Takes what the agent reports into its record.
pub fn absorb(record: &mut Record, report: &Report, now: Timestamp) -> Option<Event> {
    let before = record.conversation_id().map(str::to_owned);
    // A conversation that changes before the process was ever ready was not changed by the user.
    let displaced = record.run.as_ref().is_some_and(|run| !run.ready);
    match &report.identity {
        Identity::Unknown => {}
        Identity::Certain(conversation) => {
            record.switch_conversation(Some(conversation.clone()), displaced);
            record.doubt = None;
        }
        Identity::NoneYet => {
            record.switch_conversation(None, displaced);
            record.doubt = None;
        }
        Identity::Doubtful(doubt) => {
            record.switch_conversation(None, true);
            record.doubt = Some(doubt.clone());
        }
    }
    if report.ready {
        if report.identity != Identity::Unknown {
            record.never_prompted = report.never_prompted;
        }
        record.mid_turn = report.activity.is_some_and(Activity::is_mid_turn);
    }
    record.cwd = report.cwd.clone().unwrap_or_else(|| record.cwd.clone());
    record.title = report.title.clone().or(record.title.take());
    record.last_used = report.last_used.unwrap_or(record.last_used);
    record.had_link |= report.linked;
    if report.linked {
        record.relinks = 0;
    }
    if let Some(run) = &mut record.run {
        run.ready |= report.ready;
        run.used |= report.used;
        run.was_linked |= report.linked;
        run.version = report.version.clone().or(run.version.take());
    }

    let (before, after) = (before?, record.conversation_id());
    let why = format!("from {before} to {}", after.unwrap_or("none"));
    (after != Some(&before)).then(|| Event::new(record, "switched", why, now))
}
