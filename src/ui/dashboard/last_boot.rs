//! What came back after this boot, as the log has it.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::action::describe_outcome;
use crate::context::Context;
use crate::host;
use crate::model::{Event, EventKind, Outcome, SessionId, State};

#[derive(Serialize)]
pub struct LastBoot {
    /// When the first of them was launched.
    at: Option<Timestamp>,
    /// Those that have not come back first.
    sessions: Vec<Return>,
}

#[derive(Serialize)]
struct Return {
    id: SessionId,
    ok: bool,
    text: String,
}

/// Nothing if no session was running before the boot.
pub fn read() -> Result<Option<LastBoot>> {
    let context = Context::open()?;
    let (records, events) = (context.store.read()?, context.store.events());
    let (launches, ended_on_purpose) = launches_after_boot(&events);
    let mut sessions = Vec::new();
    for session in records.on(&context.machine) {
        let is_from_earlier_boot = session.process().is_some_and(|id| id.boot != host::boot_id());
        let (ok, text) = match launches.get(&session.id) {
            Some((outcome, _)) if outcome.is_failure() && session.state() == State::Running => {
                (true, format!("{} is running, after it had needed you", session.label()))
            }
            Some(&(outcome, event)) => {
                (!outcome.is_failure(), describe_outcome(&session.label(), outcome, &event.why))
            }
            None if ended_on_purpose.contains(&session.id) => continue,
            None if is_from_earlier_boot && (session.is_live() || session.is_down()) => {
                (false, format!("{} has not been restored", session.label()))
            }
            None => continue,
        };
        sessions.push(Return { id: session.id.clone(), ok, text });
    }
    sessions.sort_by(|a, b| (a.ok, &a.text).cmp(&(b.ok, &b.text)));
    let at = launches.values().map(|(_, event)| event.at).min();
    Ok((!sessions.is_empty()).then_some(LastBoot { at, sessions }))
}

/// How each session's return after this boot went. Waking a parked one later is no such return,
/// so the sessions that have not run since they were parked or closed are given too.
fn launches_after_boot(
    events: &[Event],
) -> (BTreeMap<&SessionId, (Outcome, &Event)>, HashSet<&SessionId>) {
    let (mut launches, mut ended_on_purpose) = (BTreeMap::new(), HashSet::new());
    for event in events {
        let outcome = match event.what {
            EventKind::Parked | EventKind::Closed => {
                ended_on_purpose.insert(&event.id);
                continue;
            }
            EventKind::Running => Outcome::Running,
            EventKind::Resumed => Outcome::Resumed,
            EventKind::New => Outcome::New,
            EventKind::Fresh => Outcome::Fresh,
            EventKind::Blocked => Outcome::Blocked,
            EventKind::Failed => Outcome::Failed,
            _ => continue,
        };
        let is_after_this_boot = event.after_boot.as_deref() == Some(host::boot_id());
        if !ended_on_purpose.contains(&event.id) && is_after_this_boot {
            launches.insert(&event.id, (outcome, event));
        }
        if outcome != Outcome::Failed {
            ended_on_purpose.remove(&event.id);
        }
    }
    (launches, ended_on_purpose)
}
