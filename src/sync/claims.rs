//! Claims sessions for a command, by the latest scan.

use std::time::Duration;

use anyhow::Result;

use super::snapshot::{self, Snapshot};
use crate::context::Context;
use crate::host::{Process, wait};
use crate::model::{Event, Records, Session, SessionId};
use crate::scan::{Scan, Sightings};
use crate::store::Claims;
use crate::workspace;

/// Sessions that this command alone may act on.
pub struct Claimed {
    pub snapshot: Snapshot,
    pub sessions: Vec<Session>,
    pub claims: Claims,
}

/// What to do when the records cannot be written.
#[derive(Clone, Copy, PartialEq)]
pub enum IfUnsaved {
    Fail,
    Warn,
}

/// Claims the sessions that `choose` returns, after waiting for any command that has one of them.
/// What `choose` changes is saved.
pub fn claim(
    context: &Context,
    if_unsaved: IfUnsaved,
    mut choose: impl FnMut(&mut Records, &Scan, &mut Vec<Event>) -> Result<Vec<SessionId>>,
) -> Result<Claimed> {
    let mut is_first_try = true;
    loop {
        let mut edit = context.store.edit()?;
        let (scan, mut events) =
            snapshot::update(context, &mut edit.records, &Sightings::default())?;
        // An agent whose pane has just been killed takes a moment to follow it.
        if std::mem::take(&mut is_first_try) && !scan.paneless.is_empty() {
            drop(edit);
            let all_gone = || scan.paneless.iter().all(|id| Process::identified(id).is_none());
            wait::until(Duration::from_secs(5), all_gone);
            continue;
        }
        workspace::track(context, &mut edit.records, &scan);
        let ids = choose(&mut edit.records, &scan, &mut events)?;
        if ids.iter().any(|id| scan.observation.claimed.contains(id)) {
            drop(edit);
            wait_until_unclaimed(context, &ids);
            continue;
        }
        let claims = context.store.claim(&edit, ids.clone())?;
        match snapshot::commit(context, &mut edit, &scan, |edit| edit.commit(&events)) {
            Err(error) if if_unsaved == IfUnsaved::Warn => log::warn!("{error:#}"),
            committed => committed?,
        }
        let chosen = edit.records.sessions.iter().filter(|session| ids.contains(&session.id));
        let sessions = chosen.cloned().collect();
        let snapshot = Snapshot { records: edit.records, scan, events };
        return Ok(Claimed { snapshot, sessions, claims });
    }
}

fn wait_until_unclaimed(context: &Context, ids: &[SessionId]) {
    // A failure to look is reported by the next scan.
    let are_free = || {
        let claimed = context.store.claimed().unwrap_or_default();
        !ids.iter().any(|id| claimed.contains(id))
    };
    if !wait::until(Duration::from_secs(2), are_free) {
        log::info!("waiting for another okaeri that is working on the same sessions");
        wait::until(Duration::MAX, are_free);
    }
}
